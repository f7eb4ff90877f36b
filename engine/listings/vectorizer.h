#pragma once

#include "engine/function/listing.h"
#include "engine/runtime/dataset.h"

namespace millrace {

/// How the function's results are gathered now.
struct BatchTarget {
  enum class Kind : std::uint8_t { Stacked, Padded, Ragged };
  /// From a batch, padded_batch or ragged_batch stage; nothing for any other.
  static std::optional<BatchTarget> of(const Dataset& stage);

  Kind kind = Kind::Stacked;
  /// Known if every batch is full.
  std::int64_t rows = unknownDim;
  /// Random calls may move too, which gives each element other draws.
  bool movesDraws = false;
  /// The function's inputs have one shape, and its strings one length, although their spec does not say so.
  bool hasOneShape = false;
  bool hasOneLength = false;
  /// For Padded, by leaf.
  std::vector<Shape> paddedShapes;
  std::vector<Tensor> padding;
};

/// A function in two parts, with a plain batch between them. Together they give what it gave with the target after it.
struct Vectorized {
  /// Unset if the whole function moves.
  std::optional<Listing> perElement;
  Listing batched;
  /// Why a part stays, such as "tf.io.decode_jpeg works on one element at a time".
  std::string obstacle;
  /// Each call of the original that moves, and what it becomes. Its first operands stand for the call's own.
  std::vector<std::pair<TermPtr, TermPtr>> counterparts;
  /// Each result that is converted on its way out, and the code that does it.
  std::vector<std::pair<TermPtr, TermPtr>> conversions;
};

/// Fails with Unimplemented, and the reason, if no call can move. There must be a PipelineTrace.
Vectorized vectorize(const Listing& listing, const ElementSpec& input, const BatchTarget& target);

} // namespace millrace
