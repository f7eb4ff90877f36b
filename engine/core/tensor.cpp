#include "engine/core/tensor.h"

#include "engine/core/strings_builder.h"

namespace millrace {

namespace {

/// An empty tensor costs nothing itself, but loops and results follow its other dimensions.
void checkShapeWithoutValues(const Shape& shape) {
  if (!shape.hasRank() || std::any_of(shape.begin(), shape.end(), [](std::int64_t dim) { return dim < 0; })) {
    invalid("a tensor cannot have a negative dimension, but its shape would be {}", shape);
  }
  std::int64_t extent = 1;
  for (const std::int64_t dim : shape) {
    extent = multiplyDims(extent, std::max<std::int64_t>(dim, 1));
  }
  if (extent > limits::tensorBytes / 8) {
    fail(ErrorCode::ResourceExhausted, "the other dimensions of an empty tensor of shape {} are past the limit of {}",
         shape, limits::tensorBytes / 8);
  }
}

} // namespace

Tensor::Tensor(DType dtype, const Shape& shape) : size_(shape.count()), dtype_(dtype), shape_(shape) {
  if (size_ <= 0) {
    checkShapeWithoutValues(shape);
  }
  if (dtype == DType::Variant && !shape.isScalar()) {
    unsupported("a tensor of sparse tensors, ragged tensors or datasets is not supported here");
  }
  if (const std::int64_t bytes = multiplyDims(size_, itemSize(dtype)); bytes > inlineBytes) {
    owner_ = Buffer::allocate(bytes);
    external_ = owner_.data();
  }
}

Tensor Tensor::zeros(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  if (dtype == DType::String) {
    std::fill_n(tensor.data<std::string_view>(), tensor.size_, "");
  } else {
    std::memset(tensor.raw(), 0, tensor.rawSize());
  }
  return tensor;
}

Tensor Tensor::filled(const Shape& shape, const Tensor& value) {
  value.requireOneValue();
  Tensor tensor(value.dtype_, shape);
  const std::int64_t bytes = tensor.rawSize();
  if (bytes > 0) {
    tensor.copyFrom(0, value, 0, 1);
  }
  for (std::int64_t done = value.rawSize(); done < bytes; done *= 2) {
    std::memcpy(tensor.raw() + done, tensor.raw(), std::min(done, bytes - done));
  }
  return tensor;
}

Tensor Tensor::string(std::string_view text) {
  const Buffer owner = Buffer::allocate(std::ssize(text));
  std::copy(text.begin(), text.end(), owner.data());
  Tensor tensor;
  tensor.setString({owner.data(), text.size()}, owner);
  return tensor;
}

Tensor Tensor::strings(const std::vector<std::string>& texts) {
  StringsBuilder builder;
  for (const std::string& text : texts) {
    builder.add(text);
  }
  return builder.finish();
}

Tensor Tensor::variant(std::shared_ptr<const Variant> value) {
  Tensor tensor;
  tensor.dtype_ = DType::Variant;
  tensor.owner_ = Buffer::holding(std::move(value));
  return tensor;
}

Tensor Tensor::view(DType dtype, const Shape& shape, const char* data, const Buffer& owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = shape;
  tensor.size_ = shape.count();
  if (tensor.rawSize() > inlineBytes) {
    tensor.external_ = const_cast<char*>(data);
    tensor.owner_ = owner;
  } else {
    std::copy_n(data, tensor.rawSize(), tensor.inline_.data());
    tensor.keep(dtype == DType::String ? owner : Buffer());
  }
  return tensor;
}

std::int64_t Tensor::byteSize() const {
  if (dtype_ == DType::Variant) {
    return owner_.variant()->byteSize();
  }
  if (dtype_ != DType::String) {
    return rawSize();
  }
  std::int64_t bytes = 0;
  for (const std::string_view text : texts()) {
    bytes += std::ssize(text);
  }
  return bytes;
}

std::int64_t Tensor::integerAt(std::int64_t index) const {
  return visitDType(RealTypes{}, dtype_, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::int64_t>(data<T>()[index]);
    } else {
      return truncatedInteger(static_cast<double>(data<T>()[index]));
    }
  });
}

