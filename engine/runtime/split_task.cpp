#include "engine/runtime/split_task.h"

namespace millrace {

namespace {

/// Outlives the call, since a helper may start only after all ranges are done.
struct SplitProgress {
  std::mutex mutex;
  std::condition_variable rangeDone;
  std::int64_t next = 0;
  std::int64_t count = 0;
  std::int64_t rangeLength = 1;
  int running = 0;
  std::exception_ptr error;
};

void takeRanges(SplitProgress& progress, const RangeTask& task) {
  std::unique_lock lock(progress.mutex);
  while (progress.next < progress.count && !progress.error) {
    const std::int64_t begin = progress.next;
    const std::int64_t end = progress.next = std::min(begin + progress.rangeLength, progress.count);
    ++progress.running;
    lock.unlock();
    std::exception_ptr error;
    try {
      task(begin, end);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    progress.error = progress.error ? progress.error : std::move(error);
    --progress.running;
    progress.rangeDone.notify_one();
  }
}

} // namespace

void runSplit(ThreadSet& pool, int helpers, const Clock& clock, Counters& counters, std::int64_t count,
              const RangeTask& task) {
  const auto progress = std::make_shared<SplitProgress>();
  progress->count = count;
  progress->rangeLength = std::max<std::int64_t>(count / (4 * (helpers + 1)), 1);
  for (int i = 0; i < std::min<std::int64_t>(helpers, count - 1); ++i) {
    const auto help = [progress, &clock, &counters, &task] {
      takeRanges(*progress, [&](std::int64_t begin, std::int64_t end) {
        timeHelperTask(clock, counters, [&] { task(begin, end); });
      });
    };
    try {
      pool.submit(help);
    } catch (const Error&) {
      break;
    }
  }
  takeRanges(*progress, task);
  std::unique_lock lock(progress->mutex);
  if (progress->running > 0) {
    const TimedWait wait(clock, counters, Span::Kind::CpuWait);
    progress->rangeDone.wait(lock, [&] { return progress->running == 0; });
  }
  if (progress->error) {
    std::rethrow_exception(progress->error);
  }
}

} // namespace millrace
