#include "engine/checks/size_estimate.h"

#include "engine/io/input_stream.h"
#include "engine/pipeline/run.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/stages/registry.h"
#include <cmath>
#include <numeric>

namespace millrace {

namespace {

constexpr std::int64_t sampleMilliseconds = 500;
constexpr std::int64_t sampleFileBytes = 1 << 20;
constexpr std::int64_t sampleRecords = 8000;
constexpr std::int64_t sampleElements = 4;
constexpr std::size_t mostSampledNames = 20'000;

/// Without the stages that read ahead or go round again. What is left gives the same kind of element at once.
DatasetPtr withoutBuffers(const DatasetPtr& dataset) {
  return rewriteStages(dataset, [](const DatasetPtr& stage) {
    const std::string& op = stage->descriptor().op;
    return op == "shuffle" || op == "cache" || op == "prefetch" || op == "repeat" ? stage->inputs().front() : stage;
  });
}

std::optional<double> declaredBytes(const ElementSpec& spec) {
  double bytes = 0;
  for (const LeafSpec& leaf : spec.leaves) {
    if (!leaf.isPlainTensor() || leaf.dtype == DType::String || !leaf.shape.isFullyKnown()) {
      return std::nullopt;
    }
    double values = 1;
    for (const std::int64_t dim : leaf.shape) {
      values *= static_cast<double>(dim);
    }
    bytes += values * static_cast<double>(itemSize(leaf.dtype));
  }
  return bytes;
}

} // namespace

bool readsFiles(const Dataset& stage) {
  return stage.descriptor().traits.isReader || (stage.has("map_func") && stage.function("map_func").buildsReader);
}

bool isBatching(const Dataset& stage) {
  return isOp(stage, "batch") || isOp(stage, "padded_batch") || isOp(stage, "ragged_batch") ||
         isOp(stage, "sparse_batch");
}

SizeEstimator::SizeEstimator(const Plan& plan, const Environment& environment, std::stop_token stop)
    : plan_(plan), quiet_(environment.baseDirectory()), stop_(std::move(stop)) {}

std::optional<double> SizeEstimator::count(const DatasetPtr& dataset) {
  if (!counts_.contains(dataset)) {
    const std::optional<double> derived = deriveCount(dataset);
    counts_[dataset] = derived;
  }
  return counts_[dataset];
}

std::optional<double> SizeEstimator::deriveCount(const DatasetPtr& dataset) {
  static const std::set<std::string_view> keepingCount = {"map",
                                                          "shuffle",
                                                          "cache",
                                                          "prefetch",
                                                          "repeat",
                                                          "with_options",
                                                          "ignore_errors",
                                                          "enumerate",
                                                          "auto_shard",
                                                          "latency_stats",
                                                          "bytes_produced_stats"};
  const std::string& op = dataset->descriptor().op;
  const auto known = dataset->cardinality() >= 0 ? std::optional<double>(dataset->cardinality()) : std::nullopt;
  if (dataset->inputs().empty() || op == "assert_cardinality") {
    return known;
  }
  const std::optional<double> input = count(dataset->inputs().front());
  if (!input) {
    return known;
  }
  if (keepingCount.contains(op)) {
    return input;
  }
  if (readsFiles(*dataset)) {
    return countRecords(dataset);
  }
  if (isBatching(*dataset)) {
    return std::ceil(*input / static_cast<double>(dataset->integer("batch_size")));
  }
  if (op == "shard" && dataset->integer("num_shards") > 0) {
    return known ? std::min(*known, *input) : *input / static_cast<double>(dataset->integer("num_shards"));
  }
  if (op == "take" || op == "skip") {
    const double limit = dataset->integer("count") < 0 ? *input : std::min<double>(*input, dataset->integer("count"));
    return op == "take" ? limit : *input - limit;
  }
  if (op == "zip" || op == "concatenate") {
    double total = *input;
    for (const DatasetPtr& other : std::span(dataset->inputs()).subspan(1)) {
      const std::optional<double> more = count(other);
      if (!more) {
        return known;
      }
      total = op == "zip" ? std::min(total, *more) : total + *more;
    }
    return total;
  }
  return known;
}

std::optional<double> SizeEstimator::countRecords(const DatasetPtr& reader) {
  const DatasetPtr names = withoutBuffers(reader->inputs().front());
  std::vector<double> sizes;
  bool areFiles = true;
  const bool listedAll = readStart(names, [&](const Element& name, std::int64_t /*bytesRead*/) {
    const Tensor& path = name.components.at(0);
    // What is read from a pipe would be missing from the run.
    areFiles = path.dtype() == DType::String && path.size() == 1 &&
               std::filesystem::is_regular_file(quiet_.resolve(path.text()));
    if (areFiles) {
      sizes.push_back(static_cast<double>(fileSize(quiet_, path.text())));
    }
    return areFiles && sizes.size() < mostSampledNames;
  });
  if (!areFiles || sizes.empty() || sizes.front() == 0) {
    return std::nullopt;
  }
  const DatasetPtr firstName =
      appendStage(names, stageNamed("take"), reader->site().identity, {{"count", {Tensor::scalar(std::int64_t{1})}}});
  double records = 0;
  double bytes = 0;
  const bool readAll =
      readStart(reader->withInputs({firstName}), [&](const Element& /*record*/, std::int64_t bytesRead) {
        bytes = static_cast<double>(bytesRead);
        return ++records < sampleRecords && bytesRead <= sampleFileBytes;
      });
  if (bytes == 0) {
    return std::nullopt;
  }
  const double listed = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  const double share = listedAll ? 1 : count(reader->inputs().front()).value_or(0) / static_cast<double>(sizes.size());
  return std::round(records * listed * share / (readAll ? sizes.front() : bytes));
}

std::optional<double> SizeEstimator::elementBytes(const DatasetPtr& dataset) {
  if (const auto declared = declaredBytes(dataset->spec())) {
    return declared;
  }
  if (std::ranges::any_of(stagesOf(dataset),
                          [&](const DatasetPtr& stage) { return readsFiles(*stage) && !count(stage); })) {
    return std::nullopt;
  }
  double elements = 0;
  double bytes = 0;
  readStart(withoutBuffers(dataset), [&](const Element& element, std::int64_t /*bytesRead*/) {
    bytes += static_cast<double>(element.byteSize());
    return ++elements < sampleElements;
  });
  return elements > 0 ? std::optional(bytes / elements) : std::nullopt;
}

bool SizeEstimator::readStart(const DatasetPtr& dataset,
                              const std::function<bool(const Element&, std::int64_t)>& visit) {
  Plan plan{.output = dataset, .sites = plan_.sites};
  plan.options.mutable_optimization_options()->set_apply_default_optimizations(false);
  plan.options.mutable_optimization_options()->set_inject_prefetch(false);
  plan.runOptions.set_timeout_in_ms(sampleMilliseconds);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(sampleMilliseconds);
  try {
    Run run(plan, quiet_, {.stop = stop_, .timesCalls = false});
    for (Element element; run.next(element);) {
      std::int64_t bytesRead = 0;
      for (const Counters* counters : run.context().counters().nodes()) {
        bytesRead += counters->bytesRead;
      }
      if (!visit(element, bytesRead) || std::chrono::steady_clock::now() > deadline) {
        return false;
      }
    }
    return true;
  } catch (const std::exception&) {
    // A fault in the data is for a run to report.
    checkStop(stop_);
    return false;
  }
}

} // namespace millrace
