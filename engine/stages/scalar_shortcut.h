#pragma once

#include "engine/function/scalar_program.h"
#include "engine/runtime/iterator.h"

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

private:
  std::optional<ScalarProgram> program_;
};

} // namespace millrace
