#pragma once

#include <cstdint>

namespace millrace {

/// Delays a prefetch that runs far ahead of its consumer, so that it does not take the CPU just as a step begins.
/// The rule is TensorFlow's. Times are nanoseconds.
class Slack {
public:
  /// A period of 0 means no slack.
  explicit Slack(std::int64_t period) : period_(period) {}

  bool isOn() const { return period_ > 0; }
  void noteConsumed(std::int64_t timeInBuffer) {
    if (++consumed_ % period_ == 0) {
      slack_ = slack_ / 5 + timeInBuffer;
    }
  }
  std::int64_t delayBefore(std::int64_t element) const { return isOn() && element % period_ == 0 ? slack_ / 5 : 0; }

private:
  std::int64_t period_;
  std::int64_t consumed_ = 0;
  std::int64_t slack_ = 0;
};

} // namespace millrace
