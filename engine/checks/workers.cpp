#include "engine/checks/workers.h"

#include "engine/checks/shard_hazards.h"
#include "engine/core/philox.h"
#include "engine/core/text.h"
#include "engine/pipeline/run.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"
#include <chrono>

namespace millrace {

namespace {

constexpr std::int64_t mostWorkers = 1024;
constexpr std::int64_t mostListedFiles = 100'000;

std::uint64_t contentKey(const Tensor& tensor) {
  const std::hash<std::string_view> hash;
  std::uint64_t key = 0;
  if (tensor.dtype() == DType::String) {
    for (const std::string_view text : tensor.texts()) {
      key = mixKeys(key, hash(text));
    }
  } else if (tensor.dtype() != DType::Variant) {
    key = hash({tensor.raw(), static_cast<std::size_t>(tensor.rawSize())});
  } else if (const auto* composite = dynamic_cast<const Composite*>(tensor.owner().variant().get())) {
    for (const Tensor& part : composite->parts) {
      key = mixKeys(key, contentKey(part));
    }
  } else {
    key = freshSeed(); // A nested dataset equals no other.
  }
  return key;
}

bool dropsRemainder(const Dataset& stage) {
  return givesBatches(stage) && flowOf(stage).count != Count::Groups && stage.flag("drop_remainder");
}

DatasetPtr keepingRemainder(const DatasetPtr& stage) {
  return dropsRemainder(*stage) ? stage->withArgument("drop_remainder", Tensor::scalar(false)) : stage;
}

/// The examples of a pass. One from a file is known by its place there, so augmentation does not disguise it; any other
/// by its content.
struct SeenExamples {
  void add(const Element& element, bool isBatch) {
    if (element.rowOrigins) {
      for (const Origin& origin : *element.rowOrigins) {
        add(origin);
      }
      return;
    }
    if (element.origin.file != nullptr) {
      add(element.origin);
      return;
    }
    const auto& parts = element.components;
    const bool hasRows = isBatch && !parts.empty() && std::ranges::all_of(parts, [&](const Tensor& part) {
                           return part.rank() > 0 && part.dim(0) == parts.front().dim(0);
                         });
    for (std::int64_t row = 0; row < (hasRows ? parts.front().dim(0) : 1); ++row) {
      std::uint64_t& key = keys.emplace_back();
      for (const Tensor& part : parts) {
        key = mixKeys(key, contentKey(hasRows ? part.row(row) : part));
      }
    }
  }
  void add(const Origin& origin) {
    keys.push_back(mixKeys(std::hash<const std::string*>()(origin.file), origin.record));
    if (origin.file != nullptr && std::ssize(files) < mostListedFiles) {
      files.insert(origin.file);
    }
  }

  std::vector<std::uint64_t> keys;
  std::set<const std::string*> files;
};

class WorkersAnalysis {
public:
  WorkersAnalysis(const Plan& plan, Environment& environment, const WorkersRequest& request,
                  const std::function<void(const WorkersReport&)>& onProgress)
      : plan_(plan), environment_(environment), request_(request), onProgress_(onProgress) {
    plan_.runOptions.Clear();
    report_.policy = request.policy.value_or(plan.options.distribute_options().auto_shard_policy());
    report_.workers.resize(request.workers);
  }

  WorkersReport run() {
    const DatasetPtr original = withoutOptionsStages(plan_.requireOutput());
    describeShards(original);
    const DatasetPtr epoch = oneEpochOf(original);
    for (std::int64_t index = 0; WorkerShare & share : report_.workers) {
      listFiles(insertShards(epoch, {request_.workers, index++, report_.policy}), share);
    }
    std::vector<std::uint64_t> seen;
    for (std::int64_t index = 0; WorkerShare & share : report_.workers) {
      const ShardedDataset sharded = insertShards(epoch, {request_.workers, index++, report_.policy});
      publish();
      const SeenExamples examples = read(sharded.dataset, share);
      if (sharded.applied != proto::DistributeOptions::FILE && !sharded.isShardedTwice()) {
        for (const std::string* file : examples.files) {
          share.files.push_back(*file);
        }
        std::ranges::sort(share.files);
      }
      isOverLimit_ = isOverLimit_ || !share.isComplete || std::ssize(seen) > request_.limit * 8;
      if (!isOverLimit_) {
        seen.insert(seen.end(), examples.keys.begin(), examples.keys.end());
      }
    }
    warnOfShares();
    publish();
    compare(std::move(seen),
            rewriteStages(insertShards(epoch, {.policy = proto::DistributeOptions::HINT}).dataset, keepingRemainder));
    for (const DatasetPtr& stage : stagesOf(epoch)) {
      if (dropsRemainder(*stage) && report_.coverage && report_.coverage->missing > 0) {
        report_.warnings.push_back(
            {.kind = "dropped_remainder",
             .text = fmt::format(R"("{}" drops a last partial batch on each worker)", stage->identity().name)});
      }
    }
    return report_;
  }

private:
  void describeShards(const DatasetPtr& original) {
    const ShardedDataset sharded = insertShards(original, {request_.workers, 0, report_.policy});
    report_.applied = sharded.applied;
    report_.blockerName = sharded.blocker ? sharded.blocker->identity().name : "";
    for (const InsertedShard& inserted : sharded.shards) {
      const StageIdentity& stage = (inserted.reader ? *inserted.reader : inserted.shard->input()).identity();
      report_.places.push_back({inserted.reader != nullptr, stage.id, stage.name});
    }
    if (request_.workers > 1) {
      report_.warnings = shardHazards(original, sharded, report_.policy, plan_.options);
    }
  }

