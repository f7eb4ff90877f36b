#include "engine/checks/size_estimate.h"

#include "engine/io/input_stream.h"
#include "engine/pipeline/run.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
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
    const StageFlow& flow = flowOf(*stage);
    const bool onlyHolds =
        flow.count == Count::Keeps && flow.handling != Handling::Changes && flow.buffering != Buffering::None;
    return onlyHolds || flow.count == Count::Repeats ? stage->inputs().front() : stage;
  });
}

/// Stands for `stage` with a known cardinality, so that the next stage's own rule can count on from there.
DatasetPtr withCount(const Dataset& stage, double count) {
  static const StageDescriptor standIn = {.flow = {Count::Makes, Handling::Changes},
                                          .cardinality = [](const Dataset& self) { return self.integer("count"); }};
  constexpr double largest = 1e18;
  const auto site = std::make_shared<StageSite>(
      StageSite{.descriptor = &standIn, .identity = stage.site().identity, .spec = stage.spec(), .isTopLevel = true});
  return std::make_shared<Dataset>(
      site, std::vector<DatasetPtr>(),
      std::vector<StageArgument>{{"count", {Tensor::scalar<std::int64_t>(std::llround(std::min(count, largest)))}}});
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

SizeEstimator::SizeEstimator(const Plan& plan, const Environment& environment, std::stop_token stop)
    : plan_(plan), quiet_(environment.quiet()), stop_(std::move(stop)) {
  quiet_.mapPaths(plan.pathMappings);
}

std::optional<double> SizeEstimator::count(const DatasetPtr& dataset) {
  if (!counts_.contains(dataset)) {
    const std::optional<double> derived = deriveCount(dataset);
    counts_[dataset] = derived;
  }
  return counts_[dataset];
}

std::optional<double> SizeEstimator::deriveCount(const DatasetPtr& dataset) {
  const auto countOf = [](const DatasetPtr& stage) {
    return stage->cardinality() >= 0 ? std::optional<double>(stage->cardinality()) : std::nullopt;
  };
  if (plan_.standIns.contains(dataset->identity().id) && !isOp(*dataset, ops::map)) {
    return std::nullopt;
  }
  std::vector<DatasetPtr> inputs;
  for (const DatasetPtr& input : dataset->inputs()) {
    const std::optional<double> given = count(input);
    if (!given) {
      return countOf(dataset);
    }
    inputs.push_back(withCount(*input, *given));
  }
  const StageFlow& flow = flowOf(*dataset);
  if (flow.count == Count::Repeats || flow.dropsErrors) {
    return count(dataset->inputs().front());
  }
  if (flow.count == Count::Expands && readsFiles(*dataset)) {
    return countRecords(dataset);
  }
  const std::optional<double> derived = countOf(dataset->withInputs(inputs));
  return derived || flow.count != Count::Keeps ? derived : count(dataset->inputs().front());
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
  const DatasetPtr firstName = appendStage(names, stageNamed(ops::take), reader->site().identity,
                                           {{"count", {Tensor::scalar(std::int64_t{1})}}});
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
  if (std::ranges::any_of(stagesOf(dataset), [&](const DatasetPtr& stage) {
        return plan_.standIns.contains(stage->identity().id) || (readsFiles(*stage) && !count(stage));
      })) {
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
  Plan plan{.output = dataset, .sites = plan_.sites, .pathMappings = plan_.pathMappings};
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
