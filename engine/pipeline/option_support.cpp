#include "engine/pipeline/option_support.h"

#include <set>

namespace millrace {

bool engineObeys(const google::protobuf::FieldDescriptor& field) {
  static const std::set<std::string> obeyed = {"deterministic",
                                               "auto_shard_policy",
                                               "private_threadpool_size",
                                               "enabled",
                                               "cpu_budget",
                                               "ram_budget",
                                               "apply_default_optimizations",
                                               "noop_elimination",
                                               "shuffle_and_repeat_fusion",
                                               "map_and_batch_fusion"};
  return obeyed.contains(field.name());
}

RunSettings runSettingsFor(const proto::Options& options) {
  // In TensorFlow, 0 means the default for each of these.
  const auto chosen = [](std::string_view name, auto value, auto fallback) {
    if (value < 0) {
      invalid("the option {} must not be negative, but it is {}", name, value);
    }
    return value == 0 ? fallback : value;
  };
  const proto::AutotuneOptions& tuning = options.autotune_options();
  RunSettings settings;
  settings.deterministic = !options.has_deterministic() || options.deterministic();
  settings.workerThreads = std::min(
      chosen("private_threadpool_size", options.threading_options().private_threadpool_size(), settings.workerThreads),
      limits::parallelism);
  settings.cpuBudget = chosen("cpu_budget", tuning.cpu_budget(), settings.cpuBudget);
  settings.ramBudget = chosen("ram_budget", tuning.ram_budget(), settings.ramBudget);
  settings.autotuneEnabled = !tuning.has_enabled() || tuning.enabled();
  return settings;
}

} // namespace millrace
