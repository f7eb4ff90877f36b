#include "engine/core/diagnostic.h"

namespace millrace {

Diagnostic Diagnostic::of(const Error& error) {
  return {Severity::Error, std::string(errorCodeName(error.code)),
          error.message,   error.stageId,
          error.stageName, error.argument,
          error.position,  error.origin,
          error.remedy};
}

std::string Diagnostic::describe() const {
  return (stageName.empty() ? "" : fmt::format("stage \"{}\": ", stageName)) +
         (position.file == nullptr ? "" : position.toString() + ": ") + text;
}

} // namespace millrace
