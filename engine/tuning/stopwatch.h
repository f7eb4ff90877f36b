#pragma once

#include "engine/tensorflow/tensorflow_reader.h"
#include "engine/tuning/subject.h"

namespace millrace {

/// Over all epochs.
struct Timing {
  /// Elements per second, and its range over the stretches that were timed.
  double rate = 0;
  double least = 0;
  double most = 0;
  /// For one element.
  double cpuSeconds = 0;
  /// Other programs took enough of the cores for the clock to say little.
  bool wasBusy = false;
};

struct Gain {
  /// With its spread and the CPU time, if it was measured.
  std::string describe() const;

  Timing before;
  Timing after;
  double ratio = 1;
  double least = 1;
  double most = 1;
  bool wasBusy = false;
  /// Every round showed a gain.
  bool isSteady = true;
};

/// What one round of two timings says. On a busy machine the CPU time decides or, for a change that only uses more
/// threads, the model's `overlapGain`, less any CPU time that it adds.
Gain gainBetween(const Timing& before, const Timing& after, std::optional<double> overlapGain);

/// Times pipelines in TensorFlow or, without an interpreter, by the model of its costs.
class Stopwatch {
public:
  void startTensorFlow(const PythonSettings& settings, const Document& document) {
    tensorFlow_.emplace(settings, document);
  }
  bool measures() const { return tensorFlow_.has_value(); }
  /// Such as "measured in TensorFlow 2.19.1".
  std::string source() const {
    return tensorFlow_ ? "measured in TensorFlow " + tensorFlow_->version() : "estimated for TensorFlow";
  }

  Timing time(const Subject& subject);
  /// The machine's speed drifts, so a ratio near `wanted` is timed again, in turns. `known` spares timing `before`
  /// once.
  Gain compare(const Subject& before, const Subject& after, double wanted, std::optional<double> overlapGain,
               const std::optional<Timing>& known);

private:
  std::optional<TensorFlowReader> tensorFlow_;
};

} // namespace millrace
