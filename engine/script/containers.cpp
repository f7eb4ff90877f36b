#include "engine/script/containers.h"

#include "engine/core/text.h"
#include "engine/kernels/slicing.h"
#include "engine/script/iterators.h"
#include "engine/script/numpy_arrays.h"
#include "engine/script/operators.h"
#include "engine/script/python_error.h"
#include "engine/stages/registry.h"
#include <bit>

namespace millrace {

namespace {

std::vector<Value> charactersOf(const Text& text) {
  std::vector<Value> characters;
  requireItemCount(std::ssize(text.text));
  for (std::string_view rest = text.text; !rest.empty();) {
    const char* start = rest.data();
    if (text.kind == Text::Kind::Bytes) {
      characters.emplace_back(int{static_cast<unsigned char>(*start)});
      rest.remove_prefix(1);
    } else {
      takeCodePoint(rest);
      characters.emplace_back(std::string(start, rest.data()));
    }
  }
  return characters;
}

std::size_t itemPosition(const Value& index, std::size_t count) {
  const std::int64_t position = index.toInteger();
  const auto size = static_cast<std::int64_t>(count);
  if (position < -size || position >= size) {
    raisePython("IndexError", fmt::format("index {} is out of range for {} items", position, count));
  }
  return position < 0 ? position + size : position;
}

std::vector<Value> slicedItems(const std::vector<Value>& items, const Value& slice) {
  const auto bound = [&](const char* name) {
    return slice.field(name).isNone() ? std::nullopt : std::optional(slice.field(name).toInteger());
  };
  const SliceRange range = resolveSlice(bound("start"), bound("stop"), bound("step").value_or(1), std::ssize(items));
  std::vector<Value> result;
  result.reserve(range.count);
  for (std::int64_t i = 0; i < range.count; ++i) {
    result.push_back(items[range.start + i * range.step]);
  }
  return result;
}

Value textItem(const Text& text, const Value& index) {
  const std::vector<Value> characters = charactersOf(text);
  if (!index.isRecord("slice")) {
    return characters[itemPosition(index, characters.size())];
  }
  std::string result;
  for (const Value& character : slicedItems(characters, index)) {
    result += character.isNumber() ? std::string(1, static_cast<char>(character.toInteger())) : character.toText();
  }
  return std::make_shared<Text>(result, text.kind, index.field("start").isNone() ? text.literal : SourceSpan());
}

/// Raises Python's KeyError if it is missing.
const Value& dictEntry(const Dict& dict, const Value& key) {
  const bool isMissing = dict.find(key) == nullptr;
  try {
    return dict.at(key);
  } catch (const Error& error) {
    if (isMissing) {
      throw PythonError(error, "KeyError");
    }
    throw;
  }
}

/// Python's order comes from hashes. Those of strings differ in each run, so any order is one that Python could give;
/// those of small integers are the integers.
std::vector<Value> setInOrder(std::vector<Value> items) {
  const auto slots = std::max<std::int64_t>(8, static_cast<std::int64_t>(std::bit_ceil(items.size() * 5 / 3 + 1)));
  const auto isSmall = [&](const Value& item) {
    const bool isWhole = item.get<std::int64_t>() != nullptr || item.get<bool>() != nullptr ||
                         (isNumpy(item) && isInteger(item.as<Symbol>()->dtype));
    return isWhole && item.toInteger() >= 0 && item.toInteger() < slots;
  };
  const auto holdsText = [](const Value& item) {
    const auto isText = [](const Value& part) { return part.as<Text>() != nullptr; };
    return isText(item) || (item.as<Sequence>() != nullptr && std::ranges::any_of(item.items(), isText));
  };
  if (std::ranges::all_of(items, isSmall)) {
    std::ranges::sort(items, {}, &Value::toInteger);
  } else if (items.size() > 1 && std::ranges::none_of(items, holdsText)) {
    unsupported("the order of this set is not known; sort it");
  }
  return items;
}

Sequence& mutableList(const Value& container) {
  if (container.typeName() != "list") {
    container.failOnType("a list or dict to change");
  }
  return *container.as<Sequence>();
}

/// An unknown method of a dataset stays in the graph as an `apply` stage, marked with the reason.
Value unknownDatasetMethod(const Value& dataset, const std::string& name, const Value& reason) {
  static const std::set<std::string_view> transformations = {"snapshot", "rejection_resample", "batch_with_padding"};
  if (!transformations.contains(name) && suggestion(name, library().membersOf("Dataset")).empty()) {
    return reason;
  }
  return Value::function([=](const Arguments& arguments) {
    auto method = std::make_shared<Unsupported>(*reason.as<Unsupported>());
    method->recipe = std::make_shared<Recipe>(Recipe{"lambda dataset: dataset." + name, arguments});
    return invoke("Dataset.apply", {dataset, method});
  });
}

} // namespace

Value derivedText(const Text& source, std::string text) {
  return std::make_shared<Text>(std::move(text), source.kind, source.literal);
}

std::vector<Value> iterateValue(const Value& value) {
  if (const auto* text = value.as<Text>()) {
    return charactersOf(*text);
  }
  if (value.as<DatasetValue>() != nullptr) {
    unsupported("a script cannot read a dataset's elements while it is imported");
  }
  if (isUsedUp(value)) {
    return remainingItems(stepThrough(value));
  }
  if (value.typeName() == "set") {
    return setInOrder(itemsInAnyOrder(value));
  }
  std::vector<Value> items;
  if (const auto* dict = value.as<Dict>()) {
    for (const auto& [key, item] : dict->items()) {
      items.push_back(key);
    }
  } else if (isTensorLike(value)) {
    for (std::int64_t i = 0, count = lengthOf(value); i < count; ++i) {
      items.push_back(getItem(value, i));
    }
  } else {
    items = value.items();
  }
  requireItemCount(std::ssize(items));
  return items;
}

std::vector<Value> itemsInAnyOrder(const Value& value) {
  if (value.typeName() != "set") {
    return iterateValue(value);
  }
  requireItemCount(std::ssize(value.items()));
  return value.items();
}

std::int64_t lengthOf(const Value& value) {
  if (const auto* text = value.as<Text>()) {
    return std::ssize(charactersOf(*text));
  }
  if (const auto* dict = value.as<Dict>()) {
    return std::ssize(dict->items());
  }
  if (isTensorLike(value)) {
    const Shape shape = toShape(getAttribute(value, "shape"));
    if (shape.isScalar() || shape.dim(0) == unknownDim) {
      invalid("a tensor of shape {} has no length that is known before the pipeline runs; use tf.shape", shape);
    }
    return shape[0];
  }
  const auto method = value.as<Sequence>() == nullptr ? findAttribute(value, "__len__") : std::nullopt;
  return method ? method->call({}).toInteger() : std::ssize(value.items());
}

bool containsValue(const Value& container, const Value& item) {
  if (const auto* dict = container.as<Dict>()) {
    return dict->find(item) != nullptr;
  }
  if (const auto* text = container.as<Text>()) {
    return text->text.find(item.toText()) != std::string::npos;
  }
  if (isNumpy(container)) {
    return isTruthy(invoke("np.any", {compareValues("==", container, item)}));
  }
  const NextItem next = stepThrough(container.typeName() == "set" ? Value::list(container.items()) : container);
  while (const std::optional<Value> other = next()) {
    if (valuesEqual(item, *other)) {
      return true;
    }
  }
  return false;
}

Value getItem(const Value& container, const Value& index) {
  if (const auto* dict = container.as<Dict>()) {
    return dictEntry(*dict, index);
  }
  if (const auto* text = container.as<Text>()) {
    return textItem(*text, index);
  }
  if (isNumpy(container)) {
    return arrayItem(container, index);
  }
  if (container.isRecord("Match")) {
    return getItem(container.field("captured"), index);
  }
  if (const auto* sequence = container.as<Sequence>()) {
    if (sequence->kind == Sequence::Kind::UnknownShape) {
      return index.isRecord("slice") ? container : Value();
    }
    if (index.isRecord("slice")) {
      return std::make_shared<Sequence>(sequence->kind, slicedItems(sequence->items, index));
    }
    if (isSymbolic(index)) {
      invalid("a Python list cannot be indexed by a tensor; use tf.gather");
    }
    return sequence->items[itemPosition(index, sequence->items.size())];
  }
  const auto method = findAttribute(container, "__getitem__");
  if (!method) {
    container.failOnType("something that can be indexed");
  }
  return method->call({{index}});
}

void setItem(const Value& container, const Value& index, const Value& value) {
  if (auto* dict = container.as<Dict>()) {
    dict->set(index, value);
    return;
  }
  if (isNumpy(container)) {
    setArrayItems(container, index, value);
    return;
  }
  auto& items = mutableList(container).items;
  items[itemPosition(index, items.size())] = value;
}

void deleteItem(const Value& container, const Value& index) {
  if (auto* dict = container.as<Dict>()) {
    dictEntry(*dict, index);
    dict->erase(index);
    return;
  }
  auto& items = mutableList(container).items;
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(itemPosition(index, items.size())));
}

