#pragma once

#include "engine/import/call_log.h"
#include "engine/import/value_form.h"
#include "proto/tensorflow.pb.h"

namespace millrace {

struct RecordedArgument {
  std::string name;
  Form form;
  /// As the script wrote it; null if it was not written by itself.
  const Syntax* written = nullptr;
  bool usesLocals = false;
  bool isFunction = false;
  bool isDefault = false;
};

/// A stage as a script built it.
struct RecordedStage {
  std::string id;
  std::string op;
  std::string name;
  std::vector<std::size_t> inputs;
  std::vector<RecordedArgument> arguments;
  std::optional<std::int64_t> globalSeed;
  bool drewSeed = false;
  ScriptPlace place;
  /// Such as "data.py:29".
  std::string source;
  const Syntax* topLevelStatement = nullptr;
  /// Set for `with_options`, which becomes the document's options.
  std::optional<proto::Options> options;
};

} // namespace millrace
