#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace millrace {

struct Version1Python {
  std::string text;
  /// What was left out, and what will not run or will give other elements.
  std::vector<std::string> notes;
};

/// Respells a whole pipeline.py for TensorFlow 1.15, the user's functions included. It imports `compat.v2`, so that
/// functions such as tf.image.resize and tf.strings.split keep the meaning that they have in Millrace.
Version1Python respellForVersion1(std::string_view python);

} // namespace millrace
