#include "engine/runtime/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace millrace {

int LatencyBuckets::indexOf(std::int64_t nanoseconds) {
  const auto value = static_cast<std::uint64_t>(std::clamp<std::int64_t>(nanoseconds, 1, (std::int64_t{1} << 40) - 1));
  const int octave = 63 - std::countl_zero(value);
  return octave * 8 + static_cast<int>(((value << 3U) >> octave) & 7U);
}

double LatencyBuckets::lowerBound(int index) { return std::ldexp(1 + (index % 8) / 8.0, index / 8); }

std::int64_t LatencyHistogram::total() const {
  return std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0});
}

double LatencyHistogram::percentile(double fraction) const {
  double rank = fraction * static_cast<double>(total());
  for (const Bucket& bucket : buckets()) {
    const auto count = static_cast<double>(bucket.count);
    if (count > 0 && rank <= count) {
      return bucket.fromSeconds + (bucket.toSeconds - bucket.fromSeconds) * rank / count;
    }
    rank -= count;
  }
  return 0;
}

std::vector<LatencyHistogram::Bucket> LatencyHistogram::buckets() const {
  std::vector<Bucket> used;
  for (int i = 0; i < LatencyBuckets::count; ++i) {
    if (counts_[i] > 0 || !used.empty()) {
      used.push_back({LatencyBuckets::lowerBound(i) * 1e-9, LatencyBuckets::lowerBound(i + 1) * 1e-9, counts_[i]});
    }
  }
  while (!used.empty() && used.back().count == 0) {
    used.pop_back();
  }
  return used;
}

} // namespace millrace