double Tensor::numberAt(std::int64_t index) const {
  return visitDType(RealTypes{}, dtype_, [&]<class T>(T) { return static_cast<double>(data<T>()[index]); });
}

std::vector<std::int64_t> Tensor::integers() const {
  requireTensorBytes(size_, sizeof(std::int64_t));
  std::vector<std::int64_t> result(size_);
  for (std::int64_t i = 0; i < size_; ++i) {
    result[i] = integerAt(i);
  }
  return result;
}

void Tensor::requireOneValue() const {
  if (size_ != 1) {
    invalid("expected a single value, but got {}", describe());
  }
}
std::int64_t Tensor::integer() const {
  requireOneValue();
  return integerAt(0);
}
double Tensor::number() const {
  requireOneValue();
  return numberAt(0);
}

std::string_view Tensor::text() const {
  if (size_ != 1 || dtype_ != DType::String) {
    invalid("expected a single string, but got {}", describe());
  }
  return *data<std::string_view>();
}

void Tensor::keep(const Buffer& buffer) {
  if (!buffer || buffer == owner_) {
    return;
  }
  if (!owner_) {
    owner_ = buffer;
    return;
  }
  if (external_ == nullptr) {
    // An inline string's owner is someone else's block, which must not change.
    Buffer holder = Buffer::allocate(0);
    holder.keep(owner_);
    owner_ = std::move(holder);
  }
  owner_.keep(buffer);
}

Tensor Tensor::reshaped(const Shape& shape) const& { return Tensor(*this).reshaped(shape); }

Tensor Tensor::reshaped(const Shape& shape) && {
  if (shape.count() != size_) {
    invalid("cannot reshape {} values (shape {}) to shape {}", size_, shape_, shape);
  }
  if (size_ == 0) {
    checkShapeWithoutValues(shape);
  }
  shape_ = shape;
  return std::move(*this);
}

Tensor Tensor::part(const Shape& shape, std::int64_t firstItem) const {
  return view(dtype_, shape, raw() + firstItem * itemSize(dtype_), owner_);
}

Tensor Tensor::row(std::int64_t index) const {
  const Shape shape = shape_.slice(1);
  return part(shape, index * shape.count());
}

Tensor Tensor::rows(std::int64_t first, std::int64_t last) const {
  return part(shape_.withDim(0, last - first), first * shape_.count(1, rank()));
}

void Tensor::copyFrom(std::int64_t at, const Tensor& source, std::int64_t from, std::int64_t count) {
  const std::int64_t item = itemSize(dtype_);
  std::memcpy(raw() + at * item, source.raw() + from * item, count * item);
  keep(source);
}

Tensor Tensor::compacted() const {
  if (dtype_ == DType::String) {
    StringsBuilder builder(size_, byteSize());
    for (const std::string_view text : texts()) {
      builder.add(text);
    }
    return builder.finish(shape_);
  }
  if (external_ == nullptr || owner_.capacity() < 2 * rawSize()) {
    return *this;
  }
  Tensor copy(dtype_, shape_);
  copy.copyFrom(0, *this, 0, size_);
  return copy;
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) {
    return false;
  }
  if (dtype_ == DType::Variant) {
    return owner_.variant() == other.owner_.variant();
  }
  if (dtype_ == DType::String) {
    return std::equal(texts().begin(), texts().end(), other.texts().begin());
  }
  return std::memcmp(raw(), other.raw(), rawSize()) == 0;
}

std::string Tensor::describe() const { return fmt::format("{} {}", dtype_, shape_); }

std::int64_t Composite::byteSize() const {
  std::int64_t bytes = 0;
  for (const Tensor& tensor : parts) {
    bytes += tensor.byteSize();
  }
  return bytes;
}

Tensor packComposite(std::vector<Tensor> parts) {
  return Tensor::variant(std::make_shared<Composite>(std::move(parts)));
}

} // namespace millrace
