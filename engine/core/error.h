#pragma once

#include "engine/core/remedy.h"
#include <cstdint>
#include <exception>
#include <fmt/core.h>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

/// TensorFlow's status codes, so that users can search for what they read here.
enum class ErrorCode : std::uint8_t {
  Cancelled,
  InvalidArgument,
  DeadlineExceeded,
  NotFound,
  AlreadyExists,
  PermissionDenied,
  ResourceExhausted,
  FailedPrecondition,
  OutOfRange,
  Unimplemented,
  Internal,
  DataLoss
};

std::string_view errorCodeName(ErrorCode code);

/// A pointer that stays valid for the life of the process, so that positions and origins copy as plain data.
const std::string* intern(std::string_view name);

struct SourcePosition {
  const std::string* file = nullptr;
  int line = 0;
  int column = 0;

  std::string toString() const;
};

/// Where an element came from. `record` counts from 0; -1 means the whole file.
struct Origin {
  const std::string* file = nullptr;
  std::int64_t record = -1;
  bool isLine = false;

  std::string toString() const;
};

/// Every failure that a user can cause. Each layer that it passes adds what only that layer knows.
class Error : public std::exception {
public:
  Error(ErrorCode errorCode, std::string text) : code(errorCode), message(std::move(text)) {}

  const char* what() const noexcept override { return message.c_str(); }
  /// "Code: file:line:column: stage "name": message (file, record)".
  std::string describe() const;
  /// The message with its origin, for views that show the stage and position themselves.
  std::string detail() const;
  void locate(const SourcePosition& where) {
    if (position.file == nullptr) {
      position = where;
    }
  }

  ErrorCode code;
  std::string message;
  SourcePosition position;
  std::string stageId;
  std::string stageName;
  /// The stage's argument that is at fault, if one is.
  std::string argument;
  Origin origin;
  Remedy remedy;
  /// The row of a batch that a function failed on.
  std::optional<std::int64_t> row;
};

/// The exception in flight, as an Error. Call only inside a catch block.
Error currentError();

[[noreturn]] void throwFormatted(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... arguments) {
  throwFormatted(code, format, fmt::make_format_args(arguments...));
}

template <class... Args> [[noreturn]] void invalid(fmt::format_string<Args...> format, Args&&... arguments) {
  throwFormatted(ErrorCode::InvalidArgument, format, fmt::make_format_args(arguments...));
}

[[noreturn]] void failOnArgument(ErrorCode code, std::string_view name, std::string message);
/// Throws InvalidArgument with a message that starts with the argument's name.
[[noreturn]] void refuseArgument(std::string_view name, std::string_view complaint);
[[noreturn]] void failWithHint(ErrorCode code, const std::string& message, const Hint& hint);

/// For what TensorFlow can do and Millrace cannot.
template <class... Args> [[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... arguments) {
  throwFormatted(ErrorCode::Unimplemented, format, fmt::make_format_args(arguments...));
}

/// Fails with the code and text that fit `errno`.
[[noreturn]] void failFromErrno(std::string_view action, std::string_view path);

} // namespace millrace
