#pragma once

#include "engine/kernels/support.h"

namespace millrace {

/// Which axes a reduction removes.
class Reduction {
public:
  /// From the call's `axis`, where None means all, and `keepdims`.
  explicit Reduction(Call& call);
  Reduction(std::optional<std::vector<std::int64_t>> axes, bool keepsDims)
      : axes_(std::move(axes)), keepsDims_(keepsDims) {}

  Shape resultShape(const Shape& input) const;
  /// The same values as [outer, reduced, inner].
  Tensor arranged(const Tensor& input) const;
  /// Applies `reduce`, which takes such a tensor and gives its outer × inner results, to a dense or ragged tensor.
  Value apply(const Value& input, DType result, const std::function<Tensor(const Tensor&)>& reduce) const;

private:
  std::vector<std::int64_t> axesFor(const Shape& input) const;

  std::optional<std::vector<std::int64_t>> axes_;
  bool keepsDims_;
};

} // namespace millrace
