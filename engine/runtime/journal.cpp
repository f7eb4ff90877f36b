#include "engine/runtime/journal.h"

#include <array>
#include <pthread.h>
#include <utility>

namespace millrace {

void Journal::store(Span span) {
  const std::lock_guard lock(mutex_);
  if (contents_.spans.size() * spansPerChunk >= mostSpans) {
    ++contents_.droppedSpans;
    return;
  }
  const auto [thread, isNew] = threads_.emplace(std::this_thread::get_id(), threads_.size());
  if (isNew) {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    contents_.threadNames.emplace_back(name.data());
  }
  span.thread = thread->second;
  openChunk_.push_back(span);
  if (openChunk_.size() == spansPerChunk) {
    contents_.spans.push_back(std::make_shared<const std::vector<Span>>(std::exchange(openChunk_, {})));
  }
}

void Journal::addDecision(Decision decision) {
  decision.time -= startTime_;
  const std::lock_guard lock(mutex_);
  if (contents_.decisions.size() < mostDecisions) {
    contents_.decisions.push_back(decision);
  }
}

Journal::Contents Journal::contents() const {
  const std::lock_guard lock(mutex_);
  Contents copy = contents_;
  if (!openChunk_.empty()) {
    copy.spans.push_back(std::make_shared<const std::vector<Span>>(openChunk_));
  }
  return copy;
}

} // namespace millrace
