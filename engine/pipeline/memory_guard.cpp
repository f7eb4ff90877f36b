#include "engine/pipeline/memory_guard.h"

#include "engine/core/process_limits.h"
#include "engine/core/text.h"
#include "engine/runtime/thread_set.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

constexpr double secondsPerLook = 0.01;
/// A run that has grown by less is not the cause of anything.
constexpr std::int64_t notableGrowth = std::int64_t{32} << 20;
constexpr double fullestProcess = 0.85;

struct Held {
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
};

/// By stage. One that gathers holds all that it has read, for as long as it has given nothing.
std::vector<Held> heldBy(const std::vector<const Counters*>& stages) {
  std::vector<Held> held;
  for (const Counters* stage : stages) {
    const std::int64_t elements = stage->heldElements;
    held.push_back(
        {elements, stage->heldBytes + elements * static_cast<std::int64_t>(sizeof(Element) + sizeof(Tensor))});
    const Counters* reader = stage->parent >= 0 ? stages[stage->parent] : nullptr;
    const StageDescriptor* kind =
        reader != nullptr && reader->elements == 0 ? findStage(reader->identity->op) : nullptr;
    if (kind != nullptr && (kind->flow.count == Count::Gathers || kind->flow.count == Count::Groups)) {
      held[stage->parent].elements += stage->elements;
      held[stage->parent].bytes += stage->bytes;
    }
  }
  return held;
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
  const std::vector<Held> shares = heldBy(stages);
  std::int64_t held = 0;
  for (const Held& share : shares) {
    held += share.bytes;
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
  const auto largest = std::ranges::max_element(shares, {}, &Held::bytes);
  const StageIdentity& holder = *stages[largest - shares.begin()]->identity;
  if (4 * largest->bytes < std::min(growth, budget_)) {
    return Error(ErrorCode::ResourceExhausted, limit + "; no buffer is the cause, so look for very large elements");
  }
  Error error(ErrorCode::ResourceExhausted,
              fmt::format("it holds {} in {} elements, and {}; make it hold fewer, or smaller ones",
                          formatBytes(static_cast<double>(largest->bytes)),
                          formatQuantity(static_cast<double>(largest->elements)), limit));
  error.stageId = holder.id;
  error.stageName = holder.name;
  return error;
}

void MemoryGuard::requireWithinBudget() const {
  if (hasOverrun_) {
    throw Error(*overrun_);
  }
}

} // namespace millrace
