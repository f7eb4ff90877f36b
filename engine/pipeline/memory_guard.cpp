#include "engine/pipeline/memory_guard.h"

#include "engine/core/process_limits.h"
#include "engine/core/text.h"
#include "engine/runtime/thread_set.h"

namespace millrace {

namespace {

constexpr double secondsPerLook = 0.01;
/// A run that has grown by less is not the cause of anything.
constexpr std::int64_t notableGrowth = std::int64_t{32} << 20;
constexpr double fullestProcess = 0.85;

std::int64_t bytesHeldBy(const Counters* stage) {
  return stage->heldBytes + stage->heldElements * static_cast<std::int64_t>(sizeof(Element) + sizeof(Tensor));
}

} // namespace

MemoryGuard::~MemoryGuard() {
  stopWatching();
  if (growth_ > notableGrowth) {
    releaseFreeMemory();
  }
}

void MemoryGuard::watch(const CounterTree& counters, std::stop_source stop) {
  thread_ = std::jthread([this, &counters, stop = std::move(stop)](const std::stop_token& closed) {
    while (sleepFor(secondsPerLook, closed), !closed.stop_requested() && !(overrun_ = look(counters))) {
    }
    if (overrun_) {
      hasOverrun_ = true;
      stop.request_stop();
    }
  });
}

std::optional<Error> MemoryGuard::look(const CounterTree& counters) {
  const MemoryUse use = MemoryUse::now();
  leastUsed_ = std::min(leastUsed_, use.bytes);
  const std::vector<const Counters*> stages = counters.nodes();
  std::int64_t held = 0;
  for (const Counters* stage : stages) {
    held += bytesHeldBy(stage);
  }
  const std::int64_t growth = std::max(held, use.bytes - leastUsed_);
  growth_ = std::max(growth_, growth);
  if (stages.empty() || (held <= budget_ && (use.share < fullestProcess || growth < notableGrowth))) {
    return std::nullopt;
  }
  const std::string limit =
      held > budget_ ? fmt::format("the run is past its memory budget of {}", formatBytes(static_cast<double>(budget_)))
                     : fmt::format("Millrace is near the {} of memory that it may use",
                                   formatBytes(static_cast<double>(memoryLimit())));
  const Counters& largest = *std::ranges::max(stages, {}, bytesHeldBy);
  if (4 * bytesHeldBy(&largest) < std::min(growth, budget_)) {
    return Error(ErrorCode::ResourceExhausted, limit + "; use smaller batches, windows or groups");
  }
  Error error(ErrorCode::ResourceExhausted,
              fmt::format("it holds {} in {} elements, and {}; make it hold fewer, or smaller ones",
                          formatBytes(static_cast<double>(bytesHeldBy(&largest))),
                          formatQuantity(static_cast<double>(largest.heldElements)), limit));
  error.stageId = largest.identity->id;
  error.stageName = largest.identity->name;
  return error;
}

void MemoryGuard::requireWithinBudget() const {
  if (hasOverrun_) {
    throw Error(*overrun_);
  }
}

} // namespace millrace
