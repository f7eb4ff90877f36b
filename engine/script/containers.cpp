#include "engine/script/containers.h"

#include "engine/core/text.h"
#include "engine/kernels/slicing.h"
#include "engine/script/operators.h"
#include "engine/stages/registry.h"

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
    invalid("index {} is out of range for {} items", position, count);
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

Value numpyItem(const Value& array, const Value& index) {
  const bool picksRows =
      index.typeName() == "list" || (index.as<Symbol>() != nullptr && index.as<Symbol>()->shape.rank() > 0);
  return asNumpy(invoke(!picksRows                                ? "Tensor.__getitem__"
                        : toOperand(index).dtype() == DType::Bool ? "tf.boolean_mask"
                                                                  : "tf.gather",
                        {array, index}));
}

Sequence& mutableList(const Value& container) {
  if (isNumpy(container)) {
    unsupported("changing a NumPy array in place is not supported");
  }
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
  if (value.isRecord("file")) {
    return invoke("file.readlines", {value}).items();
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
  const std::vector<Value> items = iterateValue(container);
  return std::any_of(items.begin(), items.end(), [&](const Value& other) { return valuesEqual(item, other); });
}

Value getItem(const Value& container, const Value& index) {
  if (const auto* dict = container.as<Dict>()) {
    return dict->at(index);
  }
  if (const auto* text = container.as<Text>()) {
    return textItem(*text, index);
  }
  if (isNumpy(container)) {
    return numpyItem(container, index);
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
  auto& items = mutableList(container).items;
  items[itemPosition(index, items.size())] = value;
}

void deleteItem(const Value& container, const Value& index) {
  if (auto* dict = container.as<Dict>()) {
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
  return object.as<DatasetValue>() != nullptr ? unknownDatasetMethod(object, name, reason) : reason;
}

} // namespace millrace
