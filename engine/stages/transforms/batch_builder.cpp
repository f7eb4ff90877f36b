#include "engine/stages/transforms/batch_builder.h"

#include "engine/core/vector_loops.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

/// A copy of a fixed size needs no call.
void storeScalar(Tensor& stack, std::int64_t at, const Tensor& scalar) {
  if (scalar.dtype() == DType::String) {
    stack.data<std::string_view>()[at] = *scalar.data<std::string_view>();
    stack.keep(scalar);
  } else if (scalar.dtype() == DType::Int64) {
    stack.data<std::int64_t>()[at] = *scalar.data<std::int64_t>();
  } else {
    stack.copyFrom(at, scalar, 0, 1);
  }
}

void storeRow(Tensor& stack, std::int64_t at, const Tensor& row) {
  constexpr std::int64_t largerThanCaches = 8 << 20;
  constexpr std::int64_t manyCacheLines = 4096;
  if (row.dtype() != DType::String && stack.rawSize() >= largerThanCaches && row.rawSize() >= manyCacheLines) {
    copyPastCaches(row.raw(), stack.raw() + at * row.rawSize(), row.rawSize());
  } else {
    stack.copyFrom(at * row.size(), row, 0, row.size());
  }
}

} // namespace

BatchBuilder::BatchBuilder(const ElementSpec& batched, Join join, WorkSplitter splitter)
    : spec_(batched), splitter_(std::move(splitter)), join_(std::move(join)), columns_(batched.leaves.size()) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].isStacked = !join_ && batched.leaves[i].isPlainTensor();
  }
}

void BatchBuilder::start(std::int64_t expectedRows) {
  expectedRows_ = expectedRows;
  rows_ = 0;
  mismatch_.reset();
  origins_.clear();
  for (Column& column : columns_) {
    column.pending.clear();
  }
}

void BatchBuilder::add(std::span<Tensor> components, const Origin& origin) {
  for (std::size_t i = 0; i < columns_.size() && !mismatch_; ++i) {
    if (columns_[i].isStacked) {
      stackRow(i, components[i], origin);
    } else {
      columns_[i].pending.push_back(std::move(components[i]));
    }
  }
  if (origin.file != nullptr) {
    origins_.resize(rows_);
    origins_.push_back(origin);
  }
  ++rows_;
}

std::int64_t BatchBuilder::addRuns(NumberRuns& numbers) {
  // A run is timed in each stage, which a few elements do not repay.
  constexpr std::int64_t shortestRun = 16;
  Column& column = columns_.front();
  const std::int64_t before = rows_;
  std::array<std::uint64_t, NumberRuns::longest> words;
  while (rows_ > 0 && column.isStacked && column.stack.size() - rows_ >= shortestRun) {
    const auto asked = std::min<std::int64_t>(column.stack.size() - rows_, words.size());
    const std::span run = numbers.nextRun(std::span(words).first(asked));
    const std::int64_t bytes = itemSize(column.stack.dtype());
    if (bytes == sizeof words[0]) {
      std::ranges::copy(std::as_bytes(run), reinterpret_cast<std::byte*>(column.stack.raw()) + rows_ * bytes);
    } else {
      for (std::int64_t row = rows_; const std::uint64_t& word : run) {
        std::memcpy(column.stack.raw() + row++ * bytes, &word, bytes);
      }
    }
    rows_ += std::ssize(run);
    if (run.empty()) {
      break;
    }
  }
  return rows_ - before;
}

