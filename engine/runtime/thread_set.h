#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace millrace {

/// Runs tasks on reusable threads, started as needed up to a limit. Tasks must not throw.
class ThreadSet {
public:
  ThreadSet(const char* threadName, std::size_t mostThreads) : threadName_(threadName), mostThreads_(mostThreads) {}
  ThreadSet(const ThreadSet&) = delete;
  ThreadSet& operator=(const ThreadSet&) = delete;
  /// Finishes the tasks that are queued.
  ~ThreadSet();

  void submit(std::function<void()> task);
  bool hasQueuedTasks();

private:
  void serve();

  const char* threadName_;
  std::size_t mostThreads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool closing_ = false;
};

/// Returns early on `stop`. Gives the seconds that it slept.
double sleepFor(double seconds, const std::stop_token& stop);

/// The cores that this process may run on.
int availableCores();
std::int64_t availableMemory();

} // namespace millrace
