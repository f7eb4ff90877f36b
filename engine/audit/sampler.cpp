#include "engine/audit/sampler.h"

#include "engine/checks/mistake_search.h"
#include "engine/core/text.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include "engine/runtime/thread_set.h"
#include <cmath>
#include <condition_variable>
#include <thread>

namespace millrace {

namespace {

constexpr std::size_t mostSampledRows = 100'000;
constexpr std::size_t mostSummaries = 2000;

class RowNumberer final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    const bool hasOne = input().next(out);
    out.origin = {name_, row_++};
    return hasOne;
  }

  const std::string* name_ = intern(dataset().identity().name);
  std::int64_t row_ = 0;
};

DatasetPtr withRowNumbers(const DatasetPtr& source) {
  static const StageDescriptor numbering = {.op = "row_numbers",
                                            .flow = {Count::Keeps, Handling::Inspects},
                                            .cardinality = inputCardinality,
                                            .iterate = iterateWith<RowNumberer>};
  return appendStage(source, numbering, source->site().identity, {});
}

std::size_t hashOfTensor(const Tensor& tensor, std::size_t hash) {
  const auto add = [&](std::string_view bytes) { hash = (hash * 1'000'003) ^ std::hash<std::string_view>()(bytes); };
  if (tensor.dtype() == DType::String) {
    std::ranges::for_each(tensor.texts(), add);
  } else {
    add({tensor.raw(), static_cast<std::size_t>(tensor.rawSize())});
  }
  return hash;
}

/// Gives false if a value is not finite.
bool widenRange(ValueRange& range, const Tensor& part) {
  constexpr std::int64_t mostChannels = 4;
  constexpr double huge = std::numeric_limits<double>::infinity();
  const std::size_t channels =
      part.rank() >= 3 && part.dim(part.rank() - 1) <= mostChannels ? part.dim(part.rank() - 1) : 1;
  range.channels.resize(std::max(channels, range.channels.size()), {huge, -huge});
  range.rowShape = part.shape();
  return visitDType(TypeList<float, double, Half>{}, part.dtype(), [&]<class T>(T) {
    bool isFinite = true;
    std::size_t channel = 0;
    for (const T item : part.values<T>()) {
      if (const auto value = static_cast<double>(item); std::isfinite(value)) {
        auto& [least, most] = range.channels[channel];
        least = std::min(least, value);
        most = std::max(most, value);
      } else {
        isFinite = false;
      }
      channel = channel + 1 == channels ? 0 : channel + 1;
    }
    return isFinite;
  });
}

void addRows(Sample& sample, const Element& element, const ElementSpec& spec, bool isBatch, std::size_t labelLeaf) {
  sample.sizes.push_back(0);
  forEachRow(element, spec, isBatch, [&](const std::vector<std::optional<Tensor>>& leaves, const Origin& origin) {
    SampledRow row{.origin = origin};
    std::vector<std::string> parts;
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      if (const std::optional<Tensor>& part = leaves[leaf]) {
        row.content = hashOfTensor(*part, row.content);
        row.label = leaf == labelLeaf ? classOf(*part) : row.label;
        const bool isFinite = !isFloating(part->dtype()) || widenRange(sample.ranges[leaf], *part);
        row.isFinite = row.isFinite && isFinite;
        if (sample.rows.size() < mostSummaries && parts.size() < 6) {
          parts.push_back(summaryOfPart(*part));
        }
      }
    }
    row.summary = joined(parts);
    sample.rows.push_back(std::move(row));
    ++sample.sizes.back();
  });
}

} // namespace

std::string classOf(const Tensor& label) {
  constexpr std::size_t longestName = 60;
  if (label.dtype() == DType::String) {
    return label.size() == 1 && label.text().size() <= longestName ? excerpt(label.text()) : "";
  }
  if (label.dtype() >= DType::Complex64 || label.size() == 0 || (label.size() > 1 && label.rank() != 1)) {
    return "";
  }
  if (label.size() == 1) {
    return label.number() == std::floor(label.number()) ? fmt::format("{}", label.number()) : "";
  }
  std::string place;
  for (std::int64_t i = 0; i < label.size(); ++i) {
    if (const double value = label.numberAt(i); value != 0) {
      if (value != 1 || !place.empty()) {
        return "";
      }
      place = std::to_string(i);
    }
  }
  return place;
}

