#pragma once

#include "engine/runtime/journal.h"

namespace millrace {

/// Spans that are drawn as one: a single span, or neighbours too narrow to tell apart.
struct SpanBlock {
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// Those of a span in it that does what most of its time went to: working, or waiting.
  std::int32_t node = 0;
  Span::Kind kind = Span::Kind::Work;
  std::size_t count = 1;
};

inline bool isWait(Span::Kind kind) { return kind != Span::Kind::Work && kind != Span::Kind::Storage; }

/// The spans of one thread at one depth, which follow each other. Copies share their bulk.
class SpanRow {
public:
  /// Takes spans in the order in which they ended.
  void append(const std::vector<Span>& spans);
  /// What lies between two times, with spans shorter than `narrowest` merged. The cost follows the number of such
  /// widths, not of spans.
  std::vector<SpanBlock> blocksWithin(std::int64_t from, std::int64_t to, std::int64_t narrowest) const;

private:
  struct Entry {
    std::int64_t start;
    std::int64_t end;
    /// Work less waiting, in this span and all before it.
    std::int64_t balance;
    std::int32_t node;
    Span::Kind kind;
  };
  static constexpr std::size_t pageSize = 1024;
  static constexpr std::size_t groupSize = 8;

  const Entry& at(std::size_t position) const { return (*pages_[position / pageSize])[position % pageSize]; }
  std::size_t firstEndingAfter(std::int64_t time, std::size_t from) const;
  SpanBlock merged(std::size_t first, std::size_t end) const;

  std::vector<std::shared_ptr<const std::vector<Entry>>> pages_;
  /// When each full group of spans ends. Searching these first spares most cache misses.
  std::vector<std::int64_t> groupEnds_;
  std::size_t size_ = 0;
};

/// A trace, arranged for drawing.
class SpanIndex {
public:
  /// By thread and depth.
  using Rows = std::map<std::pair<int, int>, SpanRow>;

  /// Reads only the spans that are new, if the trace continues the one that it has read; otherwise it starts again.
  /// Gives the number that it read.
  std::size_t update(const Journal::Contents& trace);
  const Rows& rows() const { return rows_; }
  std::size_t spanCount() const { return spanCount_; }

private:
  std::vector<std::shared_ptr<const std::vector<Span>>> chunks_;
  Rows rows_;
  std::size_t spanCount_ = 0;
};

} // namespace millrace
