#pragma once

#include "engine/function/value.h"
#include <algorithm>
#include <utility>

namespace millrace {

/// Gives the next item, or nothing at the end.
using NextItem = std::function<std::optional<Value>()>;

/// What `iter`, `zip`, `map` and a generator expression give: each item is computed when it is taken, and only once.
struct ItemStream final : Object {
  explicit ItemStream(NextItem step) : next(std::move(step)) {}
  std::string typeName() const override { return "iterator"; }

  NextItem next;
};

struct OpenFile final : Object {
  OpenFile(std::string text, Text::Kind textKind) : content(std::move(text)), kind(textKind) {}
  std::string typeName() const override { return "file"; }
  /// These give empty text at the end.
  Value readLine() {
    return readUpTo(content.empty() ? 0 : std::min(content.find('\n', position), content.size() - 1) + 1);
  }
  Value readRest() { return readUpTo(content.size()); }
  Value readUpTo(std::size_t end) {
    const std::size_t start = std::exchange(position, end);
    return std::make_shared<Text>(content.substr(start, end - start), kind);
  }

  std::string content;
  Text::Kind kind;
  std::size_t position = 0;
};

/// Whether iterating over it uses it up.
inline bool isUsedUp(const Value& value) {
  return value.as<ItemStream>() != nullptr || value.as<OpenFile>() != nullptr;
}
/// Iterates as a `for` loop does, which sees changes to a list and leaves an iterator where it stops.
NextItem stepThrough(const Value& value);
std::vector<Value> remainingItems(const NextItem& next);

} // namespace millrace
