#include "engine/profile/machine.h"

#include "engine/core/text.h"
#include "engine/runtime/thread_set.h"
#include <fstream>
#include <sys/utsname.h>

namespace millrace {

Machine Machine::current() {
  static const Machine machine = [] {
    Machine found{.memoryBytes = availableMemory()};
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; found.processor.empty() && std::getline(processors, line);) {
      found.processor =
          line.starts_with("model name") ? trimmed(std::string_view(line).substr(line.find(':') + 1)) : "";
    }
    utsname system{};
    uname(&system);
    found.system = fmt::format("{} {}", system.sysname, system.release);
    return found;
  }();
  return machine;
}

std::string Machine::describe(int cores) const {
  return fmt::format("{}{}{} core{}, {}, {}", processor, processor.empty() ? "" : ", ", cores, cores == 1 ? "" : "s",
                     formatBytes(static_cast<double>(memoryBytes)), system);
}

} // namespace millrace
