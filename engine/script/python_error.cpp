#include "engine/script/python_error.h"

#include <map>

namespace millrace {

namespace {

/// Each built-in exception with its base.
const std::map<std::string_view, std::string_view>& exceptionBases() {
  static const std::map<std::string_view, std::string_view> bases = {{"BaseException", ""},
                                                                     {"Exception", "BaseException"},
                                                                     {"KeyboardInterrupt", "BaseException"},
                                                                     {"SystemExit", "BaseException"},
                                                                     {"ArithmeticError", "Exception"},
                                                                     {"OverflowError", "ArithmeticError"},
                                                                     {"ZeroDivisionError", "ArithmeticError"},
                                                                     {"AssertionError", "Exception"},
                                                                     {"AttributeError", "Exception"},
                                                                     {"EOFError", "Exception"},
                                                                     {"ImportError", "Exception"},
                                                                     {"ModuleNotFoundError", "ImportError"},
                                                                     {"LookupError", "Exception"},
                                                                     {"IndexError", "LookupError"},
                                                                     {"KeyError", "LookupError"},
                                                                     {"NameError", "Exception"},
                                                                     {"OSError", "Exception"},
                                                                     {"FileExistsError", "OSError"},
                                                                     {"FileNotFoundError", "OSError"},
                                                                     {"PermissionError", "OSError"},
                                                                     {"RuntimeError", "Exception"},
                                                                     {"NotImplementedError", "RuntimeError"},
                                                                     {"StopIteration", "Exception"},
                                                                     {"SystemError", "Exception"},
                                                                     {"TypeError", "Exception"},
                                                                     {"ValueError", "Exception"},
                                                                     {"UnicodeDecodeError", "ValueError"}};
  return bases;
}

std::string_view usualExceptionName(std::string_view name) {
  return name == "IOError" || name == "EnvironmentError" ? "OSError" : name;
}

} // namespace

bool isBuiltinException(std::string_view name) { return exceptionBases().contains(usualExceptionName(name)); }

std::optional<bool> PythonError::isCaughtAs(std::string_view name) const {
  if (name == type || name == "BaseException" || (name == "Exception" && !isBuiltinException(type))) {
    return true;
  }
  if (!isBuiltinException(type) || !isBuiltinException(name)) {
    return std::nullopt;
  }
  for (std::string_view own = usualExceptionName(type); !own.empty(); own = exceptionBases().at(own)) {
    if (own == usualExceptionName(name)) {
      return true;
    }
  }
  return false;
}

void raisePython(std::string type, std::string message, ErrorCode code) {
  throw PythonError(Error(code, std::move(message)), std::move(type));
}

} // namespace millrace
