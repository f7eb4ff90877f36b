#pragma once

#include "engine/function/scalar_program.h"
#include "engine/stages/transforms/number_runs.h"

namespace millrace {

/// Runs a stage's function as a ScalarProgram where it is one. The calls that are measured take the usual way.
class ScalarShortcut {
public:
  ScalarShortcut(const IteratorContext& context, std::string_view argument)
      : program_(context.run->statistics() == nullptr
                     ? ScalarProgram::of(context.dataset->function(argument), context.dataset->input().spec())
                     : std::nullopt) {}

  /// Null if the function must be called instead.
  const ScalarProgram* run(const Element& element, std::int64_t index) {
    return program_ && !isSampledCall(index) && program_->run(element.components) ? &*program_ : nullptr;
  }

  /// Whether `nextRun` can be called, which then reads from `input`.
  bool joinRunsOf(Iterator& input) {
    input_ = program_ ? NumberRuns::of(input) : nullptr;
    return input_ != nullptr && program_->suitsRuns();
  }
  /// Reads a run into `words`, and hands it to `finish` with the function's results. That gives how many are kept.
  template <class Finish>
  std::span<std::uint64_t> nextRun(const Iterator& stage, std::span<std::uint64_t> words, const Finish& finish) {
    words = input_->nextRun(words);
    return words.first(timeRunOfElements(stage, [&] { return finish(words, program_->runEach(words)); }));
  }

private:
  std::optional<ScalarProgram> program_;
  NumberRuns* input_ = nullptr;
};

} // namespace millrace
