#include "engine/core/text.h"
#include "engine/kernels/text_operations.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/operators.h"
#include "engine/script/python_error.h"
#include "engine/script/python_library.h"
#include <re2/re2.h>

namespace millrace {

namespace {

const Text& selfText(Call& call) { return call.object<Text>("self", "a string"); }
std::vector<Value>& selfItems(Call& call) { return call.object<Sequence>("self", "a list").items; }
Dict& selfDict(Call& call) { return call.object<Dict>("self", "a dict"); }

/// For the few characters that Python treats specially.
void refuseCharacters(const std::string& text, const RE2& special) {
  if (std::string found; RE2::PartialMatch(text, special, &found)) {
    unsupported("this is not supported for text that holds {}", pythonQuoted(found));
  }
}

void refuseUnusualSpaces(const Text& self, const std::string& text, bool onlyAtEnds) {
  static const RE2 anywhere(R"(([^\P{Z} ]|[\x1c-\x1f\x{85}]))");
  static const RE2 atEnds(fmt::format("(^{0}|{0}$)", anywhere.pattern()));
  if (self.kind == Text::Kind::Str) {
    refuseCharacters(text, onlyAtEnds ? atEnds : anywhere);
  }
}

Value changedCase(Call& call, bool toUpper) {
  static const RE2 special(R"(([ßİΣŉǰΐΰ\x{587}\x{1e96}-\x{1e9a}\x{1f50}-\x{1ffc}\x{fb00}-\x{fb17}]))");
  static const RE2 specialInLower("([İΣ])");
  refuseCharacters(selfText(call).text, toUpper ? special : specialInLower);
  return derivedText(selfText(call), changeUnicodeCase(selfText(call).text, toUpper));
}

Value stripText(Call& call, bool left, bool right) {
  const std::string set = call.has("chars") ? call.text("chars") : " \t\n\r\f\v";
  static const RE2 wide(R"(([^\x00-\x7f]))");
  refuseCharacters(set, wide);
  std::string text = selfText(call).text;
  if (right) {
    text.erase(text.find_last_not_of(set) + 1);
  }
  if (left) {
    text.erase(0, text.find_first_not_of(set));
  }
  if (!call.has("chars")) {
    refuseUnusualSpaces(selfText(call), text, true);
  }
  return derivedText(selfText(call), text);
}

Value splitMethod(Call& call, bool fromRight) {
  const auto oriented = [&](std::string_view text) {
    return fromRight ? std::string(text.rbegin(), text.rend()) : std::string(text);
  };
  const std::string text = oriented(selfText(call).text);
  if (!call.has("sep")) {
    refuseUnusualSpaces(selfText(call), selfText(call).text, false);
  } else if (call.text("sep").empty()) {
    unsupported("an empty separator is not supported");
  }
  std::vector<std::string_view> pieces;
  splitLikePython(text, oriented(call.has("sep") ? call.text("sep") : ""), call.integer("maxsplit"), pieces);
  requireItemCount(std::ssize(pieces));
  std::vector<Value> parts;
  parts.reserve(pieces.size());
  for (const std::string_view piece : pieces) {
    parts.emplace_back(std::make_shared<Text>(oriented(piece), selfText(call).kind));
  }
  if (fromRight) {
    std::reverse(parts.begin(), parts.end());
  }
  return Value::list(std::move(parts));
}

Value hasAffix(Call& call, bool atStart) {
  const std::string& text = selfText(call).text;
  const std::vector<Value> affixes =
      call["affix"].as<Sequence>() != nullptr ? call["affix"].items() : std::vector{call["affix"]};
  return std::any_of(affixes.begin(), affixes.end(), [&](const Value& affix) {
    return atStart ? text.starts_with(affix.toText()) : text.ends_with(affix.toText());
  });
}

Value joinMethod(Call& call) {
  const std::vector<Value> items = iterateValue(call["items"]);
  std::vector<std::string> parts;
  std::int64_t length = 0;
  for (const Value& item : items) {
    length += std::ssize(parts.emplace_back(item.toText())) + std::ssize(selfText(call).text);
    if (length > limits::scriptItems) {
      break;
    }
  }
  requireItemCount(length);
  return derivedText(!items.empty() && items.front().as<Text>() != nullptr ? *items.front().as<Text>() : selfText(call),
                     joined(parts, selfText(call).text));
}

Value formatMethod(Call& call) {
  const Arguments arguments = spreadArguments(call);
  const Text* first = selfText(call).text.starts_with('{') && !arguments.positional.empty()
                          ? arguments.positional.front().as<Text>()
                          : nullptr;
  return std::make_shared<Text>(braceFormat(selfText(call).text, arguments), Text::Kind::Str,
                                first != nullptr ? first->literal : selfText(call).literal);
}

std::int64_t positionIn(const std::vector<Value>& items, const Value& wanted) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const Value& item) { return valuesEqual(item, wanted); });
  if (found == items.end()) {
    raisePython("ValueError", wanted.repr() + " is not among the items");
  }
  return found - items.begin();
}

