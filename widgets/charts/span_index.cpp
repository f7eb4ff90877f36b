#include "widgets/charts/span_index.h"

#include <algorithm>

namespace millrace {

void SpanRow::append(const std::vector<Span>& spans) {
  std::int64_t balance = size_ > 0 ? at(size_ - 1).balance : 0;
  std::vector<Entry> page;
  if (size_ % pageSize != 0) {
    page = *pages_.back();
    pages_.pop_back();
  }
  for (const Span& span : spans) {
    balance += isWait(span.kind) ? -span.duration : span.duration;
    page.push_back({span.start, span.start + span.duration, balance, span.node, span.kind});
    if (page.size() % groupSize == 0) {
      groupEnds_.push_back(page.back().end);
    }
    if (page.size() == pageSize) {
      pages_.push_back(std::make_shared<const std::vector<Entry>>(std::exchange(page, {})));
    }
  }
  if (!page.empty()) {
    pages_.push_back(std::make_shared<const std::vector<Entry>>(std::move(page)));
  }
  size_ += spans.size();
}

std::size_t SpanRow::firstEndingAfter(std::int64_t time, std::size_t from) const {
  const std::int64_t* ends = groupEnds_.data();
  const std::size_t group = std::upper_bound(ends + from / groupSize, ends + groupEnds_.size(), time) - ends;
  from = std::max(from, group * groupSize);
  while (from < size_ && at(from).end <= time) {
    ++from;
  }
  return from;
}

SpanBlock SpanRow::merged(std::size_t first, std::size_t end) const {
  const bool mostlyWaits = at(end - 1).balance < (first > 0 ? at(first - 1).balance : 0);
  const auto weight = [&](std::size_t position) {
    return std::pair(isWait(at(position).kind) == mostlyWaits, at(position).end - at(position).start);
  };
  constexpr std::size_t mostCandidates = 8;
  std::size_t typical = first;
  for (std::size_t position = first + 1; position < std::min(end, first + mostCandidates); ++position) {
    typical = weight(position) > weight(typical) ? position : typical;
  }
  const Span::Kind kind = weight(typical).first || end - first == 1 ? at(typical).kind
                          : mostlyWaits                             ? Span::Kind::InputWait
                                                                    : Span::Kind::Work;
  return {at(first).start, at(end - 1).end, at(typical).node, kind, end - first};
}

std::vector<SpanBlock> SpanRow::blocksWithin(std::int64_t from, std::int64_t to, std::int64_t narrowest) const {
  std::vector<SpanBlock> blocks;
  bool lastIsNarrow = false;
  for (std::size_t first = firstEndingAfter(from, 0); first < size_ && at(first).start < to;) {
    const bool isNarrow = at(first).end - at(first).start < narrowest;
    // A span that ends within this width of a narrow one's end is itself narrow.
    const std::size_t end = isNarrow ? firstEndingAfter(at(first).end + narrowest - 1, first + 1) : first + 1;
    const SpanBlock block = merged(first, end);
    if (isNarrow && lastIsNarrow && block.start - blocks.back().end < narrowest && block.node == blocks.back().node &&
        block.kind == blocks.back().kind) {
      blocks.back().end = block.end;
      blocks.back().count += block.count;
    } else {
      blocks.push_back(block);
    }
    lastIsNarrow = isNarrow;
    first = end;
  }
  return blocks;
}

std::size_t SpanIndex::update(const Journal::Contents& trace) {
  // Snapshots of one run share all chunks but the last, which grows.
  const std::size_t known = chunks_.size();
  const bool continues = known >= 2 && trace.spans.size() >= known && trace.spans[known - 2] == chunks_[known - 2] &&
                         trace.spans[known - 1]->size() >= chunks_.back()->size();
  if (!continues) {
    *this = {};
  }
  const std::size_t countBefore = spanCount_;
  for (std::size_t chunk = continues ? known - 1 : 0; chunk < trace.spans.size(); ++chunk) {
    const std::vector<Span>& spans = *trace.spans[chunk];
    std::map<std::pair<int, int>, std::vector<Span>> added;
    for (std::size_t i = chunk < chunks_.size() ? chunks_[chunk]->size() : 0; i < spans.size(); ++i) {
      added[{spans[i].thread, spans[i].depth}].push_back(spans[i]);
      ++spanCount_;
    }
    for (const auto& [place, ofRow] : added) {
      rows_[place].append(ofRow);
    }
  }
  chunks_ = trace.spans;
  return spanCount_ - countBefore;
}

} // namespace millrace
