#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What an editor asks of Python that need not parse. Nothing here fails, and every view points into the code given.

namespace millrace {

struct BoundName {
  /// Local is a lambda's parameter or a loop's variable.
  enum class Kind : std::uint8_t { Function, Parameter, Assigned, Imported, Local };

  Kind kind;
  std::string_view name;
  /// Bound by a def, assignment or import that is not indented.
  bool isTopLevel = false;
  /// A function's name with its parameters, or the first line of an assignment or import.
  std::string_view source;
  /// Of a function, as written.
  std::vector<std::string_view> parameters;
  /// The dotted name that an import stands for.
  std::string importPath;
};

struct UnclosedCall {
  /// The dotted name before the bracket.
  std::string_view callee;
  /// The position of the argument that is being written, and its keyword if it has one.
  std::size_t argument = 0;
  std::string_view keyword;
};

/// In the order in which they are written.
std::vector<BoundName> boundNamesOf(std::string_view code);
/// The items of a list such as "x, size=[1, 2]", as written.
std::vector<std::string_view> parametersOfSignature(std::string_view signature);
/// The names and dots with which the code ends, such as "tf.io." or ".sha". Absent in a string, comment or number.
std::optional<std::string_view> dottedNameAtEnd(std::string_view code);
/// The innermost round bracket that is still open at the end, unless it is that of a def.
std::optional<UnclosedCall> unclosedCallAtEnd(std::string_view code);
/// What stands between the quotes, if the code is one string literal without a prefix.
std::optional<std::string_view> plainStringIn(std::string_view code);

} // namespace millrace
