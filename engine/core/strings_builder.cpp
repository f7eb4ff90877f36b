#include "engine/core/strings_builder.h"

namespace millrace {

char* StringsBuilder::addUnset(std::size_t length) {
  textBytes_ += static_cast<std::int64_t>(length);
  if (length > room_.size() || room_.data() == nullptr) {
    requireTensorBytes(textBytes_);
    const Buffer& block =
        blocks_.emplace_back(Buffer::allocate(std::max(nextBlockBytes_, static_cast<std::int64_t>(length))));
    room_ = {block.data(), static_cast<std::size_t>(block.capacity())};
    nextBlockBytes_ = std::clamp<std::int64_t>(nextBlockBytes_ * 2, 256, 1 << 20);
  }
  char* start = room_.data();
  room_ = room_.subspan(length);
  items_.emplace_back(start, length);
  return start;
}

Tensor StringsBuilder::finish(const Shape& shape) const {
  Tensor tensor(DType::String, {size()});
  std::copy(items_.begin(), items_.end(), tensor.data<std::string_view>());
  for (const Buffer& block : blocks_) {
    tensor.keep(block);
  }
  return std::move(tensor).reshaped(shape);
}

} // namespace millrace
