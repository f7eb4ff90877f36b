#include "engine/script/pipeline_value.h"

#include "engine/core/text.h"

namespace millrace {

std::shared_ptr<DatasetValue> pipelineOf(Interpreter& interpreter, const std::string& variable,
                                         const std::string& fileName) {
  const Variables& globals = interpreter.globals().variables;
  const auto named = globals.find(variable.empty() ? "ds" : variable);
  if (named == globals.end() && !variable.empty()) {
    std::vector<std::string> datasets;
    for (const auto& [name, value] : globals) {
      if (value.as<DatasetValue>() != nullptr) {
        datasets.push_back(name);
      }
    }
    fail(ErrorCode::NotFound, "{} has no variable {}; its datasets are: {}", fileName, variable,
         datasets.empty() ? "none" : joined(datasets));
  }
  const auto isPipeline = [](const Value& value) {
    return value.as<DatasetValue>() != nullptr || value.as<Unsupported>() != nullptr;
  };
  Value value = named != globals.end() && (!variable.empty() || isPipeline(named->second)) ? named->second
                                                                                           : interpreter.lastDataset();
  // In an export, a dataset at the top level is only something that the pipeline's functions use.
  const bool isExport = variable.empty() && globals.contains("build_run_options") && named == globals.end();
  if ((value.isNone() || isExport) && globals.contains("build_dataset")) {
    value = globals.at("build_dataset").call({});
  }
  interpreter.reportSkipped();
  if (!isPipeline(value) && variable.empty() && !interpreter.skipped().empty()) {
    // The likeliest reason is a statement about a dataset or else the last, which may have ended a function.
    const auto& all = interpreter.skipped();
    const auto found = std::ranges::find_if(all, [](const SkippedStatement& statement) {
      return statement.text.find("import ") == std::string::npos &&
             asciiLower(statement.text).find("dataset") != std::string::npos;
    });
    const SkippedStatement& cause = found != all.end() ? *found : all.back();
    Error error(ErrorCode::Unimplemented,
                "the script assigns no tf.data dataset to a variable, as far as it can be run: " + cause.reason);
    error.locate(cause.position);
    pointToCapture(error);
    throw Error(error);
  }
  if (!isPipeline(value)) {
    invalid("{}: {}", fileName,
            variable.empty() ? "the script assigns no tf.data dataset to a variable" : variable + " is not a dataset");
  }
  return (value.as<Unsupported>() != nullptr ? invoke("__dataset__", {value}) : value).share<DatasetValue>();
}

} // namespace millrace
