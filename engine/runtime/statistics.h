#pragma once

#include "engine/runtime/histogram.h"
#include <map>
#include <mutex>
#include <string>

namespace millrace {

struct Statistic {
  enum class Kind : std::uint8_t { Histogram, Scalar, Counter };

  std::string name;
  Kind kind = Kind::Scalar;
  /// These six are a histogram's. The percentiles are within 10%.
  std::int64_t count = 0;
  double min = 0;
  double mean = 0;
  double p50 = 0;
  double p99 = 0;
  double max = 0;
  /// A scalar's or a counter's.
  double value = 0;
};

/// TensorFlow 1's statistics, under its names. Thread-safe.
class StatsAggregator {
public:
  StatsAggregator(const std::string& prefix, const std::string& counterPrefix);

  void addToHistogram(const std::string& name, double value);
  void setScalar(const std::string& name, double value);
  /// Adds to a scalar that holds a running total, and to the counter of that name.
  void addToTotal(const std::string& name, std::int64_t amount);
  void addToCounter(const std::string& name, std::int64_t amount);
  /// Sorted by name.
  std::vector<Statistic> snapshot() const;

private:
  struct Entry {
    Statistic summary;
    LatencyHistogram thousandths;
  };

  Entry& entry(const std::string& name, Statistic::Kind kind);

  std::string prefix_;
  std::string counterPrefix_;
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, Statistic::Kind>, Entry> entries_;
};

} // namespace millrace
