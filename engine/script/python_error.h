#pragma once

#include "engine/core/error.h"

namespace millrace {

/// An exception that Python certainly raises too. Only these reach an `except` clause: any other Error may be ours
/// alone.
class PythonError final : public Error {
public:
  PythonError(const Error& error, std::string typeName) : Error(error), type(std::move(typeName)) {}

  /// Whether `except name:` catches it; nothing if that depends on classes that are not known.
  std::optional<bool> isCaughtAs(std::string_view name) const;

  std::string type;
  /// By the script's own `raise` or `assert`.
  bool isDeliberate = false;
};

[[noreturn]] void raisePython(std::string type, std::string message, ErrorCode code = ErrorCode::InvalidArgument);
bool isBuiltinException(std::string_view name);

} // namespace millrace
