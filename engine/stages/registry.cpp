#include "engine/stages/registry.h"

#include "engine/core/text.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/service.h"

namespace millrace {

namespace {

std::deque<StageDescriptor>& registeredStages() {
  static std::deque<StageDescriptor> stages = {
      listFilesStage(),
      tfRecordStage(),
      csvStage(),
      textLineStage(),
      fixedLengthRecordStage(),
      makeCsvDatasetStage(),
      fromTensorSlicesStage(),
      fromTensorsStage(),
      rangeStage(),
      counterStage(),
      randomStage(),
      expressionStage(),
      mapStage(),
      filterStage(),
      interleaveStage(),
      flatMapStage(),
      enumerateStage(),
      scanStage(),
      uniqueStage(),
      ignoreErrorsStage(),
      assertCardinalityStage(),
      applyStage(),
      batchStage(),
      paddedBatchStage(),
      shuffleStage(),
      repeatStage(),
      takeStage(),
      skipStage(),
      takeWhileStage(),
      shardStage(),
      autoShardStage(),
      unbatchStage(),
      rebatchStage(),
      raggedBatchStage(),
      sparseBatchStage(),
      bucketBySequenceLengthStage(),
      windowStage(),
      groupByWindowStage(),
      zipStage(),
      concatenateStage(),
      sampleFromDatasetsStage(),
      chooseFromDatasetsStage(),
      prefetchStage(),
      cacheStage(),
      serviceStage(),
      latencyStatsStage(),
      bytesProducedStatsStage(),
  };
  return stages;
}

} // namespace

const std::deque<StageDescriptor>& allStages() { return registeredStages(); }
void registerStage(StageDescriptor stage) { registeredStages().push_back(std::move(stage)); }

const StageDescriptor* findStage(std::string_view op) {
  const auto found = std::find_if(allStages().begin(), allStages().end(),
                                  [&](const StageDescriptor& stage) { return stage.op == op; });
  return found == allStages().end() ? nullptr : &*found;
}

const StageDescriptor& stageNamed(std::string_view op) {
  if (const StageDescriptor* stage = findStage(op)) {
    return *stage;
  }
  std::vector<std::string> ops;
  for (const StageDescriptor& stage : allStages()) {
    ops.push_back(stage.op);
  }
  invalid("there is no stage {}{}", excerpt(op), suggestion(op, ops));
}

std::string_view categoryTitle(StageCategory category) {
  static constexpr std::array<std::string_view, 5> titles = {"Sources", "Transform", "Group and order", "Combine",
                                                             "Performance"};
  return titles.at(static_cast<std::size_t>(category));
}

std::string pythonNameOf(const StageDescriptor& stage) {
  if (stage.traits.isOnlyTransformation) {
    return "tf.data.experimental." + (stage.op == serviceOp ? "service.distribute" : stage.op);
  }
  return stage.isMethod() ? "Dataset." + stage.op : stage.functionNames.substr(0, stage.functionNames.find(' '));
}

} // namespace millrace
