#pragma once

#include "engine/script/interpreter.h"

namespace millrace {

/// The pipeline of a script that has run: `variable`, else `ds`, else the dataset assigned last, else the result of
/// `build_dataset()` as an export defines it. Fails, naming `fileName`, if there is none.
std::shared_ptr<DatasetValue> pipelineOf(Interpreter& interpreter, const std::string& variable,
                                         const std::string& fileName);

} // namespace millrace
