#include "engine/tuning/stopwatch.h"

#include "engine/tensorflow/local_export.h"
#include "engine/tuning/candidates.h"

namespace millrace {

std::string Gain::describe() const {
  if (before.rate <= 0) {
    return "the pipeline gives no elements";
  }
  if (before.cpuSeconds <= 0) {
    return gainPhrase(ratio);
  }
  const double cpu = 100 * after.cpuSeconds / before.cpuSeconds;
  return wasBusy
             ? fmt::format("{} going by CPU time, which is {:.0f}% of before, since the machine was busy",
                           gainPhrase(ratio), cpu)
             : fmt::format("{} ({:.3g} to {:.3g}), with {:.0f}% of the CPU time", gainPhrase(ratio), least, most, cpu);
}

Gain gainBetween(const Timing& before, const Timing& after, std::optional<double> overlapGain) {
  Gain gain{.before = before, .after = after, .wasBusy = before.wasBusy || after.wasBusy};
  if (before.rate <= 0) {
    return gain;
  }
  if (gain.wasBusy) {
    const double saved = before.cpuSeconds / after.cpuSeconds;
    gain.ratio = gain.least = gain.most = overlapGain ? *overlapGain * std::min(saved, 1.0) : saved;
    return gain;
  }
  gain.ratio = after.rate / before.rate;
  gain.least = after.least / before.most;
  gain.most = after.most / before.least;
  return gain;
}

Timing Stopwatch::time(const Subject& subject) {
  constexpr double measuringSeconds = 0.6;
  if (!tensorFlow_) {
    const double rate = estimatedRate(subject);
    return {rate, rate, rate};
  }
  Timing sum;
  for (const auto& [share, version] : subject.phases()) {
    const auto measured = tensorFlow_->measure(
        localPython(version.document, version.environment->baseDirectory(), tensorFlow_->folder(), version.stop).text,
        share < 1 ? measuringSeconds * 2 / 3 : measuringSeconds);
    if (!measured.error.empty()) {
      fail(ErrorCode::FailedPrecondition, "it fails in TensorFlow: {}", measured.error);
    }
    if (measured.elements == 0) {
      return {};
    }
    sum = {sum.rate + (share / measured.elementsPerSecond()), sum.least + (share / measured.leastRate),
           sum.most + (share / measured.mostRate),
           sum.cpuSeconds + (share * measured.cpuSeconds / static_cast<double>(measured.elements)),
           sum.wasBusy || measured.wasBusy};
  }
  return {1 / sum.rate, 1 / sum.least, 1 / sum.most, sum.cpuSeconds, sum.wasBusy};
}

Gain Stopwatch::compare(const Subject& before, const Subject& after, double wanted, std::optional<double> overlapGain,
                        const std::optional<Timing>& known) {
  constexpr std::size_t mostRounds = 3;
  std::vector<Gain> rounds;
  for (bool isClear = false; !isClear && rounds.size() < mostRounds;) {
    const Timing was = known && rounds.empty() ? *known : time(before);
    const Gain& last = rounds.emplace_back(gainBetween(was, time(after), overlapGain));
    // One round is enough only if the CPU time bears it out.
    const bool isPlain = last.ratio > 1.8 && last.before.cpuSeconds > 1.3 * last.after.cpuSeconds;
    std::ranges::sort(rounds, {}, &Gain::ratio);
    isClear =
        !tensorFlow_ || (rounds.size() == 1 ? isPlain || rounds.back().ratio < 0.9 * wanted
                                            : rounds.front().ratio > 1.1 * wanted || rounds.back().ratio < wanted);
  }
  Gain middle = rounds[(rounds.size() - 1) / 2];
  if (rounds.size() > 1) {
    middle.least = rounds.front().ratio;
    middle.most = rounds.back().ratio;
    middle.isSteady = middle.least > std::min(wanted, 1.0) * 0.98;
  }
  return middle;
}

} // namespace millrace
