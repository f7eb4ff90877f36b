#include "engine/runtime/iterator.h"

#include "engine/core/draw_key.h"
#include "engine/function/scalar_program.h"
#include "engine/io/input_stream.h"

namespace millrace {

namespace {

/// Times each node of one call, and adds it to its line.
class LineTimer final : public NodeObserver {
public:
  LineTimer(const Clock& clock, Counters& counters) : clock_(clock), counters_(counters), last_(clock.wall()) {}
  LineTimer(const LineTimer&) = delete;
  LineTimer& operator=(const LineTimer&) = delete;
  ~LineTimer() override {
    std::int64_t total = 0;
    const std::lock_guard lock(counters_.detailMutex);
    for (const auto& [position, time] : times_) {
      total += time;
      if (position.file != nullptr) {
        counters_.lineTimes[{position.file, position.line}] += time;
      }
    }
    counters_.functionCost.store(total, std::memory_order_relaxed);
  }

private:
  void afterNode(const Node& node) override {
    const std::int64_t now = clock_.wall();
    times_.emplace_back(node.position, std::max<std::int64_t>(now - std::exchange(last_, now) - clock_.readingCost, 0));
  }

  const Clock& clock_;
  Counters& counters_;
  std::int64_t last_;
  std::vector<std::pair<SourcePosition, std::int64_t>> times_;
};

void noteOrigin(Error& error, const Element& element, const Evaluation& evaluation) {
  if (error.origin.file == nullptr) {
    error.origin = error.row && evaluation.origin.file == element.origin.file ? element.originOfRow(*error.row)
                                                                              : evaluation.origin;
  }
}

} // namespace

Iterator::Iterator(const IteratorContext& context) : context_(context), meter_(context.caller) {
  const auto& identity = dataset().site().identity;
  // The parts of one stage on one thread count as one.
  if (meter_ == nullptr || meter_->counters().identity != identity) {
    Counters& counters = context.run->counters().nodeFor(identity, context.parent, context.caller == nullptr);
    meter_ = &ownMeter_.emplace(counters, context.caller, *context.run->settings().clock,
                                mixKeys(context.key, counters.index));
    if (!context.run->settings().timesCalls) {
      meter_->omitTiming();
    }
  }
  context_.counters = &meter_->counters();
}

bool Iterator::next(Element& out) {
  if (finished_) {
    return false;
  }
  checkStop(context_.stop);
  try {
    if (ownMeter_ && !ownMeter_->skipsNextCall()) {
      finished_ = !produceTimed(out);
    } else {
      if (++untimedCalls_ == 0) {
        CpuGate::yieldIfDue();
      }
      finished_ = !produce(out);
      if (ownMeter_ && !finished_) {
        ownMeter_->countElement();
      }
    }
  } catch (Error& error) {
    blameStage(error, dataset());
    throw;
  }
  if (finished_ && ownMeter_) {
    ownMeter_->publishCount();
  }
  return !finished_;
}

bool Iterator::produceTimed(Element& out) {
  Meter::TimedCall call(*meter_);
  CpuGate::yieldIfDue();
  if (!produce(out)) {
    return false;
  }
  meter_->countElement();
  call.result = &out;
  return true;
}

void Iterator::transfer(StateArchive& archive) {
  archive(context_.key, finished_);
  const std::uint64_t opened = archive.exchange(childrenOpened_);
  transferState(archive);
  childrenOpened_ = opened;
}

IteratorContext Iterator::childContext(DatasetPtr dataset) {
  const Count count = context_.dataset->descriptor().flow.count;
  ++childrenOpened_;
  const bool isSamePass = count == Count::Pairs || (childrenOpened_ == 1 && count != Count::Repeats);
  return {context_.run,        std::move(dataset),
          context_.stop,       meter_,
          &meter_->counters(), (isSamePass ? keyOfOtherPlace : keyOfOtherPass)(context_.key, childrenOpened_)};
}

IteratorContext Iterator::soleInputContext(DatasetPtr dataset) {
  IteratorContext context = childContext(std::move(dataset));
  context.key = soleInputKey(context_);
  return context;
}

IteratorPtr Iterator::open(DatasetPtr dataset) { return makeIterator(childContext(std::move(dataset))); }

void Iterator::transferOpened(StateArchive& archive, IteratorPtr& child) {
  if (!archive.exchange(child != nullptr)) {
    child = nullptr;
    return;
  }
  const NestingGuard guard;
  const DatasetPtr opened = archive.exchangeFitting(child ? child->context_.dataset : nullptr, dataset().spec());
  if (archive.isRestoring()) {
    child = open(opened);
  }
  child->transfer(archive);
}

void Iterator::transferInput(StateArchive& archive, IteratorPtr& child, std::size_t index) {
  if (!archive.exchange(child != nullptr)) {
    child = nullptr;
    return;
  }
  if (archive.isRestoring()) {
    child = openInput(index);
  }
  child->transfer(archive);
}

void Iterator::warn(Diagnostic warning) const { environment().warn(about(dataset(), std::move(warning))); }

IteratorPtr makeIterator(const IteratorContext& context) { return context.dataset->descriptor().iterate(context); }

std::uint64_t soleInputKey(const IteratorContext& context) {
  const auto& arguments = context.dataset->arguments();
  const bool usesKey = std::any_of(arguments.begin(), arguments.end(), [](const StageArgument& argument) {
    const Function* function = argument.function.get();
    return function != nullptr && (!function->statefulOps.empty() || (!function->resultSpec.leaves.empty() &&
                                                                      function->resultSpec.leaves.front().element));
  });
  return usesKey ? keyOfOtherPlace(context.key, 0) : context.key;
}

void blameStage(Error& error, const Dataset& stage) {
  if (error.stageId.empty()) {
    error.stageId = stage.identity().id;
    error.stageName = stage.identity().name;
    error.locate(stage.site().position);
  }
}

FunctionCaller::FunctionCaller(const IteratorContext& context, std::string_view argument)
    : context_(context), evaluator_(context.dataset->function(argument), context.dataset->tensors(argument)) {
  StatsAggregator* statistics = context.run->statistics();
  if (statistics == nullptr && context.dataset->function(argument).isTrivial) {
    return;
  }
  KernelServices services{context.run->splitter(context.run->settings().intraOpThreads, *context.counters)};
  if (statistics != nullptr) {
    const std::string& stage = context.dataset->identity().name;
    timeStatistic_ = fmt::format("{}::{}::execution_time", stage, argument);
    services.noteExample = [statistics, &stage](std::int64_t features, std::int64_t values) {
      statistics->addToHistogram(stage + "::features_count", static_cast<double>(features));
      statistics->addToHistogram(stage + "::feature_values_count", static_cast<double>(values));
      statistics->addToCounter("examples_count", 1);
      statistics->addToCounter("features_count", features);
      statistics->addToCounter("feature_values_count", values);
    };
  }
  services.readFile = [&context](std::string_view path) {
    Tensor contents;
    timeFileRead(*context.run->settings().clock, *context.counters, [&] {
      contents = readWholeFile(context.run->environment(), path);
      context.run->noteRead(*context.counters, std::ssize(contents.text()), true, context.stop);
    });
    return contents;
  };
  services_ = std::make_shared<KernelServices>(std::move(services));
}

bool FunctionCaller::timesLines(std::int64_t index) const {
  constexpr std::int64_t costlyCall = 200'000;
  return (isSampledCall(index) || context_.counters->functionCost.load(std::memory_order_relaxed) >= costlyCall) &&
         context_.run->settings().timesCalls;
}

template <class Body> Origin FunctionCaller::evaluate(const Element& element, std::int64_t index, const Body& body) {
  RunContext& run = *context_.run;
  Evaluation evaluation{&run.environment(), &context_.stop,
                        element.origin,     context_.key + static_cast<std::uint64_t>(index),
                        run.seed(),         services_.get()};
  const std::int64_t start = timeStatistic_.empty() ? 0 : run.settings().clock->wall();
  std::optional<LineTimer> lineTimer;
  if (timesLines(index)) {
    evaluation.observer = &lineTimer.emplace(*run.settings().clock, *context_.counters);
  }
  try {
    body(evaluation);
  } catch (Error& error) {
    noteOrigin(error, element, evaluation);
    throw;
  }
  if (!timeStatistic_.empty()) {
    run.statistics()->addToHistogram(timeStatistic_, static_cast<double>(run.settings().clock->wall() - start) / 1e3);
  }
  return evaluation.origin;
}

void FunctionCaller::transform(Element& element, std::int64_t index) {
  element.origin =
      evaluate(element, index, [&](Evaluation& evaluation) { evaluator_.transform(element.components, evaluation); });
}

const Tensor& FunctionCaller::inspect(const Element& element, std::int64_t index) {
  const Tensor* result = nullptr;
  evaluate(element, index,
           [&](Evaluation& evaluation) { result = &evaluator_.inspect(element.components, evaluation); });
  return *result;
}

} // namespace millrace
