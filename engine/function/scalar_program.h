#pragma once

#include "engine/core/scalar_step.h"
#include "engine/function/function.h"

namespace millrace {

/// The kernel of an operation whose operands are known to be single numbers, which tensors hold inline.
struct ScalarKernel {
  void operator()(KernelCall& in) const;

  ScalarStep step;
  DType resultType;
};

/// A function of nothing but scalar kernels, run on plain words. That takes a third of the time of an Evaluator. Use
/// one per thread.
class ScalarProgram {
public:
  /// Nothing if the function has any other kernel, or takes or gives anything but single numbers.
  static std::optional<ScalarProgram> of(const Function& function, const ElementSpec& input);

  /// False if a step fails, which an Evaluator then explains.
  bool run(const std::vector<Tensor>& arguments) {
    std::uint64_t* words = words_.data();
    for (const Tensor& argument : arguments) {
      std::memcpy(words++, argument.raw(), sizeof *words);
    }
    words = words_.data();
    try {
      std::uint64_t last = 0;
      for (const Step& step : steps_) {
        last = words[step.result] = step.apply(step.continues ? last : words[step.left], words[step.right]);
      }
    } catch (const Error&) {
      return false;
    }
    return true;
  }
  bool firstResultHolds() const { return fromWord<bool>(words_[results_.front().first]); }
  void storeResults(std::vector<Tensor>& values) const {
    if (values.size() != results_.size()) {
      values.resize(results_.size());
    }
    for (auto value = values.begin(); const auto& [word, dtype] : results_) {
      value->setUnsetScalar(dtype);
      std::memcpy(value++->raw(), &words_[word], sizeof words_[word]);
    }
  }

  /// Whether it takes one number, gives one, and has no step that some number makes fail.
  bool suitsRuns() const;
  /// Gives the result for each argument, a step at a time. They last until the next call.
  std::span<const std::uint64_t> runEach(std::span<const std::uint64_t> arguments);

private:
  struct Step {
    ScalarStep apply;
    int left;
    int right;
    int result;
    /// Whether `left` is the result of the step before, which is still in a register.
    bool continues;
  };

  std::vector<Step> steps_;
  /// The function's slots, then its constants.
  std::vector<std::uint64_t> words_;
  std::vector<std::pair<int, DType>> results_;
  int argumentCount_ = 0;
  int slotCount_ = 0;
  /// For `runEach`: a column for each word.
  std::vector<std::vector<std::uint64_t>> columns_;
};

/// One call in 256 is timed line by line. A multiplicative hash keeps the choice out of step with any batch size.
inline bool isSampledCall(std::int64_t index) {
  return (static_cast<std::uint64_t>(index) * 0x9E3779B97F4A7C15U) >> 56U == 0;
}

} // namespace millrace
