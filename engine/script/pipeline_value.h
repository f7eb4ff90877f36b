#pragma once

#include "engine/script/interpreter.h"

namespace millrace {

struct ScriptOutput {
  std::string name;
  std::shared_ptr<DatasetValue> dataset;
};

/// The datasets of a script that has run. The first is its pipeline: `wanted`, else the one that `fit` is given, else
/// `ds`, else the one assigned last, else the result of `build_dataset()` as an export defines it. Unless one is
/// wanted, the validation data and the other global datasets follow. Fails, naming `fileName`, if there is none.
std::vector<ScriptOutput> outputsOfScript(Interpreter& interpreter, const std::string& wanted,
                                          const std::string& fileName);

} // namespace millrace
