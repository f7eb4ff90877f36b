#include "engine/runtime/spec_check.h"

#include "engine/runtime/dataset.h"

namespace millrace {

namespace {

bool isIndexVector(const Tensor& tensor) { return tensor.dtype() == DType::Int64 && tensor.rank() == 1; }

bool isSparseOf(const LeafSpec& leaf, const std::vector<Tensor>& parts) {
  return parts.size() == 3 && parts[1].dtype() == leaf.dtype && parts[1].rank() == 1 && isIndexVector(parts[2]) &&
         parts[2].size() <= limits::rank && leaf.shape.isCompatibleWith(Shape(parts[2].values<std::int64_t>())) &&
         parts[0].dtype() == DType::Int64 && parts[0].shape() == Shape{parts[1].size(), parts[2].size()};
}

bool isRaggedOf(const LeafSpec& leaf, const std::vector<Tensor>& parts) {
  if (std::ssize(parts) != leaf.raggedRank + 1 || parts[0].dtype() != leaf.dtype || parts[0].rank() == 0 ||
      !leaf.shape.slice(leaf.raggedRank + 1).isCompatibleWith(parts[0].shape().slice(1))) {
    return false;
  }
  std::int64_t rows = parts[0].dim(0);
  for (int level = leaf.raggedRank; level > 0; --level) {
    if (!isIndexVector(parts[level])) {
      return false;
    }
    const auto splits = parts[level].values<std::int64_t>();
    if (splits.empty() || splits.front() != 0 || splits.back() != rows || !std::ranges::is_sorted(splits)) {
      return false;
    }
    rows = std::ssize(splits) - 1;
  }
  return leaf.shape.slice(0, 1).isCompatibleWith({rows});
}

bool isLeafOf(const LeafSpec& leaf, const Tensor& tensor) {
  if (leaf.isPlainTensor()) {
    return tensor.dtype() == leaf.dtype && leaf.shape.isCompatibleWith(tensor.shape());
  }
  const Variant* held = tensor.dtype() == DType::Variant ? tensor.owner().variant().get() : nullptr;
  if (leaf.kind == LeafSpec::Kind::Dataset) {
    const auto* dataset = dynamic_cast<const Dataset*>(held);
    return dataset != nullptr && specsAgree(*leaf.element, dataset->spec());
  }
  const auto* composite = dynamic_cast<const Composite*>(held);
  return composite != nullptr &&
         (leaf.kind == LeafSpec::Kind::Sparse ? isSparseOf : isRaggedOf)(leaf, composite->parts);
}

} // namespace

bool isElementOf(const ElementSpec& spec, std::span<const Tensor> components) {
  return std::ranges::equal(spec.leaves, components, isLeafOf);
}

bool areElementsOf(const ElementSpec& spec, std::span<const Tensor> components) {
  const std::size_t width = spec.leaves.size();
  for (; width > 0 && components.size() >= width; components = components.subspan(width)) {
    if (!isElementOf(spec, components.first(width))) {
      return false;
    }
  }
  return components.empty();
}

bool specsAgree(const ElementSpec& a, const ElementSpec& b) {
  return std::ranges::equal(a.leaves, b.leaves, [](const LeafSpec& first, const LeafSpec& second) {
    return first.kind == second.kind && first.dtype == second.dtype && first.raggedRank == second.raggedRank &&
           first.shape.isCompatibleWith(second.shape) &&
           (!first.element || specsAgree(*first.element, *second.element));
  });
}

} // namespace millrace
