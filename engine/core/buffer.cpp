#include "engine/core/buffer.h"

#include "engine/core/error.h"
#include "engine/core/limits.h"
#include "engine/core/process_limits.h"
#include "engine/core/text.h"
#include <algorithm>
#include <bit>
#include <malloc.h>
#include <map>
#include <mutex>
#include <sys/mman.h>

namespace millrace {

namespace {

constexpr std::int64_t smallestRecycled = std::int64_t{32} << 10;
constexpr std::int64_t mostIdleBytes = std::int64_t{128} << 20;

/// TensorFlow copies an array that is aligned to less.
constexpr std::align_val_t largeAlignment{64};

class Recycler {
public:
  void* take(std::int64_t capacity) {
    const std::lock_guard lock(mutex_);
    const auto found = idle_.find(capacity);
    if (found == idle_.end() || found->second.empty()) {
      return nullptr;
    }
    void* memory = found->second.back();
    found->second.pop_back();
    idleBytes_ -= capacity;
    return memory;
  }

  bool give(void* memory, std::int64_t capacity) {
    if (capacity > mostIdleBytes / 2) {
      return false;
    }
    const std::lock_guard lock(mutex_);
    if (idleBytes_ + capacity > mostIdleBytes) {
      dropAll();
    }
    idle_[capacity].push_back(memory);
    idleBytes_ += capacity;
    return true;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    dropAll();
  }

private:
  // Sizes that an earlier pipeline left behind must not crowd out those in use now.
  void dropAll() {
    for (const auto& [capacity, blocks] : idle_) {
      for (void* memory : blocks) {
        ::operator delete(memory, largeAlignment);
      }
    }
    idle_.clear();
    idleBytes_ = 0;
  }

  std::mutex mutex_;
  std::map<std::int64_t, std::vector<void*>> idle_;
  std::int64_t idleBytes_ = 0;
};

Recycler& recycler() {
  static auto& instance = *new Recycler;
  return instance;
}

/// Eight sizes per doubling, so that images of similar size share blocks.
std::int64_t sizeClass(std::int64_t bytes) {
  const auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8);
  return (bytes + step - 1) / step * step;
}

/// Refuses a block that would leave too little for the small allocations that cannot fail cleanly.
void requireRoomFor(std::int64_t bytes) {
  constexpr std::int64_t bytesPerLook = std::int64_t{16} << 20;
  constexpr double fullest = 0.94;
  static std::atomic<std::int64_t> sinceLook = 0;
  if (sinceLook.fetch_add(bytes, std::memory_order_relaxed) + bytes < bytesPerLook) {
    return;
  }
  const auto limit = static_cast<double>(memoryLimit());
  if (MemoryUse::now().share + static_cast<double>(bytes) / limit > fullest) {
    fail(ErrorCode::ResourceExhausted, "there is no room for {} more in the {} of memory that Millrace may use",
         formatBytes(static_cast<double>(bytes)), formatBytes(limit));
  }
  sinceLook = 0;
}

/// Huge pages spare a large batch thousands of page faults.
void* freshMemory(std::size_t bytes) {
  constexpr std::size_t hugePage = std::size_t{2} << 20;
  void* const memory = ::operator new(bytes, largeAlignment);
  if (void* aligned = memory; bytes >= 2 * hugePage && std::align(hugePage, hugePage, aligned, bytes) != nullptr) {
    ::madvise(aligned, bytes / hugePage * hugePage, MADV_HUGEPAGE);
  }
  return memory;
}

} // namespace

void releaseFreeMemory() {
  recycler().clear();
  malloc_trim(0);
}

void requireTensorBytes(std::int64_t count, std::int64_t itemBytes) {
  std::int64_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, itemBytes, &bytes) || bytes > limits::tensorBytes) {
    fail(ErrorCode::ResourceExhausted, "a tensor of {} is past the limit of {}",
         formatBytes(static_cast<double>(static_cast<std::uint64_t>(count)) * static_cast<double>(itemBytes)),
         formatBytes(limits::tensorBytes));
  }
}

Buffer Buffer::allocate(std::int64_t bytes) {
  requireTensorBytes(bytes);
  const bool recycled = bytes >= smallestRecycled;
  const std::int64_t capacity = recycled ? sizeClass(bytes) : bytes;
  static_assert(sizeof(Block) % static_cast<std::size_t>(largeAlignment) == 0);
  void* memory = recycled ? recycler().take(capacity) : ::operator new(sizeof(Block) + capacity);
  if (memory == nullptr) {
    requireRoomFor(capacity);
    memory = freshMemory(sizeof(Block) + capacity);
  }
  auto* block = new (memory) Block;
  block->capacity = capacity;
  return Buffer(block);
}

Buffer Buffer::holding(std::shared_ptr<const Variant> variant) {
  Buffer buffer = allocate(0);
  buffer.block_->variant = std::move(variant);
  return buffer;
}

void Buffer::keep(const Buffer& other) {
  // Neighbouring strings mostly come from the same few blocks; an occasional repeat is harmless.
  constexpr std::ptrdiff_t recent = 16;
  auto& kept = block_->kept;
  const auto oldest = kept.rbegin() + std::min(recent, std::ssize(kept));
  if (other && other != *this && std::find(kept.rbegin(), oldest, other) == oldest) {
    kept.push_back(other);
  }
}

void Buffer::release(Block* block) noexcept {
  const std::int64_t capacity = block->capacity;
  block->~Block();
  if (capacity < smallestRecycled) {
    ::operator delete(block);
  } else if (!recycler().give(block, capacity)) {
    ::operator delete(block, largeAlignment);
  }
}

} // namespace millrace
