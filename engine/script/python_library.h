#pragma once

#include "engine/function/library.h"

namespace millrace {

void registerBuiltins(Library& library);
void registerStringMethods(Library& library);
void registerContainerMethods(Library& library);
void registerFileModules(Library& library);
void registerStandardModules(Library& library);
void registerProgramModules(Library& library);
void registerRegexModule(Library& library);
void registerNumpy(Library& library);

/// A stable sort, as `sorted` does it, by the call's `key` and `reverse`.
std::vector<Value> sortedItems(const std::vector<Value>& items, Call& call);
/// Fails unless `text` is valid UTF-8, and has the same bytes in that encoding.
void requireUtf8(std::string_view text, const std::string& encoding);
Value textList(const std::vector<std::string>& texts);

} // namespace millrace
