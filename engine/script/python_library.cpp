#include "engine/script/python_library.h"

#include "engine/core/text.h"
#include "engine/kernels/kernels.h"
#include "engine/script/not_imported.h"
#include "engine/script/objects.h"
#include "engine/script/operators.h"
#include "engine/stages/data_api.h"
#include "engine/stages/registry.h"

namespace millrace {

const Library& library() {
  static const Library instance = [] {
    Library all;
    registerDataApi(all);
    registerElementDescriptions(all, resolveLibraryName);
    registerKernels(all);
    all.startFamily("Python");
    registerBuiltins(all);
    all.add(
        notImportedName, "reason", "Marks a value that import or capture has no source for.", [](Call& call) -> Value {
          unsupported("{}{}", call.text("reason"), call.text("reason").ends_with(capturePointer) ? "" : capturePointer);
        });
    registerStringMethods(all);
    registerContainerMethods(all);
    registerFileModules(all);
    registerStandardModules(all);
    registerProgramModules(all);
    registerRegexModule(all);
    registerNumpy(all);
    return all;
  }();
  return instance;
}

std::vector<Value> sortedItems(const std::vector<Value>& items, Call& call) {
  std::vector<std::pair<Value, Value>> keyed;
  keyed.reserve(items.size());
  for (const Value& item : items) {
    keyed.emplace_back(call.has("key") ? call["key"].call({{item}}) : item, item);
  }
  call.accept({"key"});
  const bool reverse = call.flag("reverse");
  std::stable_sort(keyed.begin(), keyed.end(), [&](const auto& a, const auto& b) {
    return reverse ? valueLess(b.first, a.first) : valueLess(a.first, b.first);
  });
  std::vector<Value> sorted;
  sorted.reserve(keyed.size());
  for (const auto& [key, item] : keyed) {
    sorted.push_back(item);
  }
  return sorted;
}

void requireUtf8(std::string_view text, const std::string& encoding) {
  const std::string name = replacedAll(replacedAll(asciiLower(encoding), "-", ""), "_", "");
  const bool extendsAscii = name == "ascii" || name == "latin1" || name == "iso88591" || name == "cp1252";
  if (name == "utf8" ? !isValidUtf8(text)
                     : !extendsAscii || std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; })) {
    unsupported("this text is not supported in the encoding {}", encoding);
  }
}

Value textList(const std::vector<std::string>& texts) { return Value::list({texts.begin(), texts.end()}); }

} // namespace millrace