std::string summaryOfPart(const Tensor& part) {
  constexpr std::int64_t mostShown = 4;
  if (part.size() > mostShown || part.dtype() == DType::Complex64) {
    return part.describe();
  }
  std::vector<std::string> values;
  for (std::int64_t i = 0; i < part.size(); ++i) {
    values.push_back(part.dtype() == DType::String ? excerpt(part.texts()[i])
                                                   : fmt::format("{:.6g}", part.numberAt(i)));
  }
  return part.rank() == 0 ? values.front() : "[" + joined(values) + "]";
}

void forEachRow(const Element& element, const ElementSpec& spec, bool isBatch,
                const std::function<void(const std::vector<std::optional<Tensor>>&, const Origin&)>& visit) {
  const auto raggedParts = [&](std::size_t leaf) {
    return spec.leaves[leaf].raggedRank == 1 ? &element.components[leaf].as<Composite>().parts : nullptr;
  };
  const auto rowsOf = [&](std::size_t leaf) {
    const Tensor& whole = element.components[leaf];
    return raggedParts(leaf) != nullptr ? raggedParts(leaf)->back().size() - 1 : whole.rank() > 0 ? whole.dim(0) : -1;
  };
  std::int64_t count = -1;
  for (std::size_t leaf = 0; isBatch && count < 0 && leaf < spec.leaves.size(); ++leaf) {
    count = rowsOf(leaf);
  }
  std::vector<std::optional<Tensor>> leaves(spec.leaves.size());
  for (std::int64_t row = 0; row < std::abs(count); ++row) {
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      const Tensor& whole = element.components[leaf];
      if (const std::vector<Tensor>* parts = raggedParts(leaf); parts != nullptr && rowsOf(leaf) == count) {
        leaves[leaf] = parts->front().rows(parts->back().integerAt(row), parts->back().integerAt(row + 1));
      } else if (whole.dtype() != DType::Variant && (count < 0 || rowsOf(leaf) == count)) {
        leaves[leaf] = count < 0 ? whole : whole.row(row);
      }
    }
    visit(leaves, count < 0 ? element.origin : element.originOfRow(row));
  }
}

std::string SampledRow::describe() const {
  return origin.toString() + (origin.file == nullptr || summary.empty() ? "" : ": ") + summary;
}

double ValueRange::least() const { return std::ranges::min(channels).first; }
double ValueRange::most() const { return std::ranges::max(channels, {}, &std::pair<double, double>::second).second; }
double ValueRange::spread() const {
  double widest = 0;
  for (const auto& [low, high] : channels) {
    widest = std::max(widest, high - low);
  }
  return widest;
}

Sampler::Sampler(const Plan& plan, const Environment& environment, double seconds, const std::stop_token& stop)
    : plan_{.sites = plan.sites, .pathMappings = plan.pathMappings}, quiet_(environment.quiet()), stop_(stop),
      deadline_(std::chrono::steady_clock::now() + std::chrono::microseconds(std::llround(seconds * 1e6))) {
  plan_.options.mutable_optimization_options()->set_apply_default_optimizations(false);
  plan_.options.mutable_optimization_options()->set_inject_prefetch(false);
}

