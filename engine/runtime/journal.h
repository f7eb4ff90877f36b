#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace millrace {

/// A stretch of one thread's time that belongs to one stage. Calls of its inputs lie inside it, one level deeper.
struct Span {
  enum class Kind : std::uint8_t { Work, InputWait, RoomWait, CpuWait, Slack, Storage };

  /// Nanoseconds from the start of the run.
  std::int64_t start = 0;
  std::int64_t duration = 0;
  /// The index of the stage's counters.
  std::int32_t node = 0;
  std::uint16_t thread = 0;
  Kind kind = Kind::Work;
  std::uint8_t depth = 0;
};

/// A setting that changed during the run.
struct Decision {
  enum class Setting : std::uint8_t { Parallelism, BufferSize };

  std::int64_t time = 0;
  std::int32_t node = 0;
  Setting setting = Setting::Parallelism;
  std::int64_t value = 0;
};

/// Which spans a run records.
struct TraceDetail {
  bool stages = false;
  bool storage = false;
};

/// What happened when, in bounded memory. Thread-safe.
class Journal {
public:
  /// Shorter spans are not recorded: no timeline could show them, and recording would cost more than they do.
  static constexpr std::int64_t shortestSpan = 20'000;
  static constexpr std::size_t spansPerChunk = 4096;
  static constexpr std::size_t mostSpans = 256 * spansPerChunk;
  static constexpr std::size_t mostDecisions = 10'000;

  struct Contents {
    /// In the order in which they ended. Full chunks are shared, so a copy is cheap.
    std::vector<std::shared_ptr<const std::vector<Span>>> spans;
    std::int64_t droppedSpans = 0;
    std::vector<std::string> threadNames;
    std::vector<Decision> decisions;
  };

  Journal(TraceDetail detail, std::int64_t startTime) : detail_(detail), startTime_(startTime) {}

  /// Takes times of the run's clock.
  void addSpan(Span::Kind kind, int node, int depth, std::int64_t start, std::int64_t end) {
    if ((kind == Span::Kind::Storage ? detail_.storage : detail_.stages) && end - start >= shortestSpan) {
      store({start - startTime_, end - start, node, 0, kind, static_cast<std::uint8_t>(depth)});
    }
  }
  void addDecision(Decision decision);
  std::int64_t startTime() const { return startTime_; }
  Contents contents() const;

private:
  void store(Span span);

  TraceDetail detail_;
  std::int64_t startTime_;
  mutable std::mutex mutex_;
  Contents contents_;
  std::vector<Span> openChunk_;
  std::map<std::thread::id, std::uint16_t> threads_;
};

} // namespace millrace