Value dictColumn(Call& call, std::string_view type, const std::function<Value(const Dict::Item&)>& pick) {
  std::vector<Value> items;
  for (const Dict::Item& item : selfDict(call).items()) {
    items.push_back(pick(item));
  }
  Value column = Value::list(std::move(items));
  column.as<Sequence>()->standsFor = type;
  return column;
}

/// The text before the first occurrence of the `sub` argument, the occurrence, and the rest.
std::vector<Value> partitioned(Call& call) {
  const std::vector<Value> parts = invoke("str.split", {call["self"], call["sub"], 1}).items();
  return parts.size() == 1 ? std::vector<Value>{call["self"], "", ""}
                           : std::vector{derivedText(selfText(call), parts[0].toText()), call["sub"], parts[1]};
}

Value withoutAffix(Call& call, bool atStart) {
  const std::string& text = selfText(call).text;
  const std::size_t length = isTruthy(hasAffix(call, atStart)) ? call.text("affix").size() : 0;
  return atStart ? Value(text.substr(length)) : derivedText(selfText(call), text.substr(0, text.size() - length));
}

void registerStringSearches(Library& library) {
  library.add("str.partition", "self, sub", "What comes before, the first occurrence, and the rest.",
              [](Call& call) { return Value::tuple(partitioned(call)); });
  library.add("str.find", "self, sub", "The position of the first occurrence, or -1.", [](Call& call) -> Value {
    return containsValue(call["self"], call["sub"]) ? lengthOf(partitioned(call)[0]) : -1;
  });
  library.add("str.count", "self, sub", "The number of occurrences.",
              [](Call& call) -> Value { return lengthOf(invoke("str.split", {call["self"], call["sub"]})) - 1; });
  library.add("str.removeprefix", "self, affix", "Without that start.",
              [](Call& call) { return withoutAffix(call, true); });
  library.add("str.removesuffix", "self, affix", "Without that end.",
              [](Call& call) { return withoutAffix(call, false); });
  for (const char side : {'<', '>'}) {
    library.add(side == '<' ? "str.ljust" : "str.rjust", "self, width, fillchar=' '", "Pads to a width.",
                [side](Call& call) -> Value {
                  return formatValue(call["self"],
                                     fmt::format("{}{}{}s", call.text("fillchar"), side, call.integer("width")));
                });
  }
}

