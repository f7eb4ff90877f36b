#include "engine/runtime/op_names.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

class RecordingIterator final : public UnaryIterator {
public:
  explicit RecordingIterator(const IteratorContext& context) : UnaryIterator(context) {
    if (statistics_ == nullptr) {
      warn({.kind = "no_aggregator", .text = "nothing is recorded until the options attach a statistics aggregator"});
    }
  }

private:
  bool produce(Element& out) override {
    if (statistics_ == nullptr) {
      return input().next(out);
    }
    const std::int64_t start = meter().clock().wall();
    if (!input().next(out)) {
      return false;
    }
    statistics_->addToHistogram(tag_, recordsLatency_ ? static_cast<double>(meter().clock().wall() - start) / 1e3
                                                      : static_cast<double>(out.byteSize()));
    return true;
  }

  StatsAggregator* statistics_ = context().run->statistics();
  const std::string tag_{dataset().text("tag")};
  const bool recordsLatency_ = dataset().descriptor().op == ops::latencyStats;
};

StageDescriptor recordingStage(std::string op, std::string title, std::string help, std::string initialTag) {
  return {
      .op = std::move(op),
      .title = std::move(title),
      .category = StageCategory::Performance,
      .help = std::move(help),
      .parameters = {inputParameter(),
                     {.name = "tag",
                      .type = ParameterType::Text,
                      .help = "The name of the histogram.",
                      .initialText = std::move(initialTag)}},
      .flow = {.count = Count::Keeps, .handling = Handling::Inspects},
      .traits = {.passesShardSearch = true, .takesName = false, .isOnlyTransformation = true, .isOnlyInVersion1 = true},
      .define = sameAsInput,
      .cardinality = inputCardinality,
      .iterate = iterateWith<RecordingIterator>};
}

} // namespace

StageDescriptor latencyStatsStage() {
  return recordingStage("latency_stats", "Latency statistics",
                        "Records the microseconds that each element takes to arrive (TensorFlow 1).",
                        "\"record_latency\"");
}

StageDescriptor bytesProducedStatsStage() {
  return recordingStage("bytes_produced_stats", "Size statistics", "Records the bytes in each element (TensorFlow 1).",
                        "\"bytes_produced\"");
}

} // namespace millrace
