#pragma once

#include "engine/document/document.h"
#include <map>
#include <stop_token>

namespace millrace {

/// The first elements of one stage in the user's own program.
struct ElementSamples {
  std::string stageId;
  /// For each element, a file for each of its plain tensors.
  std::vector<std::vector<std::filesystem::path>> elements;
  /// The stage has no more.
  bool isWhole = false;
  /// Why TensorFlow gave no more.
  std::string error;
  /// Why its values need not equal the engine's, if the helper knows a reason.
  std::string caveat;
};

struct FirstElements {
  /// As sentences: what runs on the engine, and how far it was compared.
  std::vector<std::string> findings;
  /// Empty unless the engine gives something else than the program.
  std::string difference;
};

/// `seeds` are those that the program's unseeded stages got, by stage id. The samples come sources first.
FirstElements compareFirstElements(Document document, const std::filesystem::path& baseDirectory,
                                   const std::map<std::string, std::int64_t>& seeds,
                                   const std::vector<ElementSamples>& samples, const std::stop_token& stop);

} // namespace millrace