void registerDictMethods(Library& library) {
  library.add("dict.keys", "self", "The keys.", [](Call& call) {
    return dictColumn(call, "dict_keys", [](const Dict::Item& item) { return item.first; });
  });
  library.add("dict.values", "self", "The values.", [](Call& call) {
    return dictColumn(call, "dict_values", [](const Dict::Item& item) { return item.second; });
  });
  library.add("dict.items", "self", "Pairs of key and value.", [](Call& call) {
    return dictColumn(call, "dict_items",
                      [](const Dict::Item& item) { return Value::tuple({item.first, item.second}); });
  });
  library.add("dict.copy", "self", "A shallow copy.", [](Call& call) -> Value {
    Trace::current().spend(std::ssize(selfDict(call).items()));
    return std::make_shared<Dict>(selfDict(call));
  });
  library.add("dict.get", "self, key, default=None", "A value, or the default.", [](Call& call) {
    const Value fallback = call["default"];
    return selfDict(call).find(call["key"]) != nullptr ? selfDict(call).at(call["key"]) : fallback;
  });
  library.add("dict.pop", "self, key, default=None", "Removes a key and gives its value.", [](Call& call) {
    call.accept({"default"});
    if (call.wasGiven("default") && selfDict(call).find(call["key"]) == nullptr) {
      return call["default"];
    }
    Value value = getItem(call["self"], call["key"]);
    selfDict(call).erase(call["key"]);
    return value;
  });
  library.add("dict.setdefault", "self, key, default=None", "A value, set first if it is missing.", [](Call& call) {
    selfDict(call).set(call["key"], invoke("dict.get", {call["self"], call["key"], call["default"]}));
    return selfDict(call).at(call["key"]);
  });
  library.add("dict.update", "self, other=(), **kwargs", "Sets several keys.", [](Call& call) {
    for (const Value& source : {call["other"], call["kwargs"]}) {
      for (const Value& item : iterateValue(source)) {
        const bool isDict = source.as<Dict>() != nullptr;
        selfDict(call).set(isDict ? item : getItem(item, 0), isDict ? getItem(source, item) : getItem(item, 1));
      }
    }
    return Value();
  });
}

} // namespace

void registerStringMethods(Library& library) {
  registerStringSearches(library);
  library.add("str.format", "self, *args, **kwargs", "Fills in the fields in braces.", formatMethod);
  library.add("{str,bytes}.join", "self, items", "Joins the items with this between them.", joinMethod);
  library.add("{str,bytes}.split", "self, sep=None, maxsplit=-1", "Splits at a separator, or at white space.",
              [](Call& call) { return splitMethod(call, false); });
  library.add("str.rsplit", "self, sep=None, maxsplit=-1", "Splits from the right.",
              [](Call& call) { return splitMethod(call, true); });
  library.add("str.splitlines", "self", "The lines.", [](Call& call) {
    static const RE2 lineEnd(R"(\r\n|[\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}])");
    std::string text = selfText(call).text;
    RE2::GlobalReplace(&text, lineEnd, "\n");
    Value lines = invoke("str.split", {text, "\n"});
    if (lines.items().back().toText().empty()) {
      lines.as<Sequence>()->items.pop_back();
    }
    return lines;
  });
  library.add("{str,bytes}.strip", "self, chars=None", "Removes characters from both ends.",
              [](Call& call) { return stripText(call, true, true); });
  library.add("str.lstrip", "self, chars=None", "Removes characters from the start.",
              [](Call& call) { return stripText(call, true, false); });
  library.add("str.rstrip", "self, chars=None", "Removes characters from the end.",
              [](Call& call) { return stripText(call, false, true); });
  library.add("str.lower", "self", "In lower case.", [](Call& call) { return changedCase(call, false); });
  library.add("str.upper", "self", "In upper case.", [](Call& call) { return changedCase(call, true); });
  library.add("str.replace", "self, old, new, count=-1", "Replaces occurrences.", [](Call& call) {
    return invoke("str.join", {call["new"], invoke("str.split", {call["self"], call["old"], call["count"]})});
  });
  library.add("str.startswith", "self, affix", "Whether it starts so.",
              [](Call& call) { return hasAffix(call, true); });
  library.add("str.endswith", "self, affix", "Whether it ends so.", [](Call& call) { return hasAffix(call, false); });
  library.add("str.isdigit", "self", "Whether it is all digits.", [](Call& call) -> Value {
    const std::string& text = selfText(call).text;
    static const RE2 otherDigit(R"(([^\PN0-9]))");
    refuseCharacters(text, otherDigit);
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  });
  library.add("str.zfill", "self, width", "Pads with zeros on the left.", [](Call& call) -> Value {
    const std::string& text = selfText(call).text;
    const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
    const std::int64_t zeros = std::max<std::int64_t>(call.integer("width") - lengthOf(call["self"]), 0);
    requireItemCount(zeros);
    return text.substr(0, sign) + std::string(zeros, '0') + text.substr(sign);
  });
  library.add("str.encode", "self, encoding='utf-8'", "The UTF-8 bytes.", [](Call& call) -> Value {
    requireUtf8(selfText(call).text, call.text("encoding"));
    return std::make_shared<Text>(selfText(call).text, Text::Kind::Bytes, selfText(call).literal);
  });
  library.add("bytes.decode", "self, encoding='utf-8'", "The UTF-8 text.", [](Call& call) -> Value {
    requireUtf8(selfText(call).text, call.text("encoding"));
    return selfText(call).text;
  });
}