  /// A cache goes too, as one worker would read what another had left in its file.
  DatasetPtr oneEpochOf(const DatasetPtr& stage, bool isCut = false) {
    const StageFlow& flow = flowOf(*stage);
    const bool isEndless = stage->cardinality() == infiniteCardinality;
    // A repeat that a take or zip cuts short is part of the epoch.
    const bool cuts = flow.count == Count::Cuts || (flow.count == Count::Pairs && !isEndless);
    const int repeatsBefore = repeatsDropped_;
    std::vector<DatasetPtr> inputs;
    for (const DatasetPtr& input : stage->inputs()) {
      inputs.push_back(oneEpochOf(input, isCut || cuts));
    }
    if (isOp(*stage, ops::repeat) && !isCut && stage->integerOr("count", -1) < 0) {
      ++repeatsDropped_;
      report_.isOneEpoch = true;
      return inputs.front();
    }
    if (flow.buffering == Buffering::All) {
      return inputs.front();
    }
    const DatasetPtr rebuilt = stage->withInputs(std::move(inputs));
    // After an endless repeat, the next epoch fills the last batch.
    return repeatsDropped_ > repeatsBefore ? keepingRemainder(rebuilt) : rebuilt;
  }

  void listFiles(const ShardedDataset& sharded, WorkerShare& share) {
    for (const InsertedShard& inserted : sharded.shards) {
      if (!inserted.reader) {
        continue;
      }
      plan_.output = inserted.shard->inputs().front();
      Run names(plan_, environment_, {.stop = request_.stop});
      Element name;
      std::int64_t count = 0;
      for (; count < mostListedFiles && names.next(name); ++count) {
        if (count % request_.workers == inserted.shard->integer("index")) {
          const auto text = std::ranges::find_if(
              name.components, [](const Tensor& part) { return part.dtype() == DType::String && part.size() == 1; });
          share.files.push_back(text != name.components.end()
                                    ? std::string(text->text())
                                    : fmt::format("input {} of {}", count, inserted.reader->identity().name));
        }
      }
      if (count < request_.workers && inserted.shard->integer("index") == 0) {
        report_.warnings.push_back(
            {.kind = "too_few_files",
             .text = fmt::format(
                 R"("{}" has {} file{} for {} workers: in TensorFlow those with a file fail and the others get nothing; write more files, or set the DATA policy)",
                 inserted.reader->identity().name, count, count == 1 ? "" : "s", request_.workers)});
      }
    }
  }

  SeenExamples read(const DatasetPtr& dataset, WorkerShare& share) {
    SeenExamples seen;
    plan_.output = dataset;
    const bool isBatch = givesBatches(*dataset);
    try {
      Run run(plan_, environment_, {.stop = request_.stop});
      for (Element element; run.next(element);) {
        if (std::max(share.examples, share.elements) >= request_.limit) {
          return seen;
        }
        seen.add(element, isBatch);
        ++share.elements;
        share.examples = std::ssize(seen.keys);
        if (std::chrono::steady_clock::now() > nextProgress_) {
          publish();
        }
      }
    } catch (const Error& error) {
      checkStop(request_.stop);
      share.error = error.describe();
    }
    share.isComplete = true;
    return seen;
  }

