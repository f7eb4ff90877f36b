#include "engine/core/error.h"

#include <array>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

namespace millrace {

std::string_view errorCodeName(ErrorCode code) {
  static constexpr std::array<std::string_view, 12> names = {
      "Cancelled",     "InvalidArgument",  "DeadlineExceeded",  "NotFound",
      "AlreadyExists", "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
      "OutOfRange",    "Unimplemented",    "Internal",          "DataLoss"};
  return names.at(static_cast<std::size_t>(code));
}

const std::string* intern(std::string_view name) {
  static std::mutex mutex;
  static auto& names = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto found = names.find(name);
  return found != names.end() ? &*found : &*names.emplace(name).first;
}

std::string SourcePosition::toString() const {
  return file == nullptr ? ""
         : column == 0   ? fmt::format("{}:{}", *file, line)
                         : fmt::format("{}:{}:{}", *file, line, column);
}

std::string Origin::toString() const {
  if (file == nullptr) {
    return "";
  }
  if (record < 0) {
    return *file;
  }
  return isLine ? fmt::format("{}, line {}", *file, record + 1) : fmt::format("{}, record {}", *file, record);
}

std::string Error::detail() const {
  return origin.file == nullptr ? message : fmt::format("{} ({})", message, origin.toString());
}

std::string Error::describe() const {
  std::string text = fmt::format("{}: ", errorCodeName(code));
  if (position.file != nullptr) {
    text += position.toString() + ": ";
  }
  if (!stageName.empty()) {
    text += fmt::format("stage \"{}\": ", stageName);
  }
  return text + detail();
}

Error currentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::ResourceExhausted, "out of memory"};
  } catch (const std::length_error&) {
    return {ErrorCode::ResourceExhausted, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::Internal, error.what()};
  }
}

void throwFormatted(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

void failOnArgument(ErrorCode code, std::string_view name, std::string message) {
  Error error(code, std::move(message));
  error.argument = name;
  throw Error(error);
}

void refuseArgument(std::string_view name, std::string_view complaint) {
  failOnArgument(ErrorCode::InvalidArgument, name, fmt::format("{} {}", name, complaint));
}

void failWithHint(ErrorCode code, const std::string& message, const Hint& hint) {
  Error error(code, message + hint.text);
  error.remedy = hint.remedy;
  throw Error(error);
}

void failFromErrno(std::string_view action, std::string_view path) {
  const int number = errno;
  ErrorCode code = ErrorCode::FailedPrecondition;
  if (number == ENOENT || number == ENOTDIR) {
    code = ErrorCode::NotFound;
  } else if (number == EACCES || number == EPERM || number == EROFS) {
    code = ErrorCode::PermissionDenied;
  } else if (number == ENOSPC || number == EMFILE || number == EDQUOT || number == EFBIG) {
    code = ErrorCode::ResourceExhausted;
  }
  fail(code, "cannot {} {}: {}", action, path, std::generic_category().message(number));
}

} // namespace millrace
