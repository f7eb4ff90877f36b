#include "engine/core/process_limits.h"

#include "engine/core/text.h"
#include <fstream>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

namespace millrace {

namespace {

/// The positive numbers at the start of a file. "max" and -1 mean no limit, and give none.
std::vector<std::int64_t> limitsIn(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<std::int64_t> numbers;
  for (std::int64_t number = 0; file >> number && number > 0;) {
    numbers.push_back(number);
  }
  return numbers;
}

template <class T> void lowerTo(std::optional<T>& limit, std::int64_t value) {
  limit = static_cast<T>(std::min<std::int64_t>(limit.value_or(std::numeric_limits<T>::max()), value));
}

void readGroup(const std::filesystem::path& folder, GroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    for (const std::int64_t bytes : limitsIn(folder / name)) {
      lowerTo(limits.memoryBytes, bytes);
    }
  }
  std::vector<std::int64_t> quota;
  for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    std::ranges::copy(limitsIn(folder / name), std::back_inserter(quota));
  }
  if (quota.size() == 2) {
    lowerTo(limits.cores, (quota[0] + quota[1] - 1) / quota[1]);
  }
}

std::int64_t residentLimit() {
  const std::int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(machine, GroupLimits::ofThisProcess().memoryBytes.value_or(machine));
}

std::optional<std::int64_t> addressLimit() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
             ? std::optional<std::int64_t>(limit.rlim_cur)
             : std::nullopt;
}

} // namespace

GroupLimits GroupLimits::read(const std::string& membership, const std::filesystem::path& root) {
  GroupLimits limits;
  for (const std::string_view line : splitText(membership, '\n')) {
    const std::vector<std::string_view> fields = splitText(line, ':');
    if (fields.size() < 3) {
      continue;
    }
    std::filesystem::path folder = root / fields[1];
    readGroup(folder, limits);
    for (const std::filesystem::path& part : std::filesystem::path(fields[2]).relative_path()) {
      readGroup(folder /= part, limits);
    }
  }
  return limits;
}

const GroupLimits& GroupLimits::ofThisProcess() {
  static const GroupLimits limits = [] {
    std::string membership;
    std::getline(std::ifstream("/proc/self/cgroup"), membership, '\0');
    return read(membership, "/sys/fs/cgroup");
  }();
  return limits;
}

int schedulableCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::int64_t memoryLimit() { return std::min(residentLimit(), addressLimit().value_or(residentLimit())); }

MemoryUse MemoryUse::now() {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::int64_t ofFiles = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> ofFiles;
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const auto shareOf = [&](std::int64_t pages, std::int64_t limit) {
    return static_cast<double>(pages * page) / static_cast<double>(limit);
  };
  const std::optional<std::int64_t> addresses = addressLimit();
  return {(resident - ofFiles) * page,
          std::max(shareOf(resident - ofFiles, residentLimit()), addresses ? shareOf(mapped, *addresses) : 0)};
}

void fitAllocatorToLimits() {
  if (const std::optional<std::int64_t> limit = addressLimit()) {
    mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<std::int64_t>(*limit >> 30, 1, 64)));
  }
}

} // namespace millrace
