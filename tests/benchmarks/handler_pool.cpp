#include "engine/core/text.h"
#include "engine/pipeline/run.h"
#include "tests/benchmarks/benchmarks.h"
#include <future>

namespace millrace {

namespace {

constexpr int competitors = 4;
constexpr int stepsPerRound = 100;
constexpr int rounds = 3;

Plan resizingPlan(Environment& environment, bool usesPool, int priority) {
  // Nothing is buffered from one step to the next, so a step's latency is that of its own work.
  Plan plan = planBenchmark("def work(x):\n    return tf.reduce_sum(tf.image.resize(tf.fill([64, 64, 3], tf.cast(x, "
                            "tf.float32)), [400, 400]))\n"
                            "ds = D.counter().flat_map(lambda n: D.range(8).map(work, A).batch(8))",
                            environment);
  plan.options.mutable_optimization_options()->set_inject_prefetch(false);
  plan.runOptions.mutable_experimental()->set_use_run_handler_pool(usesPool);
  plan.runOptions.mutable_experimental()->mutable_run_handler_pool_options()->set_priority(priority);
  return plan;
}

void measureSteps(int competing, bool usesPool, std::vector<double>& latencies) {
  Environment environment;
  const std::stop_source stop;
  std::vector<std::future<void>> load;
  for (int i = 0; i < competing; ++i) {
    load.push_back(std::async(std::launch::async, [&] {
      Run run(resizingPlan(environment, usesPool, 0), environment);
      for (Element element; !stop.stop_requested() && run.next(element);) {
      }
    }));
  }
  Run run(resizingPlan(environment, usesPool, 1), environment);
  Element element;
  for (int step = 0; step < stepsPerRound; ++step) {
    sleepFor(0.005, {});
    const std::int64_t start = Clock::system().wall();
    run.next(element);
    latencies.push_back(static_cast<double>(Clock::system().wall() - start) * 1e-9);
  }
  stop.request_stop();
}

} // namespace

void benchmarkHandlerPool(const std::vector<std::string>& /*arguments*/) {
  struct Setting {
    const char* name;
    int competing;
    bool usesPool;
    std::vector<double> latencies;
  };
  std::vector<Setting> settings = {
      {"alone", 0, false}, {"under load, pool off", competitors, false}, {"under load, pool on", competitors, true}};
  for (int round = 0; round < rounds; ++round) {
    for (Setting& setting : settings) {
      measureSteps(setting.competing, setting.usesPool, setting.latencies);
    }
  }
  fmt::print("A high-priority run's step, against {} other runs on {} cores\n", competitors, availableCores());
  for (const Setting& setting : settings) {
    fmt::print("{:<22}", setting.name);
    for (const double fraction : {0.5, 0.99}) {
      const double latency = quantile(setting.latencies, fraction);
      fmt::print("  p{:.0f} {:>8} ({:.1f}× alone)", 100 * fraction, formatDuration(latency),
                 latency / quantile(settings[0].latencies, fraction));
    }
    fmt::print("\n");
  }
}

} // namespace millrace
