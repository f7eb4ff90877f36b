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
Value textList(const std::vector<std::string>& texts);

} // namespace millrace