DatasetPtr Sampler::prepared(const DatasetPtr& stage) const {
  constexpr std::int64_t longestRange = std::int64_t{1} << 40;
  for (const StageArgument& argument : stage->arguments()) {
    for (const Tensor& names : argument.values) {
      // What is read from a pipe would be missing from the job.
      if (std::error_code ignored; names.dtype() == DType::String && names.size() > 0 &&
                                   std::filesystem::is_fifo(quiet_.baseDirectory() / names.texts()[0], ignored)) {
        unsupported("it reads a pipe");
      }
    }
  }
  if (isOp(*stage, ops::cache)) {
    return stage->withArgument("filename", Tensor::string(""));
  }
  // TensorFlow picks these seeds anew for each dataset that is read, so two outputs do not share them.
  if (isOp(*stage, ops::random) && stage->tensor("seed").integers() == std::vector<std::int64_t>{0, 0}) {
    return stage->withArgument("rerandomize_each_iteration", Tensor::scalar(true));
  }
  if (isOp(*stage, ops::prefetch)) {
    return stage->inputs().front();
  }
  if (flowOf(*stage).count == Count::Pairs) {
    // There a range counts places, and is no source of rows.
    std::vector<DatasetPtr> inputs = stage->inputs();
    for (DatasetPtr& input : inputs) {
      input = isOp(*input, "row_numbers") && isOp(input->input(), ops::range) ? input->inputs().front() : input;
    }
    return stage->withInputs(std::move(inputs));
  }
  const bool hasRows = isOp(*stage, ops::fromTensorSlices) ||
                       (isOp(*stage, ops::range) && stage->cardinality() >= 0 && stage->cardinality() < longestRange);
  return hasRows ? withRowNumbers(stage) : stage;
}

bool Sampler::visitPass(const DatasetPtr& dataset, double seconds,
                        const std::function<DatasetPtr(const DatasetPtr&)>& adjust,
                        const std::function<bool(const Element&)>& visit) {
  constexpr std::int64_t mostHeldBytes = std::int64_t{1} << 30;
  const auto now = std::chrono::steady_clock::now();
  const auto end = std::min(deadline_, now + std::chrono::microseconds(std::llround(seconds * 1e6)));
  if (now >= end) {
    return false;
  }
  plan_.output = dataset;
  const DatasetPtr ready =
      datasetToRun(plan_,
                   {.adjustStage =
                        [&](const DatasetPtr& stage) {
                          const DatasetPtr adjusted = adjust ? adjust(stage) : stage;
                          // A stage that was left out gives its input, which has been prepared.
                          return std::ranges::count(stage->inputs(), adjusted) > 0 ? adjusted : prepared(adjusted);
                        }},
                   quiet_);
  if (!run_ || run_->isStopped()) {
    run_ = std::make_unique<Run>(plan_, quiet_,
                                 RunRequest{.stop = stop_,
                                            .timesCalls = false,
                                            .memoryBudget = std::min(mostHeldBytes, availableMemory() / 2),
                                            .hasOwnPass = false});
  }
  // One element may take long, as when a buffer fills.
  const std::jthread timer([this, limit = end + std::chrono::milliseconds(200)](const std::stop_token& isDone) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (!std::condition_variable_any().wait_until(lock, isDone, limit, [&] { return isDone.stop_requested(); })) {
      run_->requestStop();
    }
  });
  try {
    const IteratorPtr pass = run_->openPass(ready);
    for (Element element; pass->next(element);) {
      if (!visit(element) || std::chrono::steady_clock::now() > end) {
        return false;
      }
    }
    return true;
  } catch (const Error&) {
    checkStop(stop_);
    if (!run_->isStopped()) {
      throw;
    }
    return false;
  }
}

Sample Sampler::read(const DatasetPtr& dataset, double seconds,
                     const std::function<DatasetPtr(const DatasetPtr&)>& adjust) {
  const std::vector<bool> targets = targetsOf(dataset->spec());
  const std::size_t labelLeaf = std::ranges::count(targets, true) == 1
                                    ? std::find(targets.begin(), targets.end(), true) - targets.begin()
                                    : targets.size();
  const bool isBatch = givesBatches(*dataset);
  Sample sample{.ranges = std::vector<ValueRange>(targets.size())};
  try {
    sample.isWhole = visitPass(dataset, seconds, adjust, [&](const Element& element) {
      addRows(sample, element, dataset->spec(), isBatch, labelLeaf);
      return std::max(sample.rows.size(), sample.sizes.size()) < mostSampledRows;
    });
  } catch (const Error& error) {
    checkStop(stop_);
    sample.failure = error.describe();
  }
  return sample;
}

std::optional<Element> Sampler::firstOf(const DatasetPtr& dataset) {
  std::optional<Element> first;
  try {
    visitPass(dataset, 1, {}, [&](const Element& element) {
      first = element;
      return false;
    });
  } catch (const Error&) {
    checkStop(stop_);
  }
  return first;
}

} // namespace millrace
