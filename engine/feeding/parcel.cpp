#include "engine/feeding/parcel.h"

#include <algorithm>

namespace millrace {

namespace {

/// Past this, copying elements together costs more than handing each over.
constexpr std::int64_t largestJoinedBytes = 1 << 20;

std::int64_t bytesOfParts(const std::vector<Tensor>& parts) {
  std::int64_t bytes = 0;
  for (const Tensor& part : parts) {
    bytes += part.byteSize();
  }
  return bytes;
}

void addAsNumbers(std::vector<Tensor>& arrays, Tensor tensor) {
  if (tensor.dtype() != DType::String) {
    arrays.push_back(std::move(tensor));
    return;
  }
  Tensor ends(DType::Int64, tensor.shape());
  std::int64_t end = 0;
  std::ranges::transform(tensor.texts(), ends.data<std::int64_t>(),
                         [&](std::string_view text) { return end += std::ssize(text); });
  char* to = arrays.emplace_back(DType::UInt8, Shape{end}).raw();
  for (const std::string_view text : tensor.texts()) {
    to = std::ranges::copy(text, to).out;
  }
  arrays.push_back(std::move(ends));
}

} // namespace

std::vector<Tensor> Parcel::partsOf(Element element) {
  std::vector<Tensor> parts;
  for (Tensor& leaf : element.components) {
    if (leaf.dtype() == DType::Variant) {
      std::ranges::copy(leaf.as<Composite>().parts, std::back_inserter(parts));
    } else {
      parts.push_back(std::move(leaf));
    }
  }
  return parts;
}

bool Parcel::accepts(const std::vector<Tensor>& parts) const {
  const auto fits = [this](const Tensor& first, const Tensor& next) {
    return packing_ == Packing::Stacked ? first.shape() == next.shape() : first.rank() == next.rank();
  };
  return elements_.empty() ||
         (std::ranges::equal(elements_.front(), parts, fits) && bytesOfParts(parts) < largestJoinedBytes);
}

void Parcel::add(std::vector<Tensor> parts) {
  bytes_ += bytesOfParts(parts);
  elements_.push_back(std::move(parts));
}

bool Parcel::isFull() const {
  constexpr std::int64_t mostElements = 4096;
  return count() >= (packing_ == Packing::Single ? 1 : mostElements) ||
         bytes_ >= (count() == 1 ? 1 : 4) * largestJoinedBytes;
}

std::vector<Tensor> Parcel::takeArrays() {
  std::vector<Tensor> arrays;
  for (std::size_t place = 0; !elements_.empty() && place < elements_.front().size(); ++place) {
    const Tensor& first = elements_.front()[place];
    if (packing_ == Packing::Single) {
      const bool isShared = first.dtype() != DType::String && !first.isWritable();
      Tensor own = isShared ? Tensor(first.dtype(), first.shape()) : first;
      if (isShared) {
        own.copyFrom(0, first, 0, own.size());
      }
      addAsNumbers(arrays, std::move(own));
      continue;
    }
    Tensor shapes(DType::Int64, {count(), first.rank()});
    std::int64_t size = 0;
    for (auto* dims = shapes.data<std::int64_t>(); const std::vector<Tensor>& parts : elements_) {
      dims = std::copy(parts[place].shape().begin(), parts[place].shape().end(), dims);
      size += parts[place].size();
    }
    const Shape shape = packing_ == Packing::Stacked ? Shape{count()} + first.shape() : Shape{size};
    Tensor values = count() == 1 ? first.reshaped(shape) : Tensor(first.dtype(), shape);
    for (std::int64_t i = 0, at = 0; count() > 1 && i < count(); at += elements_[i++][place].size()) {
      values.copyFrom(at, elements_[i][place], 0, elements_[i][place].size());
    }
    addAsNumbers(arrays, std::move(values));
    if (packing_ == Packing::Joined) {
      arrays.push_back(std::move(shapes));
    }
  }
  elements_.clear();
  bytes_ = 0;
  return arrays;
}

} // namespace millrace
