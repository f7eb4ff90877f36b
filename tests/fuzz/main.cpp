#include "engine/io/atomic_file.h"
#include "tests/fuzz/targets.h"
#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace {

const millrace::FuzzTarget* target = nullptr;

} // namespace

/// MILLRACE_FUZZ_TARGET names the target. With MILLRACE_FUZZ_SEEDS, its seeds are written to that folder instead.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("MILLRACE_FUZZ_TARGET");
  const auto targets = millrace::fuzzTargets();
  const auto found = std::ranges::find(targets, name != nullptr ? name : "", &millrace::FuzzTarget::name);
  if (found == targets.end()) {
    std::fputs("MILLRACE_FUZZ_TARGET must name a target; tests/fuzz/run.py sets it\n", stderr);
    std::exit(2);
  }
  target = &*found;
  if (const char* folder = std::getenv("MILLRACE_FUZZ_SEEDS")) {
    for (int number = 0;
         const std::string& seed : target->seeds != nullptr ? target->seeds() : std::vector<std::string>()) {
      millrace::writeFileAtomically(std::filesystem::path(folder) / ("made-" + std::to_string(number++)), seed);
    }
    std::exit(0);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
