#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace millrace {

/// The tightest limits of a process's control groups and of those above them, in either version of cgroups.
struct GroupLimits {
  /// `membership` is the text of /proc/self/cgroup, and `root` where the groups are mounted.
  static GroupLimits read(const std::string& membership, const std::filesystem::path& root);
  static const GroupLimits& ofThisProcess();

  std::optional<std::int64_t> memoryBytes;
  /// The CPU quota, rounded up.
  std::optional<int> cores;
};

/// The cores that this process may be scheduled on, whatever its quota. TensorFlow's defaults go by these.
int schedulableCores();
/// The least of the machine's memory, the control group's limit and `ulimit -v`.
std::int64_t memoryLimit();

struct MemoryUse {
  static MemoryUse now();

  /// Resident, and not backed by a file.
  std::int64_t bytes = 0;
  /// How near the process is to the closest of its limits, as a share of that limit.
  double share = 0;
};

/// Call it first in a program. Under `ulimit -v`, it keeps the allocator from reserving 64 MiB for each thread.
void fitAllocatorToLimits();
/// Gives the system the memory that was freed, which the allocator and the recycled buffers would otherwise keep.
void releaseFreeMemory();

} // namespace millrace
