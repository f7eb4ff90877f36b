#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace millrace {

/// Eight buckets per doubling, from 1 ns to about 18 minutes.
struct LatencyBuckets {
  static constexpr int count = 320;
  static int indexOf(std::int64_t nanoseconds);
  static double lowerBound(int index);
};

class LatencyHistogram {
public:
  struct Bucket {
    double fromSeconds;
    double toSeconds;
    /// Elements; for a cheap stage, scaled up from a sample.
    std::int64_t count;
  };

  void add(int bucket, std::int64_t count) { counts_[bucket] += count; }
  std::int64_t total() const;
  /// In seconds; 0 when there are no elements.
  double percentile(double fraction) const;
  /// From the first bucket in use to the last. Their width grows with their position, eight to a doubling.
  std::vector<Bucket> buckets() const;

private:
  std::array<std::int64_t, LatencyBuckets::count> counts_{};
};

} // namespace millrace
