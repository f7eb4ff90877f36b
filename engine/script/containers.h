#pragma once

#include "engine/script/objects.h"

namespace millrace {

/// Everything that iterating over `value` gives.
std::vector<Value> iterateValue(const Value& value);
/// The same for a use to which their order does not matter.
std::vector<Value> itemsInAnyOrder(const Value& value);
std::int64_t lengthOf(const Value& value);
bool containsValue(const Value& container, const Value& item);
Value getItem(const Value& container, const Value& index);
void setItem(const Value& container, const Value& index, const Value& value);
void deleteItem(const Value& container, const Value& index);
Value makeSet(const std::vector<Value>& items);

/// An attribute, method or property; nothing if there is none.
std::optional<Value> findAttribute(const Value& object, const std::string& name);
/// The same for `hasattr`: fails unless it is certain whether Python has the attribute.
std::optional<Value> probeAttribute(const Value& object, const std::string& name);
/// As findAttribute, but Unsupported, with a suggestion, if there is none.
Value getAttribute(const Value& object, const std::string& name);

/// New text of the same kind that still starts with the same literal.
Value derivedText(const Text& source, std::string text);

} // namespace millrace
