#include "engine/runtime/run_context.h"

#include "engine/runtime/state_archive.h"

namespace millrace {

RunContext::RunContext(Environment& environment, std::shared_ptr<const SiteTable> sites, const RunSettings& settings)
    : environment_(environment), sites_(std::move(sites)), settings_(settings), seed_(freshSeed()),
      workers_("millrace-worker", settings.workerThreads),
      drivers_("millrace-driver", std::numeric_limits<std::size_t>::max()) {
  for (const auto& site : sites_->sites) {
    if (site->isTopLevel && site->descriptor->makeState != nullptr) {
      states_[site->ordinal] = site->descriptor->makeState();
    }
  }
}

DatasetState& RunContext::stateOf(const Dataset& dataset) {
  return dataset.site().isTopLevel ? *states_.at(dataset.site().ordinal) : *dataset.ownState();
}

std::int64_t RunContext::reserveMemory(std::int64_t held, std::int64_t wanted) {
  std::int64_t total = reservedBytes_.load();
  std::int64_t granted = 0;
  do {
    granted = std::min(wanted, settings_.ramBudget - (total - held));
  } while (!reservedBytes_.compare_exchange_weak(total, total - held + granted));
  return granted;
}

void RunContext::transfer(StateArchive& archive) {
  const std::uint64_t seed = archive.exchange(seed_);
  if (archive.isRestoring()) {
    seed_ = seed;
  }
  for (const auto& [ordinal, state] : states_) {
    state->transfer(archive);
  }
}

} // namespace millrace
