#include "engine/runtime/statistics.h"

#include <algorithm>

namespace millrace {

StatsAggregator::StatsAggregator(const std::string& prefix, const std::string& counterPrefix)
    : prefix_(prefix.empty() ? "" : prefix + "::"),
      counterPrefix_((counterPrefix.empty() ? "/tensorflow" : counterPrefix) + "/") {}

StatsAggregator::Entry& StatsAggregator::entry(const std::string& name, Statistic::Kind kind) {
  return entries_[{(kind == Statistic::Kind::Counter ? counterPrefix_ : "") + prefix_ + name, kind}];
}

void StatsAggregator::addToHistogram(const std::string& name, double value) {
  const std::lock_guard lock(mutex_);
  auto& [summary, thousandths] = entry(name, Statistic::Kind::Histogram);
  summary.min = summary.count == 0 ? value : std::min(summary.min, value);
  summary.max = std::max(summary.max, value);
  summary.mean += (value - summary.mean) / static_cast<double>(++summary.count);
  thousandths.add(LatencyBuckets::indexOf(static_cast<std::int64_t>(value * 1e3)), 1);
}

void StatsAggregator::setScalar(const std::string& name, double value) {
  const std::lock_guard lock(mutex_);
  entry(name, Statistic::Kind::Scalar).summary.value = value;
}

void StatsAggregator::addToTotal(const std::string& name, std::int64_t amount) {
  addToCounter(name, amount);
  const std::lock_guard lock(mutex_);
  entry(name, Statistic::Kind::Scalar).summary.value += static_cast<double>(amount);
}

void StatsAggregator::addToCounter(const std::string& name, std::int64_t amount) {
  const std::lock_guard lock(mutex_);
  entry(name, Statistic::Kind::Counter).summary.value += static_cast<double>(amount);
}

std::vector<Statistic> StatsAggregator::snapshot() const {
  const std::lock_guard lock(mutex_);
  std::vector<Statistic> all;
  for (const auto& [key, held] : entries_) {
    Statistic& statistic = all.emplace_back(held.summary);
    std::tie(statistic.name, statistic.kind) = key;
    statistic.p50 = std::clamp(held.thousandths.percentile(0.5) * 1e6, statistic.min, statistic.max);
    statistic.p99 = std::clamp(held.thousandths.percentile(0.99) * 1e6, statistic.min, statistic.max);
  }
  return all;
}

} // namespace millrace
