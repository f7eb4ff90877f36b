#pragma once

#include "engine/document/document.h"
#include "engine/script/syntax.h"
#include <optional>

namespace millrace {

/// The argument that holds a map's or a filter's function.
inline const char* functionArgumentOf(const proto::Stage& stage) {
  return stage.op() == "filter" ? "predicate" : "map_func";
}
/// The statements that these stages' arguments put before their functions, each once.
std::string preludeOf(const std::vector<const proto::Stage*>& stages);

/// Fails with Unimplemented if the functions of `after` spell out a value that those of `before` take from a name, or,
/// where `readsShapes`, from a shape. They would then be right only for today's flags and files.
void requireNoSpeltValues(const std::vector<const proto::Stage*>& before, const std::vector<const proto::Stage*>& after,
                          const std::string& addedDefinitions, bool readsShapes);

/// Each way to cut a `def` in two between its statements, the latest first. The second half takes what the first
/// returns.
std::vector<std::pair<std::string, std::string>> halvesOf(const std::string& source, const std::string& secondPrefix);

/// A first statement such as `x = (x - MEAN) / STD`, in a `def` of just `x`: its place, and its value with `operand`
/// for `x`. Nothing if there is none.
std::optional<std::pair<SourceSpan, std::string>> firstConversionOf(const std::string& source,
                                                                    const std::string& operand);
/// A `def` of `parameter` that runs the `lines`, gives `value` to the old parameters, and goes on as the old function
/// did, perhaps without its first statement. Fails with Unimplemented if it uses one of those names itself.
std::string withComputedArguments(const std::string& source, const std::string& parameter,
                                  const std::vector<std::string>& lines, const std::string& value, bool skipsFirst);

/// The source with the `tf` calls that use no argument of the `def` made once, before it. Gives their variables too.
std::pair<std::string, std::vector<std::string>> withConstantsHoisted(const std::string& source);

} // namespace millrace