Value makeSet(const std::vector<Value>& items) {
  const auto distinct = std::make_shared<Dict>();
  for (const Value& item : items) {
    distinct->set(item, {});
  }
  return std::make_shared<Sequence>(Sequence::Kind::Set, iterateValue(distinct));
}

std::optional<Value> findAttribute(const Value& object, const std::string& name) {
  if (object.object() != nullptr) {
    if (auto own = object.object()->attribute(name)) {
      return own;
    }
  }
  const FunctionDescriptor* member =
      object.as<Instance>() == nullptr ? library().findFunction(object.typeName() + "." + name) : nullptr;
  if (member == nullptr) {
    return std::nullopt;
  }
  return member->isProperty
             ? callFunction(*member, {{object}})
             : Value(std::make_shared<BoundMethod>(object, std::make_shared<LibraryFunction>(*member), name));
}

std::optional<Value> probeAttribute(const Value& object, const std::string& name) {
  object.requireSupported();
  std::optional<Value> found = findAttribute(object, name);
  const bool isScripts = (object.as<Instance>() != nullptr && !object.isSameAs(Trace::current().flags)) ||
                         object.as<UserClass>() != nullptr;
  const bool isPlain = object.object() == nullptr || object.as<Text>() != nullptr || object.as<Dict>() != nullptr ||
                       object.typeName() == "list" || object.typeName() == "tuple";
  const bool isKnown = found ? object.as<Module>() == nullptr ||
                                   (found->as<Unsupported>() == nullptr && name != "contrib" &&
                                    std::ranges::count(library().membersOf(object.as<Module>()->path), name) > 0)
                             : (isScripts && !name.starts_with("__")) ||
                                   (isPlain && (name == "shape" || name == "dtype" || name == "numpy"));
  if (!isKnown) {
    unsupported("it is not known whether this {} has the attribute {}", object.typeName(), name);
  }
  if (found) {
    found->requireSupported();
  }
  return found;
}

Value getAttribute(const Value& object, const std::string& name) {
  object.requireSupported();
  if (const auto found = findAttribute(object, name)) {
    return *found;
  }
  std::vector<std::string> known = library().membersOf(object.typeName());
  const auto* instance = object.as<Instance>();
  const UserClass* type = instance != nullptr ? instance->type.get() : object.as<UserClass>();
  if (instance != nullptr) {
    for (const auto& [other, value] : instance->attributes) {
      known.push_back(other);
    }
  }
  if (type != nullptr) {
    for (const auto& [other, value] : type->members) {
      known.push_back(other);
    }
  }
  const Value reason = unsupportedValue(fmt::format("{}.{} is not supported or does not exist{}",
                                                    type != nullptr ? type->syntax->text : object.typeName(), name,
                                                    suggestion(name, known)));
  const Value member = unknownMember(object, name, reason.as<Unsupported>()->reason);
  return object.as<DatasetValue>() != nullptr ? unknownDatasetMethod(object, name, member) : member;
}

} // namespace millrace