void BatchBuilder::stackRow(std::size_t leaf, const Tensor& row, const Origin& origin) {
  Column& column = columns_[leaf];
  if (rows_ > 0 && row.rank() == 0 && column.rowShape.isScalar() && rows_ < column.stack.size()) {
    storeScalar(column.stack, rows_, row);
    return;
  }
  if (rows_ == 0) {
    // A huge batch size is a common way to say "everything", so it must not decide the allocation.
    constexpr std::int64_t firstBytes = 64 << 20;
    column.rowShape = row.shape();
    // Keeping a small row costs more than copying it.
    constexpr std::int64_t leastRowBytes = 4096;
    column.isCopiedLate = splitter_ && row.dtype() != DType::String && row.rawSize() >= leastRowBytes &&
                          expectedRows_ >= parallelCopyBytes / row.rawSize();
    if (!column.isCopiedLate) {
      column.stack = Tensor(
          row.dtype(),
          row.shape().withInserted(0, std::clamp<std::int64_t>(firstBytes / (row.rawSize() + 1), 1, expectedRows_)));
    }
  } else if (row.shape() != column.rowShape) {
    const std::string path = spec_.leafPaths()[leaf];
    mismatch_.emplace(ErrorCode::InvalidArgument,
                      fmt::format("cannot batch different shapes: element {} of the batch has {}{}, but the first has "
                                  "{}; resize them, or use padded_batch or ragged_batch",
                                  rows_, row.shape(), path.empty() ? "" : " in part " + path, column.rowShape));
    mismatch_->origin = origin;
    return;
  } else if (!column.isCopiedLate && rows_ == column.stack.shape()[0]) {
    Tensor grown(row.dtype(), row.shape().withInserted(0, std::min(2 * rows_, expectedRows_)));
    grown.copyFrom(0, column.stack, 0, column.stack.size());
    column.stack = std::move(grown);
  }
  if (column.isCopiedLate) {
    column.pending.push_back(row);
  } else {
    storeRow(column.stack, rows_, row);
  }
}

Tensor BatchBuilder::finishStack(Column& column) const {
  if (!column.isCopiedLate) {
    return std::exchange(column.stack, {}).rows(0, rows_);
  }
  const std::int64_t rowBytes = column.pending.front().rawSize();
  Tensor stack(column.pending.front().dtype(), column.rowShape.withInserted(0, rows_));
  splitWork(&splitter_, rows_, stack.rawSize(), [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) {
      std::copy_n(column.pending[row].raw(), rowBytes, stack.raw() + row * rowBytes);
    }
  });
  return stack;
}

void BatchBuilder::finish(Element& out) {
  if (mismatch_) {
    throw Error(*mismatch_);
  }
  out.origin = origins_.empty() ? Origin() : origins_.front();
  out.rowOrigins = origins_.empty() ? nullptr : std::make_shared<const std::vector<Origin>>(origins_);
  out.components.resize(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    try {
      out.components[i] = column.isStacked ? finishStack(column)
                          : join_          ? join_(i, column.pending, splitter_)
                                           : joinCompositeRows(spec_.leaves[i], column.pending);
    } catch (Error& error) {
      error.origin = out.originOfRow(error.row.value_or(0));
      throw;
    }
    column.pending.clear();
  }
}

bool BatchIterator::produce(Element& out) {
  startBatch();
  std::exception_ptr failure;
  std::int64_t count = 0;
  for (; count < batchSize_; ++count) {
    try {
      if (!input().next(row_)) {
        break;
      }
      addRow(row_);
      count += numbers_ != nullptr ? builder_.addRuns(*numbers_) : 0;
    } catch (const Error& error) {
      if (!isFused_ || error.code == ErrorCode::Cancelled) {
        throw;
      }
      failure = failure ? failure : std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  if (count == 0 || (dropsRemainder_ && count < batchSize_)) {
    if (count > 0 && !yieldedAny_ && dataset().site().isTopLevel) {
      warn({.kind = "batch_never_filled",
            .text = fmt::format("{} elements never fill a batch of {}, and drop_remainder drops them all", count,
                                batchSize_)});
    }
    return false;
  }
  yieldedAny_ = true;
  finishBatch(out);
  return true;
}

std::int64_t staticBatchSize(const StageCall& call) {
  return call.known("drop_remainder") > 0 ? std::max(call.known("batch_size"), unknownDim) : unknownDim;
}

std::int64_t batchCardinality(const Dataset& dataset) {
  const std::int64_t count = inputCardinality(dataset);
  const std::int64_t size = dataset.integer("batch_size");
  return count < 0 ? count : count / size + (count % size != 0 && !dataset.flag("drop_remainder") ? 1 : 0);
}

} // namespace millrace
