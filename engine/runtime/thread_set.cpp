#include "engine/runtime/thread_set.h"

#include "engine/core/error.h"
#include "engine/core/process_limits.h"
#include <pthread.h>
#include <utility>

namespace millrace {

ThreadSet::~ThreadSet() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void ThreadSet::submit(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (tasks_.size() >= idle_ && threads_.size() < mostThreads_) {
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error& problem) {
      fail(ErrorCode::ResourceExhausted, "cannot start thread {}: {}; lower the parallelism", threads_.size() + 1,
           problem.what());
    }
  }
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

bool ThreadSet::hasQueuedTasks() {
  const std::lock_guard lock(mutex_);
  return !tasks_.empty();
}

void ThreadSet::serve() {
  pthread_setname_np(pthread_self(), threadName_);
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) {
      return;
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

double sleepFor(double seconds, const std::stop_token& stop) {
  if (seconds <= 0) {
    return 0;
  }
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::condition_variable_any neverNotified;
  std::unique_lock lock(mutex);
  neverNotified.wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int availableCores() {
  return std::min(schedulableCores(), GroupLimits::ofThisProcess().cores.value_or(schedulableCores()));
}

std::int64_t availableMemory() { return memoryLimit(); }

} // namespace millrace
