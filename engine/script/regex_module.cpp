#include "engine/core/text.h"
#include "engine/script/containers.h"
#include "engine/script/python_library.h"
#include <re2/re2.h>

namespace millrace {

namespace {

Value searchText(Call& call, RE2::Anchor anchor) {
  const std::string source =
      (call["pattern"].isRecord("Pattern") ? call["pattern"].field("pattern") : call["pattern"]).toText();
  const RE2 pattern(source, RE2::Quiet);
  if (!pattern.ok()) {
    unsupported("RE2 does not take the pattern {}: {}", excerpt(source), pattern.error());
  }
  const std::string text = call.text("string");
  // Python's classes hold more than ASCII, and its $ also matches before a last line end.
  static const RE2 asciiClass(R"(\\[wWdDsSbB])");
  if ((std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; }) && RE2::PartialMatch(source, asciiClass)) ||
      (text.ends_with('\n') && source.find('$') != std::string::npos) || source.find("{,") != std::string::npos) {
    unsupported("the pattern {} is not supported on the text {}", excerpt(source), excerpt(text));
  }
  std::vector<re2::StringPiece> pieces(pattern.NumberOfCapturingGroups() + 1);
  if (!pattern.Match(text, 0, text.size(), anchor, pieces.data(), static_cast<int>(pieces.size()))) {
    return {};
  }
  std::vector<Value> groups;
  for (const re2::StringPiece& piece : pieces) {
    groups.push_back(piece.data() == nullptr ? Value() : Value(std::string(piece)));
  }
  return Value::record("Match", {{"captured", Value::tuple(std::move(groups))}});
}

} // namespace

void registerRegexModule(Library& library) {
  library.add("re.compile", "pattern", "A pattern, in RE2's syntax.",
              [](Call& call) { return Value::record("Pattern", {{"pattern", call["pattern"]}}); });
  library.add("{re,Pattern}.search", "pattern, string", "The first match, or None.",
              [](Call& call) { return searchText(call, RE2::UNANCHORED); });
  library.add("{re,Pattern}.match", "pattern, string", "A match at the start, or None.",
              [](Call& call) { return searchText(call, RE2::ANCHOR_START); });
  library.add("{re,Pattern}.fullmatch", "pattern, string", "A match of the whole, or None.",
              [](Call& call) { return searchText(call, RE2::ANCHOR_BOTH); });
  library.add("Match.group", "self, index=0", "What a group matched.",
              [](Call& call) { return getItem(call["self"].field("captured"), call["index"]); });
  library.add("Match.groups", "self", "What each group matched.", [](Call& call) {
    const auto& all = call["self"].field("captured").items();
    return Value::tuple({all.begin() + 1, all.end()});
  });
  library.add("re.escape", "text", "Escapes what is special in a pattern.", [](Call& call) -> Value {
    std::string escaped;
    for (const char c : call.text("text")) {
      escaped.append(std::string_view("()[]{}?*+-|^$\\.&~# \t\n\r\v\f").find(c) != std::string_view::npos ? "\\" : "")
          .append(1, c);
    }
    return escaped;
  });
}

} // namespace millrace
