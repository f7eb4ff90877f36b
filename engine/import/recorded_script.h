#pragma once

#include "engine/import/recorded_stage.h"
#include "engine/pipeline/plan.h"
#include "engine/stages/stage_call.h"

namespace millrace {

/// A script that has run, with the stages that it built. Its trace serves the thread while it lives.
class RecordedScript final : private StageObserver {
public:
  RecordedScript(const Script& script, Environment& environment, const std::stop_token& stop);

  PipelineTrace trace;
  Interpreter interpreter;
  const ParsedSource& source;
  CallLog log{interpreter, source};
  FormWriter forms;
  std::vector<RecordedStage> stages;
  std::shared_ptr<DatasetValue> output;
  std::size_t outputIndex = 0;
  /// By name, the stage of each of its datasets; the pipeline comes first.
  std::vector<std::pair<std::string, std::size_t>> outputs;
  /// The outermost call that leaves the pipeline in a variable; null if none does.
  const LoggedCall* holder = nullptr;
  std::string variable;
  /// The variable is a function that gives the pipeline.
  bool isVariableCalled = false;

private:
  void beforeStage(const StageDescriptor& stage, const StageIdentity& identity, const Arguments& arguments) override;
  /// A seed drawn from the global seed depends on how many were drawn before, so it is written out.
  void afterStage(const DatasetValue& result, const std::vector<std::int64_t>& derivedSeeds) override;
  void addArgument(RecordedStage& record, const StageDescriptor& stage, const std::string& name, const Value& value);
  void addInputs(RecordedStage& record, const std::string& name, const Value& value);
  /// An input that is not a dataset that we could build becomes a marked source.
  std::size_t inputFor(const RecordedStage& reader, const std::string& name, const Value& value);
  RecordedArgument claim(const std::string& name, const Value& value);
  void findHolder(const std::string& wanted);

  std::map<std::string, std::size_t> indexById_;
  std::vector<std::pair<Value, const Syntax*>> unclaimed_;
  /// What the last stage was made of, if that is not a dataset that we could build.
  std::optional<Value> unknownSource_;
};

} // namespace millrace
