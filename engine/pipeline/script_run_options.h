#pragma once

#include "engine/script/interpreter.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

/// The first `RunOptions(…)` of a script that has run, with the fields that the statements after it assign. It is read
/// from the syntax, since the calls that would use it are never run. A field that cannot be read gets a warning.
proto::RunOptions runOptionsOfScript(Interpreter& interpreter, const ParsedSource& script);

} // namespace millrace
