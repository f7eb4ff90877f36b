#pragma once

#include <cstdint>
#include <functional>

namespace millrace {

/// Handles the items from `begin` up to `end`.
using RangeTask = std::function<void(std::int64_t begin, std::int64_t end)>;
/// Runs a task over `count` items, in ranges, on several threads, and returns when all are done.
using WorkSplitter = std::function<void(std::int64_t count, const RangeTask& task)>;

/// Below this, waking another thread costs more than it saves.
constexpr std::int64_t leastBytesToSplit = 1 << 18;

/// `splitter` may be null or empty. `bytes` is the memory that the whole task goes through.
template <class Task>
void splitWork(const WorkSplitter* splitter, std::int64_t count, std::int64_t bytes, const Task& task) {
  if (splitter != nullptr && *splitter && count > 1 && bytes >= leastBytesToSplit) {
    (*splitter)(count, task);
  } else {
    task(0, count);
  }
}

} // namespace millrace
