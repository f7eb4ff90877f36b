#include "tests/benchmarks/benchmarks.h"

#include <map>

namespace millrace {

Plan planBenchmark(const std::string& body, Environment& environment) {
  return planScript({"import tensorflow as tf\nD = tf.data.Dataset\nA = tf.data.AUTOTUNE\n" + body, "benchmark.py"},
                    environment);
}

double quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  return values.at(static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1)));
}

} // namespace millrace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const std::vector<std::string>&)> benchmarks = {
      {"handler-pool", millrace::benchmarkHandlerPool},
      {"overhead", millrace::benchmarkOverhead},
      {"predictions", millrace::benchmarkPredictions},
      {"verdicts", millrace::benchmarkVerdicts}};
  try {
    if (const auto chosen = benchmarks.find(argc > 1 ? argv[1] : ""); chosen != benchmarks.end()) {
      chosen->second({argv + 2, argv + argc});
      return 0;
    }
    for (const auto& [name, run] : benchmarks) {
      fmt::print(stderr, "usage: benchmarks {}\n", name);
    }
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  return 1;
}
