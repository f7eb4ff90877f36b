#include "engine/runtime/iterator.h"

namespace millrace {

namespace {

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
    meter_ = &ownMeter_.emplace(counters, context.caller, *context.run->settings().clock, context.key);
  }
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
      finished_ = !produce(out);
      if (ownMeter_ && !finished_) {
        ownMeter_->countElement();
      }
    }
  } catch (Error& error) {
    if (error.stageId.empty()) {
      error.stageId = dataset().identity().id;
      error.stageName = dataset().identity().name;
      error.locate(dataset().site().position);
    }
    throw;
  }
  if (finished_ && ownMeter_) {
    ownMeter_->publishCount();
  }
  return !finished_;
}

bool Iterator::produceTimed(Element& out) {
  Meter::TimedCall call(*meter_);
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
  return {context_.run, std::move(dataset),  context_.stop,
          meter_,       &meter_->counters(), mixKeys(context_.key, ++childrenOpened_)};
}

IteratorPtr Iterator::open(DatasetPtr dataset) { return makeIterator(childContext(std::move(dataset))); }

void Iterator::transferOpened(StateArchive& archive, IteratorPtr& child) {
  if (!archive.exchange(child != nullptr)) {
    child = nullptr;
    return;
  }
  const DatasetPtr opened = archive.exchange(child ? child->context_.dataset : nullptr);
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

void Iterator::warn(std::string_view text) const {
  environment().warn(fmt::format("stage \"{}\": {}", dataset().identity().name, text));
}

IteratorPtr makeIterator(const IteratorContext& context) { return context.dataset->descriptor().iterate(context); }

FunctionCaller::FunctionCaller(const IteratorContext& context, std::string_view argument, const std::stop_token& stop)
    : context_(context), stop_(stop),
      evaluator_(*context.dataset->argument(argument).function, context.dataset->tensors(argument)) {}

Evaluation FunctionCaller::evaluationFor(const Element& element, std::int64_t index) const {
  return {&context_.run->environment(), &stop_, element.origin, context_.key + static_cast<std::uint64_t>(index),
          context_.run->seed()};
}

void FunctionCaller::transform(Element& element, std::int64_t index) {
  Evaluation evaluation = evaluationFor(element, index);
  try {
    evaluator_.transform(element.components, evaluation);
  } catch (Error& error) {
    noteOrigin(error, element, evaluation);
    throw;
  }
  element.origin = evaluation.origin;
}

const Tensor& FunctionCaller::inspect(const Element& element, std::int64_t index) {
  Evaluation evaluation = evaluationFor(element, index);
  try {
    return evaluator_.inspect(element.components, evaluation);
  } catch (Error& error) {
    noteOrigin(error, element, evaluation);
    throw;
  }
}

} // namespace millrace
