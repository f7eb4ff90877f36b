#include "engine/script/pipeline_value.h"

#include "engine/core/text.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

using NamedValues = std::vector<std::pair<std::string, Value>>;

bool isPipeline(const Value& value) {
  return value.as<DatasetValue>() != nullptr || value.as<Unsupported>() != nullptr;
}

[[noreturn]] void failForWantOfDataset(const Interpreter& interpreter, const std::string& fileName) {
  const auto& all = interpreter.skipped();
  if (all.empty()) {
    invalid("{}: the script assigns no tf.data dataset to a variable", fileName);
  }
  // The likeliest reason is a statement about a dataset or else the last, which may have ended a function.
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

/// In an export, a dataset at the top level is only something that the pipeline's functions use.
NamedValues builtByExport(const Variables& globals) {
  if (!globals.contains("build_datasets") || !globals.contains("build_run_options")) {
    return {{"train", globals.at("build_dataset").call({})}};
  }
  NamedValues outputs;
  const Value built = globals.at("build_datasets").call({});
  for (const auto& [name, dataset] :
       built.as<Dict>() != nullptr ? built.as<Dict>()->items() : std::vector<Dict::Item>()) {
    outputs.emplace_back(name.toText(), dataset);
  }
  return outputs;
}

/// The default first. A dataset that several variables hold comes once.
NamedValues candidatesOf(Interpreter& interpreter, bool mayBuild) {
  const Variables& globals = interpreter.globals().variables;
  const FitCall& fit = interpreter.fitCall();
  const bool hasUsualName = globals.contains("ds") && isPipeline(globals.at("ds"));
  const Value first = !fit.train.isNone() ? fit.train : hasUsualName ? globals.at("ds") : interpreter.lastDataset();
  const bool isExport = globals.contains("build_run_options") && !globals.contains("ds");
  if (mayBuild && (first.isNone() || isExport) && globals.contains("build_dataset")) {
    return builtByExport(globals);
  }
  const auto holder = std::ranges::find_if(globals, [&](const auto& entry) { return entry.second.isSameAs(first); });
  NamedValues found = {{!fit.train.isNone() || holder == globals.end() ? "train"
                        : hasUsualName                                 ? "ds"
                                                                       : holder->first,
                        first}};
  if (isPipeline(fit.validation)) {
    found.emplace_back("validation", fit.validation);
  }
  for (const auto& entry : globals) {
    const auto isSame = [&](const Value& other) { return other.isSameAs(entry.second); };
    if (entry.second.as<DatasetValue>() != nullptr && std::ranges::none_of(interpreter.adapted(), isSame) &&
        std::ranges::none_of(found,
                             [&](const auto& other) { return isSame(other.second) || other.first == entry.first; })) {
      found.emplace_back(entry);
    }
  }
  return found;
}

Value wantedAmong(const NamedValues& candidates, const Variables& globals, const std::string& wanted,
                  const std::string& fileName) {
  const auto named = std::ranges::find(candidates, wanted, &NamedValues::value_type::first);
  if (named != candidates.end() && isPipeline(named->second)) {
    return named->second;
  }
  if (!globals.contains(wanted)) {
    std::set<std::string> names;
    for (const auto& [name, value] : candidates) {
      names.insert(isPipeline(value) ? name : "none");
    }
    fail(ErrorCode::NotFound, "{} has no variable {}; its datasets are: {}", fileName, wanted,
         joined({names.begin(), names.end()}));
  }
  if (!isPipeline(globals.at(wanted))) {
    invalid("{}: {} is not a dataset", fileName, wanted);
  }
  return globals.at(wanted);
}

} // namespace

std::vector<ScriptOutput> outputsOfScript(Interpreter& interpreter, const std::string& wanted,
                                          const std::string& fileName) {
  const Variables& globals = interpreter.globals().variables;
  NamedValues found = candidatesOf(interpreter, !globals.contains(wanted));
  interpreter.reportSkipped();
  if (!wanted.empty()) {
    found = {{wanted, wantedAmong(found, globals, wanted, fileName)}};
  }
  if (found.empty() || !isPipeline(found.front().second)) {
    failForWantOfDataset(interpreter, fileName);
  }
  std::vector<ScriptOutput> outputs;
  for (const auto& [name, value] : found) {
    // Validation data that is not known may as well be arrays.
    if (const auto* missing = value.as<Unsupported>(); missing == nullptr) {
      outputs.push_back({name, value.share<DatasetValue>()});
    } else if (outputs.empty() || OutsideName(missing->origin).mayGiveDataset()) {
      outputs.push_back({name, invoke("__dataset__", {value}).share<DatasetValue>()});
    }
  }
  std::erase_if(outputs, [](const ScriptOutput& output) { return !output.dataset; });
  return outputs;
}

} // namespace millrace
