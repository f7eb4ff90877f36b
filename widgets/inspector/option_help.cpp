#include "widgets/inspector/option_help.h"

#include <map>

namespace millrace {

OptionHelp helpForOption(const google::protobuf::FieldDescriptor& field) {
  static const std::map<std::string_view, OptionHelp> table = {
      {"deterministic",
       {"true", "False lets parallel stages that leave their own flag unset give elements out of order."}},
      {"slack", {"false", "Delays the last prefetch a little, so that it competes less with the start of a step."}},
      {"external_state_policy",
       {"", "What saving an iterator does about state that it cannot capture. Unset, it fails."}},
      {"symbolic_checkpoint", {"false", "Checkpoints store positions instead of buffered elements."}},
      {"warm_start", {"false", "Background threads start when the iterator is made, not at the first element."}},
      {"dataset_name", {"", "A name for the whole dataset, to tell it from others when debugging."}},
      {"framework_type", {"", "The frameworks that built the dataset, separated by commas."}},
      {"auto_shard_policy",
       {"", "How workers split the data: by FILE, by element (DATA), at a HINT, or not at all (OFF). AUTO tries files "
            "first."}},
      {"num_devices", {"1", "The devices that this pipeline feeds. It sets the period of slack."}},
      {"apply_default_optimizations", {"true", "False leaves only the rewrites that are switched on here."}},
      {"filter_fusion", {"false", "Joins neighbouring filters into one."}},
      {"map_and_batch_fusion",
       {"true", "A map writes straight into the batch after it. An error then costs the whole batch."}},
      {"map_and_filter_fusion", {"false", "A sequential map also computes the predicate of the filter after it."}},
      {"map_fusion", {"false", "Joins two sequential maps, or two AUTOTUNE maps, into one."}},
      {"map_parallelization",
       {"true", "Runs sequential maps in parallel, unless they are stateful, as random functions are."}},
      {"noop_elimination", {"true", "Drops stages that do nothing, such as skip(0) and repeat(1)."}},
      {"parallel_batch", {"true", "Copies elements into a large batch on several threads."}},
      {"shuffle_and_repeat_fusion", {"true", "Joins a shuffle and the repeat after it into one stage."}},
      {"filter_parallelization", {"false", "Runs stateless predicates in parallel."}},
      {"inject_prefetch", {"true", "Adds a prefetch at the end, unless the last stage already works ahead."}},
      {"seq_interleave_prefetch",
       {"false", "Makes a deterministic parallel interleave sequential, with a prefetch on each input."}},
      {"max_intra_op_parallelism", {"1", "The threads that one operation inside a function may use."}},
      {"private_threadpool_size", {"", "Gives the pipeline its own pool of this many threads. 0 means one per core."}},
      {"enabled", {"true", "Lets the tuner choose the values that are set to AUTOTUNE."}},
      {"cpu_budget", {"all cores", "The cores that the tuner may plan to use."}},
      {"ram_budget", {"half of free", "The bytes that the tuner may spend on buffers."}},
      {"autotune_algorithm", {"", "How the tuner searches. The default is hill climbing."}},
      {"initial_parallelism", {"16", "The parallelism that tuned stages start with."}},
      {"pinned", {"false", "The tf.data service client puts elements in pinned memory."}},
      {"stateful_whitelist",
       {"", "Stateful ops that saving an iterator accepts, separated by commas, such as RandomUniform."}},
      {"aggregator", {"false", "Attaches an aggregator, without which no statistics are recorded."}},
      {"prefix", {"", "Goes before the name of every statistic, as prefix::name."}},
      {"counter_prefix", {"/tensorflow", "Goes before the name of every counter."}},
      {"latency_all_edges", {"false", "Records a latency histogram after every stage. It needs the aggregator."}},
      {"autotune_buffers", {"false", "The tuner sizes prefetch buffers together with parallelism."}},
      {"filter_with_random_uniform_fusion",
       {"false", "Turns a filter that compares a uniform draw with a rate into a sampling stage."}},
      {"hoist_random_uniform",
       {"false", "Moves a map’s uniform draw ahead of it, which leaves the function stateless."}},
      {"MapVectorizationOptions.enabled",
       {"false", "Batches before a stateless map instead of after it, so the function runs once a batch."}},
      {"use_choose_fastest",
       {"false", "Times the vectorized and the original form during the run, and keeps the quicker."}},
      {"debug_tensor_watch_opts",
       {"",
        "The tensors that tfdbg watches, as { node_name: \"a\" debug_ops: \"DebugIdentity\" }, separated by commas."}},
      {"global_step", {"0", "The step that tfdbg labels its dumps with."}},
      {"reset_disk_byte_usage", {"false", "Starts tfdbg’s count of the bytes that it has dumped again from zero."}},
      {"trace_level", {"NO_TRACE", "How much timing a Session.run call records in its RunMetadata."}},
      {"timeout_in_ms", {"no limit", "A call that takes longer fails with DeadlineExceeded."}},
      {"inter_op_thread_pool",
       {"0", "Which of the session’s thread pools runs the call. −1 uses the caller’s thread."}},
      {"output_partition_graphs", {"false", "Returns the graph that each device ran, in the RunMetadata."}},
      {"report_tensor_allocations_upon_oom", {"false", "Lists the live tensors in an out-of-memory error."}},
      {"collective_graph_key", {"0", "Graphs that share a non-zero key keep their collective operations in step."}},
      {"use_run_handler_pool", {"false", "Schedules concurrent calls on one shared pool that favours the earliest."}},
      {"priority", {"0", "In the run handler pool, calls of higher priority get more threads."}}};
  const auto qualified = table.find(field.containing_type()->name() + "." + field.name());
  const auto found = qualified != table.end() ? qualified : table.find(field.name());
  return found == table.end() ? OptionHelp() : found->second;
}

} // namespace millrace