  void warnOfShares() {
    if (!std::ranges::all_of(report_.workers, &WorkerShare::isComplete)) {
      return;
    }
    const auto [fewest, most] = std::ranges::minmax_element(report_.workers, {}, &WorkerShare::elements);
    const auto starved = std::ranges::count(report_.workers, 0, &WorkerShare::elements);
    if (starved > 0) {
      report_.warnings.push_back(
          {.kind = "starved_worker",
           .text = fmt::format("no element reaches {} of the {} workers", starved, request_.workers)});
    } else if (fewest->elements != most->elements) {
      report_.warnings.push_back(
          {.kind = "uneven_workers",
           .text =
               fmt::format("worker {} has {} elements and worker {} has {}, so {}", fewest - report_.workers.begin(),
                           fewest->elements, most - report_.workers.begin(), most->elements,
                           report_.isOneEpoch && report_.applied == proto::DistributeOptions::FILE
                               ? "the smaller share is repeated more often"
                               : "one runs out of data before the other")});
    }
  }

  void compare(std::vector<std::uint64_t> seen, const DatasetPtr& whole) {
    const auto fails = [](const WorkerShare& share) { return !share.error.empty(); };
    if (std::ranges::any_of(report_.workers, fails)) {
      report_.coverageProblem = "a worker fails";
      return;
    }
    WorkerShare alone;
    const auto readAlone = [&] {
      alone = {};
      std::vector<std::uint64_t> keys = read(whole, alone).keys;
      std::ranges::sort(keys);
      return keys;
    };
    const std::vector<std::uint64_t> expected = isOverLimit_ ? std::vector<std::uint64_t>() : readAlone();
    if (!alone.isComplete || fails(alone)) {
      report_.coverageProblem = fails(alone)
                                    ? "the unsharded pipeline fails with " + alone.error
                                    : fmt::format("a pass is longer than the limit of {} examples", request_.limit);
      return;
    }
    std::ranges::sort(seen);
    if (seen != expected && readAlone() != expected) {
      report_.coverageProblem = "even unsharded, two passes do not give elements that can be matched";
      return;
    }
    std::vector<std::uint64_t> common;
    std::ranges::set_intersection(seen, expected, std::back_inserter(common));
    report_.coverage = {std::ssize(expected), std::ssize(expected) - std::ssize(common),
                        std::ssize(seen) - std::ssize(common)};
  }

  void publish() {
    nextProgress_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    if (onProgress_) {
      onProgress_(report_);
    }
  }

  Plan plan_;
  Environment& environment_;
  const WorkersRequest& request_;
  const std::function<void(const WorkersReport&)>& onProgress_;
  WorkersReport report_;
  int repeatsDropped_ = 0;
  bool isOverLimit_ = false;
  std::chrono::steady_clock::time_point nextProgress_;
};

} // namespace

std::optional<double> WorkersReport::imbalance() const {
  std::int64_t total = 0;
  std::int64_t most = 0;
  for (const WorkerShare& share : workers) {
    if (!share.isComplete) {
      return std::nullopt;
    }
    total += share.examples;
    most = std::max(most, share.examples);
  }
  return total == 0 ? std::nullopt
                    : std::optional(static_cast<double>(most * std::ssize(workers)) / static_cast<double>(total));
}

std::string WorkersReport::describePlaces() const {
  std::vector<std::string> parts;
  for (const ShardPlace& place : places) {
    parts.push_back(fmt::format(R"({} "{}")", place.isByFile ? "the files of" : "the elements after", place.stageName));
  }
  return fmt::format(
      "{} shards {}{}.", proto::DistributeOptions::AutoShardPolicy_Name(policy),
      parts.empty() ? "nothing" : joined(parts, " and "),
      blockerName.empty()
          ? ""
          : fmt::format(R"(, as the search for a reader stops at "{}"; each worker does all the work up to there)",
                        blockerName));
}

std::string WorkersReport::describeCoverage() const {
  if (!coverage) {
    return fmt::format("Whether the workers see every example once is not known: {}.", coverageProblem);
  }
  const char* span = isOneEpoch ? " of one epoch" : "";
  return coverage->isExact()
             ? fmt::format("Together the workers see each of the {} examples{} once.", coverage->expected, span)
             : fmt::format("The workers miss {} of the {} examples{}, and read {} extra.", coverage->missing,
                           coverage->expected, span, coverage->extra);
}

WorkersReport analyseWorkers(const Plan& plan, Environment& environment, const WorkersRequest& request,
                             const std::function<void(const WorkersReport&)>& onProgress) {
  if (request.workers < 1 || request.workers > mostWorkers) {
    invalid("the number of workers must be from 1 to {}, not {}", mostWorkers, request.workers);
  }
  return WorkersAnalysis(plan, environment, request, onProgress).run();
}

} // namespace millrace
