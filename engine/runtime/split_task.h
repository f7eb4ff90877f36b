#pragma once

#include "engine/core/work_splitter.h"
#include "engine/runtime/meter.h"
#include "engine/runtime/thread_set.h"

namespace millrace {

/// Runs `task` over `count` items on the calling thread and up to `helpers` threads of the pool, whose time goes to
/// `counters`. The caller takes whatever no helper has begun, so a busy pool only makes it slower.
void runSplit(ThreadSet& pool, int helpers, const Clock& clock, Counters& counters, std::int64_t count,
              const RangeTask& task);

} // namespace millrace
