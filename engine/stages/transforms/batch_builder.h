#pragma once

#include "engine/stages/marks.h"
#include "engine/stages/stage_call.h"
#include "engine/stages/transforms/number_runs.h"

namespace millrace {

/// Joins elements into one. Dense rows are copied as they come, so their memory is free for the next element.
class BatchBuilder {
public:
  /// For a leaf that is not simply stacked: joins all its rows at the end.
  using Join = std::function<Tensor(std::size_t leaf, const std::vector<Tensor>& rows, const WorkSplitter& splitter)>;
  /// With a splitter, a column of this size or more is copied at the end, by several threads.
  static constexpr std::int64_t parallelCopyBytes = 1 << 20;

  /// Without `join`, dense leaves are stacked and the others joined as `batched` describes them.
  explicit BatchBuilder(const ElementSpec& batched, Join join = nullptr, WorkSplitter splitter = nullptr);

  void start(std::int64_t expectedRows);
  /// A row that does not fit is reported by `finish`, since TensorFlow reads the whole batch first.
  void add(std::span<Tensor> components, const Origin& origin);
  /// After a first row that was a single number, takes as many more as come readily, and gives their count.
  std::int64_t addRuns(NumberRuns& numbers);
  std::int64_t rows() const { return rows_; }
  void finish(Element& out);

private:
  struct Column {
    bool isStacked = false;
    bool isCopiedLate = false;
    Tensor stack;
    Shape rowShape;
    std::vector<Tensor> pending;
  };

  void stackRow(std::size_t leaf, const Tensor& row, const Origin& origin);

  Tensor finishStack(Column& column) const;

  const ElementSpec& spec_;
  WorkSplitter splitter_;
  Join join_;
  std::vector<Column> columns_;
  std::vector<Origin> origins_;
  std::int64_t expectedRows_ = 0;
  std::int64_t rows_ = 0;
  std::optional<Error> mismatch_;
};

/// Reads `batch_size` elements at a time, obeying `drop_remainder`.
class BatchIterator : public UnaryIterator {
public:
  explicit BatchIterator(const IteratorContext& context, BatchBuilder::Join join = nullptr)
      : UnaryIterator(context),
        builder_(dataset().spec(), std::move(join),
                 context.run->splitter(dataset().flag(marks::parallelCopy) ? context.run->settings().workerThreads : 1,
                                       meter().counters())) {}

protected:
  virtual void addRow(Element& row) { builder_.add(row.components, row.origin); }
  virtual void startBatch() { builder_.start(batchSize_); }
  virtual void finishBatch(Element& out) { builder_.finish(out); }

private:
  bool produce(Element& out) final;

  const std::int64_t batchSize_ = dataset().integer("batch_size");
  const bool dropsRemainder_ = dataset().flag("drop_remainder");
  /// TensorFlow's fused map-and-batch loses the whole batch to an error, where a plain batch starts anew after it.
  const bool isFused_ = dataset().flag(marks::fused);
  BatchBuilder builder_;
  Element row_;
  bool yieldedAny_ = false;
  NumberRuns* numbers_ = NumberRuns::of(input());
};

/// The first dimension of a batch, where it is known.
std::int64_t staticBatchSize(const StageCall& call);
std::int64_t batchCardinality(const Dataset& dataset);

} // namespace millrace
