#pragma once

#include "tests/engine/support.h"

namespace millrace {

/// Makes the function of the stage with that name call `action` first, on whichever thread runs it.
void addProbe(Plan& plan, const std::string& stageName, std::function<void(Evaluation&)> action);

/// Merges options written in protobuf's text format.
Plan withOptions(Plan plan, const std::string& options, const std::string& runOptions = "");

/// The first counters of the stage with that name.
const Counters& countersOf(const Run& run, const std::string& stageName);

/// Measures how many threads are inside `enter` at once.
class Overlap {
public:
  /// Stays until `company` threads are inside, or for `patience`.
  void enter(int company, std::chrono::milliseconds patience);
  int peak() const { return peak_; }

private:
  std::mutex mutex_;
  std::condition_variable entered_;
  int inside_ = 0;
  std::atomic<int> peak_ = 0;
};

} // namespace millrace
