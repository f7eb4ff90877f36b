#pragma once

#include "engine/core/buffer.h"
#include "engine/core/dtype.h"
#include "engine/core/shape.h"
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace millrace {

/// A dense, row-major array. Copies share memory, so write only to a tensor just made or `isWritable`.
/// Up to 16 bytes are held inline. Strings are views into buffers that the tensor keeps alive.
class Tensor {
public:
  Tensor() = default;
  /// The values are left unset.
  Tensor(DType dtype, const Shape& shape);
  static Tensor zeros(DType dtype, const Shape& shape);
  /// Every value is the scalar `value`.
  static Tensor filled(const Shape& shape, const Tensor& value);
  template <class T> static Tensor scalar(T value) {
    Tensor tensor;
    tensor.setScalar(value);
    return tensor;
  }
  template <class T> static Tensor vector(const std::vector<T>& values) {
    Tensor tensor(dtypeOf<T>(), {std::ssize(values)});
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }
  /// Copies the text.
  static Tensor string(std::string_view text);
  static Tensor strings(const std::vector<std::string>& texts);
  static Tensor variant(std::shared_ptr<const Variant> value);
  /// Numbers that lie in `owner` at `data`, which must be aligned for the type.
  static Tensor view(DType dtype, const Shape& shape, const char* data, const Buffer& owner);

  void setUnsetScalar(DType dtype) {
    becomeScalar(dtype);
    if (owner_) {
      owner_ = Buffer();
    }
  }
  template <class T> void setScalar(T value) {
    setUnsetScalar(dtypeOf<T>());
    std::memcpy(inline_.data(), &value, sizeof value);
  }
  void setString(std::string_view text, const Buffer& owner) {
    becomeScalar(DType::String);
    owner_ = owner;
    std::memcpy(inline_.data(), &text, inlineBytes);
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  std::int64_t dim(std::int64_t axis) const { return shape_.dim(axis); }
  std::int64_t size() const { return size_; }
  /// The bytes of the items themselves; for strings, of the views.
  std::int64_t rawSize() const { return size_ * itemSize(dtype_); }
  /// The bytes of content, as users count them.
  std::int64_t byteSize() const;

  const char* raw() const { return external_ != nullptr ? external_ : inline_.data(); }
  char* raw() { return external_ != nullptr ? external_ : inline_.data(); }
  template <class T> const T* data() const { return reinterpret_cast<const T*>(raw()); }
  template <class T> T* data() { return reinterpret_cast<T*>(raw()); }
  template <class T> std::span<const T> values() const { return {data<T>(), static_cast<std::size_t>(size_)}; }
  template <class T> std::span<T> mutableValues() { return {data<T>(), static_cast<std::size_t>(size_)}; }
  std::span<const std::string_view> texts() const { return values<std::string_view>(); }

  /// These convert from any real type.
  std::int64_t integerAt(std::int64_t index) const;
  double numberAt(std::int64_t index) const;
  std::vector<std::int64_t> integers() const;
  /// These fail unless the tensor has exactly one value.
  std::int64_t integer() const;
  double number() const;
  std::string_view text() const;
  template <class T> const T& as() const { return static_cast<const T&>(*owner_.variant()); }

  const Buffer& owner() const { return owner_; }
  bool isWritable() const { return dtype_ < DType::String && (external_ == nullptr || owner_.isUnique()); }
  /// Call after copying string views from `source`. Does nothing for other types.
  void keep(const Tensor& source) {
    if (dtype_ == DType::String) {
      keep(source.owner_);
    }
  }
  void keep(const Buffer& buffer);

  /// These share memory with this tensor.
  Tensor reshaped(const Shape& shape) const&;
  Tensor reshaped(const Shape& shape) &&;
  Tensor row(std::int64_t index) const;
  Tensor rows(std::int64_t first, std::int64_t last) const;
  /// Copies `count` items of `source`, which has the same type.
  void copyFrom(std::int64_t at, const Tensor& source, std::int64_t from, std::int64_t count);
  /// A copy that pins no memory but its own.
  Tensor compacted() const;

  /// Bit for bit. Variants are equal only to themselves.
  bool operator==(const Tensor& other) const;
  /// "int32 [2, 3]".
  std::string describe() const;

private:
  static constexpr std::int64_t inlineBytes = 16;

  void becomeScalar(DType dtype) {
    dtype_ = dtype;
    size_ = 1;
    external_ = nullptr;
    if (!shape_.isScalar()) {
      shape_ = Shape();
    }
  }
  Tensor part(const Shape& shape, std::int64_t firstItem) const;
  void requireOneValue() const;

  alignas(8) std::array<char, inlineBytes> inline_{};
  char* external_ = nullptr;
  Buffer owner_;
  std::int64_t size_ = 1;
  DType dtype_ = DType::Bool;
  Shape shape_;
};

/// A sparse tensor (indices, values, dense shape) or a ragged one (flat values, then row splits from the outermost).
struct Composite final : Variant {
  explicit Composite(std::vector<Tensor> tensors) : parts(std::move(tensors)) {}
  std::int64_t byteSize() const override;

  std::vector<Tensor> parts;
};

Tensor packComposite(std::vector<Tensor> parts);

} // namespace millrace
