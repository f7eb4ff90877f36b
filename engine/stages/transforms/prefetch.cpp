#include "engine/runtime/pump.h"
#include "engine/stages/marks.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

IteratorPtr iteratePrefetch(const IteratorContext& context) {
  const std::int64_t size = context.dataset->integerOr("buffer_size", autotune);
  if (size == 0) {
    return std::make_unique<ForwardingIterator>(context);
  }
  return std::make_unique<PumpedIterator>(
      context, context.dataset->inputs().front(),
      PumpSettings{.capacity = size, .slackPeriod = context.dataset->integerOr(marks::slackPeriod, 0)});
}

} // namespace

StageDescriptor prefetchStage() {
  return {.op = "prefetch",
          .title = "Prefetch",
          .category = StageCategory::Performance,
          .help = "Prepares elements on another thread while the consumer is busy.",
          .parameters = {inputParameter(),
                         {"buffer_size", ParameterType::Tunable, "", "Elements to hold ready.", 0, "tf.data.AUTOTUNE"}},
          .flow = {.count = Count::Keeps, .handling = Handling::Passes, .buffering = Buffering::Ahead},
          .rawOps = "PrefetchDataset",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = sameAsInput,
          .cardinality = inputCardinality,
          .iterate = iteratePrefetch};
}

} // namespace millrace
