#include "engine/script/iterators.h"

#include "engine/script/containers.h"
#include "engine/script/operators.h"

namespace millrace {

NextItem stepThrough(const Value& value) {
  if (isUsedUp(value)) {
    return [value]() -> std::optional<Value> {
      Trace::current().spend();
      value.requireSupported();
      if (const auto stream = value.share<ItemStream>()) {
        return stream->next();
      }
      const Value line = value.as<OpenFile>()->readLine();
      return isTruthy(line) ? std::optional(line) : std::nullopt;
    };
  }
  if (isNumpy(value)) {
    return [value, count = lengthOf(value), at = std::int64_t{0}]() mutable {
      return at < count ? std::optional(getItem(value, at++)) : std::nullopt;
    };
  }
  return [list = value.typeName() == "list" ? value : Value::list(iterateValue(value)), at = std::size_t{0}]() mutable {
    return at < list.items().size() ? std::optional(list.items()[at++]) : std::nullopt;
  };
}

std::vector<Value> remainingItems(const NextItem& next) {
  std::vector<Value> items;
  while (auto item = next()) {
    items.push_back(std::move(*item));
    if (std::ssize(items) > limits::scriptItems) {
      requireItemCount(std::ssize(items));
    }
  }
  return items;
}

} // namespace millrace
