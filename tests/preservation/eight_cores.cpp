// Preloaded, it makes a process believe that it has 8 cores. TensorFlow's default cycle length depends on that.
#include <sched.h>

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t /*process*/, size_t size, cpu_set_t* set) noexcept {
  CPU_ZERO_S(size, set);
  for (int core = 0; core < 8; ++core) {
    CPU_SET_S(core, size, set);
  }
  return 0;
}
