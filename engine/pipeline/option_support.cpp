#include "engine/pipeline/option_support.h"

#include <set>

namespace millrace {

bool engineObeys(const google::protobuf::FieldDescriptor& field) {
  static const std::set<std::string> ignored = {"symbolic_checkpoint",
                                                "warm_start",
                                                "dataset_name",
                                                "framework_type",
                                                "pinned",
                                                "use_choose_fastest",
                                                "inter_op_thread_pool",
                                                "output_partition_graphs",
                                                "report_tensor_allocations_upon_oom",
                                                "debug_options"};
  const google::protobuf::Descriptor* owner = field.containing_type();
  return !ignored.contains(field.name()) && !owner->name().starts_with("Debug");
}

RunSettings runSettingsFor(const proto::Options& options, const proto::RunOptions& runOptions) {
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
  settings.initialParallelism =
      chosen("initial_parallelism", tuning.initial_parallelism(), settings.initialParallelism);
  settings.tuningAlgorithm =
      static_cast<TuningAlgorithm>(std::clamp<int>(tuning.autotune_algorithm(), proto::AutotuneOptions::HILL_CLIMB,
                                                   proto::AutotuneOptions::STAGE_BASED) -
                                   proto::AutotuneOptions::HILL_CLIMB);
  if (const proto::ThreadingOptions& threading = options.threading_options();
      threading.has_max_intra_op_parallelism()) {
    settings.intraOpThreads =
        std::min(chosen("max_intra_op_parallelism", threading.max_intra_op_parallelism(), settings.workerThreads),
                 settings.workerThreads);
  }
  if (const proto::StatsOptions& statistics = options.stats_options(); statistics.aggregator()) {
    settings.statistics = {statistics.prefix(), statistics.counter_prefix()};
  }

  const proto::RunOptions::TraceLevel level = runOptions.trace_level();
  settings.trace = {.stages = level == proto::RunOptions::SOFTWARE_TRACE || level == proto::RunOptions::FULL_TRACE,
                    .storage = level == proto::RunOptions::HARDWARE_TRACE || level == proto::RunOptions::FULL_TRACE};
  if (runOptions.experimental().use_run_handler_pool()) {
    settings.sharedPoolPriority = runOptions.experimental().run_handler_pool_options().priority();
  }
  return settings;
}

} // namespace millrace
