#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace millrace {

/// Refuses `count` items of `itemBytes` each if they are past the limit of a tensor. Call it before sizing a container
/// by a number that came from a file or an argument.
void requireTensorBytes(std::int64_t count, std::int64_t itemBytes = 1);

/// A value that travels as one scalar tensor.
class Variant {
public:
  virtual ~Variant() = default;
  virtual std::int64_t byteSize() const { return 0; }
};

/// A counted reference to a block of memory. Large blocks are recycled, since page faults would dominate otherwise.
class Buffer {
public:
  Buffer() = default;
  static Buffer allocate(std::int64_t bytes);
  static Buffer holding(std::shared_ptr<const Variant> variant);

  Buffer(const Buffer& other) : block_(other.block_) {
    if (block_ != nullptr) {
      block_->references.fetch_add(1, std::memory_order_relaxed);
    }
  }
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Buffer& operator=(const Buffer& other) {
    if (block_ != other.block_) {
      Buffer copy(other);
      std::swap(block_, copy.block_);
    }
    return *this;
  }
  Buffer& operator=(Buffer&& other) noexcept {
    const Buffer previous(std::exchange(block_, std::exchange(other.block_, nullptr)));
    return *this;
  }
  ~Buffer() {
    if (block_ != nullptr && block_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      release(block_);
    }
  }

  explicit operator bool() const { return block_ != nullptr; }
  bool operator==(const Buffer& other) const = default;
  char* data() const { return reinterpret_cast<char*>(block_ + 1); }
  std::int64_t capacity() const { return block_->capacity; }
  bool isUnique() const { return block_->references.load(std::memory_order_acquire) == 1; }
  const std::shared_ptr<const Variant>& variant() const { return block_->variant; }
  /// Keeps `other` alive for as long as this block, whose string views point into it.
  void keep(const Buffer& other);

private:
  struct alignas(16) Block {
    std::atomic<std::int64_t> references{1};
    std::int64_t capacity = 0;
    std::vector<Buffer> kept;
    std::shared_ptr<const Variant> variant;
  };

  explicit Buffer(Block* block) : block_(block) {}
  static void release(Block* block) noexcept;

  Block* block_ = nullptr;
};

} // namespace millrace
