#pragma once

#include "engine/runtime/run_context.h"
#include "engine/runtime/state_archive.h"

namespace millrace {

/// Where an iterator stands in a run.
struct IteratorContext {
  RunContext* run = nullptr;
  DatasetPtr dataset;
  std::stop_token stop;
  /// The meter of the stage that pulls from it on the same thread; null on a driver thread or at the root.
  Meter* caller = nullptr;
  const Counters* parent = nullptr;
  /// Follows from the iterator's place and pass alone, so seeded runs repeat at any thread count.
  std::uint64_t key = 0;
  /// The stage's own. The iterator sets it.
  Counters* counters = nullptr;
};

using IteratorPtr = std::unique_ptr<Iterator>;

/// One pass over a dataset, for one consumer. The base does all accounting, so stages hold no timing code.
///
/// An error belongs to one element: the next call goes on after it. Cancelled is not such an error, and not the end
/// of the data: after it the iterator can only be destroyed. Destruction stops and waits for all background work.
class Iterator {
public:
  explicit Iterator(const IteratorContext& context);
  Iterator(const Iterator&) = delete;
  Iterator& operator=(const Iterator&) = delete;
  virtual ~Iterator() = default;

  /// False at the end, and on every call after it. `out` may hold anything, and its storage is reused.
  bool next(Element& out);
  /// Saves between calls of `next`, or restores into a new iterator over the same dataset.
  void transfer(StateArchive& archive);

  const Dataset& dataset() const { return *context_.dataset; }
  const IteratorContext& context() const { return context_; }
  Meter& meter() const { return *meter_; }
  Environment& environment() const { return context_.run->environment(); }

  /// The context for the next iterator that this one opens.
  IteratorContext childContext(DatasetPtr dataset);
  /// The same for the only one that it ever opens.
  IteratorContext soleInputContext(DatasetPtr dataset);
  IteratorPtr open(DatasetPtr dataset);
  IteratorPtr openInput(std::size_t index = 0) { return open(dataset().inputs()[index]); }
  /// For an iterator opened during the pass, which may be null.
  void transferOpened(StateArchive& archive, IteratorPtr& child);
  /// The same for one over an input, which is not saved with it.
  void transferInput(StateArchive& archive, IteratorPtr& child, std::size_t index = 0);

protected:
  virtual bool produce(Element& out) = 0;
  virtual void transferState(StateArchive& archive) = 0;

  template <class State> State& state() const { return static_cast<State&>(context_.run->stateOf(dataset())); }
  /// Reports under this stage's name.
  void warn(Diagnostic warning) const;

private:
  bool produceTimed(Element& out);

  IteratorContext context_;
  std::optional<Meter> ownMeter_;
  Meter* meter_;
  std::uint64_t childrenOpened_ = 0;
  /// Wraps round.
  std::uint8_t untimedCalls_ = 0;
  bool finished_ = false;
};

IteratorPtr makeIterator(const IteratorContext& context);
/// A stage that draws nothing hands its own key on, so that adding, fusing or dropping it changes no draw.
std::uint64_t soleInputKey(const IteratorContext& context);
/// Names the stage in an error that names none yet.
void blameStage(Error& error, const Dataset& stage);

template <class T> IteratorPtr iterateWith(const IteratorContext& context) { return std::make_unique<T>(context); }
template <class T> std::shared_ptr<DatasetState> stateWith() { return std::make_shared<T>(); }

/// The base of the many stages that read one input from start to end.
class UnaryIterator : public Iterator {
public:
  explicit UnaryIterator(const IteratorContext& context)
      : Iterator(context), input_(makeIterator(soleInputContext(dataset().inputs().front()))) {}

protected:
  Iterator& input() const { return *input_; }
  /// For the state besides the input.
  virtual void transferFields(StateArchive& /*archive*/) {}

private:
  void transferState(StateArchive& archive) final {
    input_->transfer(archive);
    transferFields(archive);
  }

  IteratorPtr input_;
};

/// For a stage that leaves the elements alone.
class ForwardingIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override { return input().next(out); }
};

/// Calls one of a stage's functions on elements. Use one per thread.
class FunctionCaller {
public:
  /// The context must outlive the caller.
  FunctionCaller(const IteratorContext& context, std::string_view argument);

  /// `index` numbers the element within the pass; random functions draw by it.
  void transform(Element& element, std::int64_t index);
  const Tensor& inspect(const Element& element, std::int64_t index);

private:
  bool timesLines(std::int64_t index) const;
  template <class Body> Origin evaluate(const Element& element, std::int64_t index, const Body& body);

  const IteratorContext& context_;
  Evaluator evaluator_;
  /// Null where the function has no use for any.
  std::shared_ptr<const KernelServices> services_;
  std::string timeStatistic_;
};

} // namespace millrace
