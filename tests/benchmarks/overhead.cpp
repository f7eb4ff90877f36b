#include "engine/io/input_stream.h"
#include "engine/profile/profiler.h"
#include "tests/benchmarks/benchmarks.h"
#include <ctime>

namespace millrace {

namespace {

double cpuSecondsOf(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

} // namespace

void benchmarkOverhead(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    invalid("usage: benchmarks overhead ROUNDS SCRIPT...\n");
  }
  const auto environment = std::make_shared<Environment>();
  fmt::print("{:<16} {:>9} {:>11} {:>14}\n", "CPU time", "counters", "full trace", "accounted for");
  for (const std::string& script : std::span(arguments).subspan(1)) {
    const auto plan = std::make_shared<const Plan>(planScript({readTextFile(script), script}, *environment));
    std::vector<double> counted;
    std::vector<double> traced;
    std::vector<double> accounted;
    for (int round = std::stoi(arguments[0]); round > 0; --round) {
      std::shared_ptr<const Profile> profile;
      const double withCounters = cpuSecondsOf([&] { profile = profileToEnd(plan, environment, {}); });
      const double bare = cpuSecondsOf([&] {
        Run run(*plan, *environment, {.timesCalls = false});
        for (Element element; run.next(element);) {
        }
      });
      traced.push_back(cpuSecondsOf([&] { profileToEnd(plan, environment, {.trace = {true, true}}); }) / bare);
      counted.push_back(withCounters / bare);
      double& share = accounted.emplace_back();
      for (const StageProfile& stage : profile->stages) {
        share += stage.workSeconds / profile->cpuSeconds;
      }
    }
    fmt::print("{:<16} {:>+8.1f}% {:>+10.1f}% {:>13.0f}%\n", std::filesystem::path(script).stem().string(),
               100 * (quantile(counted, 0.5) - 1), 100 * (quantile(traced, 0.5) - 1), 100 * quantile(accounted, 0.5));
  }
}

} // namespace millrace
