#include "engine/stages/sources/read_ahead.h"

#include "engine/io/block_reader.h"

namespace millrace {

namespace {

/// Outlives the stream, since a helper may get its turn only after the reader has gone.
struct BlockAhead {
  enum class State : std::uint8_t { Unwanted, Wanted, Filling, Filled };

  std::mutex mutex;
  std::condition_variable filled;
  State state = State::Unwanted;
  Buffer bytes;
  std::string_view unread;
  std::exception_ptr error;
};

class ReadAheadStream final : public InputStream {
public:
  ReadAheadStream(std::unique_ptr<InputStream> source, const IteratorContext& context)
      : source_(std::move(source)), context_(context) {}
  ReadAheadStream(const ReadAheadStream&) = delete;
  ReadAheadStream& operator=(const ReadAheadStream&) = delete;
  ~ReadAheadStream() override { takeBack(); }

  std::int64_t read(char* into, std::int64_t size) override {
    takeBack();
    if (ahead_->error) {
      std::rethrow_exception(std::exchange(ahead_->error, nullptr));
    }
    std::int64_t count = std::min(size, std::ssize(ahead_->unread));
    std::copy_n(ahead_->unread.data(), count, into);
    ahead_->unread.remove_prefix(count);
    count = count > 0 ? count : source_->read(into, size);
    bytesGiven_ += count;
    // A small file is not worth a helper.
    if (count > 0 && ahead_->unread.empty() && bytesGiven_ >= BlockReader::defaultBlockBytes) {
      askForNext();
    }
    return count;
  }

private:
  using State = BlockAhead::State;

  /// Afterwards no helper touches the source or the block. One that has not begun is not waited for.
  void takeBack() {
    std::unique_lock lock(ahead_->mutex);
    if (ahead_->state == State::Filling) {
      const TimedWait wait(*context_.run->settings().clock, *context_.counters, Span::Kind::CpuWait);
      ahead_->filled.wait(lock, [this] { return ahead_->state == State::Filled; });
    }
    ahead_->state = State::Unwanted;
  }

  void askForNext() {
    ahead_->bytes = ahead_->bytes ? ahead_->bytes : Buffer::allocate(BlockReader::defaultBlockBytes);
    {
      const std::lock_guard lock(ahead_->mutex);
      ahead_->state = State::Wanted;
    }
    context_.run->workers().submit([this, ahead = ahead_] {
      std::unique_lock lock(ahead->mutex);
      if (ahead->state == State::Wanted) {
        ahead->state = State::Filling;
        lock.unlock();
        timeHelperTask(*context_.run->settings().clock, *context_.counters, [this] { fill(); });
        lock.lock();
        ahead->state = State::Filled;
        ahead->filled.notify_one();
      }
    });
  }

  void fill() {
    try {
      ahead_->unread = {ahead_->bytes.data(),
                        static_cast<std::size_t>(source_->read(ahead_->bytes.data(), ahead_->bytes.capacity()))};
    } catch (...) {
      ahead_->error = std::current_exception();
    }
  }

  std::unique_ptr<InputStream> source_;
  const IteratorContext& context_;
  std::shared_ptr<BlockAhead> ahead_ = std::make_shared<BlockAhead>();
  std::int64_t bytesGiven_ = 0;
};

} // namespace

std::unique_ptr<InputStream> readingAhead(std::unique_ptr<InputStream> source, const IteratorContext& context) {
  // Simulated storage must show what it costs to read one file at a time.
  const RunSettings& settings = context.run->settings();
  if (settings.storage.isOn() || !context.run->splitter(settings.workerThreads, *context.counters)) {
    return source;
  }
  return std::make_unique<ReadAheadStream>(std::move(source), context);
}

} // namespace millrace