void registerContainerMethods(Library& library) {
  registerDictMethods(library);
  library.add("list.append", "self, item", "Adds an item.", [](Call& call) {
    selfItems(call).push_back(call["item"]);
    return Value();
  });
  library.add("list.extend", "self, items", "Adds several items.", [](Call& call) {
    const std::vector<Value> added = iterateValue(call["items"]);
    if (std::ssize(selfItems(call)) + std::ssize(added) > limits::scriptItems) {
      requireItemCount(std::ssize(selfItems(call)) + std::ssize(added));
    }
    selfItems(call).insert(selfItems(call).end(), added.begin(), added.end());
    return Value();
  });
  library.add("list.insert", "self, index, item", "Adds an item at a position.", [](Call& call) {
    auto& items = selfItems(call);
    const std::int64_t index = call.integer("index");
    items.insert(items.begin() +
                     std::clamp<std::int64_t>(index < 0 ? index + std::ssize(items) : index, 0, std::ssize(items)),
                 call["item"]);
    return Value();
  });
  library.add("list.pop", "self, index=-1", "Removes an item and gives it.", [](Call& call) {
    Value item = getItem(call["self"], call["index"]);
    deleteItem(call["self"], call["index"]);
    return item;
  });
  library.add("list.remove", "self, item", "Removes the first equal item.", [](Call& call) {
    deleteItem(call["self"], positionIn(selfItems(call), call["item"]));
    return Value();
  });
  library.add("{list,tuple}.index", "self, item", "The position of the first equal item.",
              [](Call& call) -> Value { return positionIn(selfItems(call), call["item"]); });
  library.add("{list,tuple}.count", "self, item", "The number of equal items.", [](Call& call) -> Value {
    return std::count_if(selfItems(call).begin(), selfItems(call).end(),
                         [&](const Value& item) { return valuesEqual(item, call["item"]); });
  });
  library.add("list.sort", "self, key=None, reverse=False", "Sorts in place.", [](Call& call) {
    selfItems(call) = sortedItems(iterateValue(call["self"]), call);
    return Value();
  });
  library.add("list.reverse", "self", "Reverses in place.", [](Call& call) {
    std::reverse(selfItems(call).begin(), selfItems(call).end());
    return Value();
  });
  library.add("list.copy", "self", "A shallow copy.", [](Call& call) { return Value::list(selfItems(call)); });
  library.add("set.add", "self, item", "Adds an item if it is new.", [](Call& call) {
    if (!containsValue(call["self"], call["item"])) {
      selfItems(call).push_back(call["item"]);
    }
    return Value();
  });
}

} // namespace millrace
