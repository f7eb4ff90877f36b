#pragma once

/// For a rule that is about one stage. A rule about a kind of stage asks stage_facts.h instead.
namespace millrace::ops {

constexpr const char* apply = "apply";
constexpr const char* assertCardinality = "assert_cardinality";
constexpr const char* autoShard = "auto_shard";
constexpr const char* batch = "batch";
constexpr const char* cache = "cache";
constexpr const char* chooseFromDatasets = "choose_from_datasets";
constexpr const char* concatenate = "concatenate";
constexpr const char* csv = "csv";
constexpr const char* expression = "expression";
constexpr const char* filter = "filter";
constexpr const char* flatMap = "flat_map";
constexpr const char* fromTensorSlices = "from_tensor_slices";
constexpr const char* fromTensors = "from_tensors";
constexpr const char* interleave = "interleave";
constexpr const char* latencyStats = "latency_stats";
constexpr const char* listFiles = "list_files";
constexpr const char* makeCsvDataset = "make_csv_dataset";
constexpr const char* map = "map";
constexpr const char* paddedBatch = "padded_batch";
constexpr const char* prefetch = "prefetch";
constexpr const char* raggedBatch = "ragged_batch";
constexpr const char* random = "random";
constexpr const char* range = "range";
constexpr const char* rebatch = "rebatch";
constexpr const char* repeat = "repeat";
constexpr const char* shard = "shard";
constexpr const char* shuffle = "shuffle";
constexpr const char* skip = "skip";
constexpr const char* take = "take";
constexpr const char* tfrecord = "tfrecord";
constexpr const char* unbatch = "unbatch";
constexpr const char* window = "window";
constexpr const char* withOptions = "with_options";
constexpr const char* zip = "zip";

} // namespace millrace::ops
