#pragma once

#include "engine/function/library.h"

namespace millrace {

/// `element_spec`, `get_output_types` and their kin. Classes such as `tf.Tensor` are values of the script layer, which
/// gives them through `classNamed`.
void registerElementDescriptions(Library& library, Value (*classNamed)(const std::string&));

} // namespace millrace
