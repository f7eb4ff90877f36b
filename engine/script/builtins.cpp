#include "engine/core/text.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/operators.h"
#include "engine/script/python_library.h"
#include <cmath>

namespace millrace {

namespace {

Value pythonRange(Call& call) {
  std::vector<Value> bounds = call["args"].items();
  if (bounds.empty() || bounds.size() > 3) {
    invalid("1 to 3 arguments are needed");
  }
  if (std::any_of(bounds.begin(), bounds.end(), isSymbolic)) {
    return invoke("tf.range", bounds);
  }
  const std::int64_t start = bounds.size() > 1 ? bounds[0].toInteger() : 0;
  const std::int64_t step = bounds.size() > 2 ? bounds[2].toInteger() : 1;
  const std::int64_t count =
      unaryOperator(
          "-", binaryOperator("//", binaryOperator("-", start, bounds[bounds.size() > 1 ? 1 : 0].toInteger()), step))
          .toInteger();
  requireItemCount(count);
  std::vector<Value> items;
  for (std::int64_t i = 0; i < count; ++i) {
    items.emplace_back(start + i * step);
  }
  return Value::list(std::move(items));
}

std::vector<Value> zippedItems(const std::vector<Value>& sources) {
  std::vector<std::vector<Value>> columns;
  std::size_t count = sources.empty() ? 0 : limits::scriptItems;
  for (const Value& source : sources) {
    count = std::min(count, columns.emplace_back(iterateValue(source)).size());
  }
  std::vector<Value> rows;
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<Value> row;
    row.reserve(columns.size());
    for (const auto& column : columns) {
      row.push_back(column[i]);
    }
    rows.push_back(Value::tuple(std::move(row)));
  }
  return rows;
}

Value extremeOf(Call& call, bool greatest) {
  const auto& given = call["args"].items();
  const std::vector<Value> items = given.size() == 1 ? iterateValue(given.front()) : given;
  if (items.empty()) {
    invalid("there are no items");
  }
  const auto keyOf = [&](const Value& item) {
    return call["kwargs"].as<Dict>()->items().empty() ? item : call["kwargs"].as<Dict>()->at("key").call({{item}});
  };
  Value best = items.front();
  for (const Value& item : std::span(items).subspan(1)) {
    if (isSymbolic(item) || isSymbolic(best)) {
      best = invoke(greatest ? "tf.maximum" : "tf.minimum", {best, item});
    } else if (greatest ? valueLess(keyOf(best), keyOf(item)) : valueLess(keyOf(item), keyOf(best))) {
      best = item;
    }
  }
  return best;
}

std::int64_t truncated(double number) {
  if (!(std::abs(number) < 0x1p63)) {
    invalid("{} cannot be an integer", number);
  }
  return static_cast<std::int64_t>(number);
}

Value convertNumber(const Value& value, bool toInteger) {
  if (isSymbolic(value)) {
    return invoke(toOperand(value).dtype() == DType::String ? "tf.strings.to_number" : "tf.cast",
                  {value, toInteger ? DType::Int32 : DType::Float32});
  }
  if (value.as<Text>() == nullptr) {
    return !toInteger                             ? Value(value.toNumber())
           : value.get<std::int64_t>() != nullptr ? value
                                                  : Value(truncated(value.toNumber()));
  }
  if (toInteger ? !parseInteger(value.toText()) : !parseDouble(value.toText())) {
    invalid("{} is not a number of that kind", value.repr());
  }
  return toInteger ? Value(*parseInteger(value.toText())) : Value(*parseDouble(value.toText()));
}

bool isInstanceOf(const Value& value, const Value& type) {
  const NestingGuard guard;
  value.requireSupported();
  if (const auto* choices = type.as<Sequence>()) {
    return std::any_of(choices->items.begin(), choices->items.end(),
                       [&](const Value& choice) { return isInstanceOf(value, choice); });
  }
  if (const auto* userClass = type.as<UserClass>()) {
    return value.as<Instance>() != nullptr && value.as<Instance>()->type &&
           value.as<Instance>()->type->derivesFrom(*userClass);
  }
  const std::string path = getAttribute(type, "__name__").toText();
  const std::string name = path.substr(path.rfind('.') + 1);
  return name == value.typeName() || (name == "int" && value.get<bool>() != nullptr) ||
         (name == "tuple" && value.as<Sequence>() != nullptr && value.as<Sequence>()->kind == Sequence::Kind::Tuple);
}

Value markBinding(Call& call, UserFunction::Binding binding) {
  call.object<UserFunction>("function", "a function").binding = binding;
  return call["function"];
}

void registerConversions(Library& library) {
  library.add("int", "x=0", "Converts to an integer.", [](Call& call) { return convertNumber(call["x"], true); });
  library.add("float", "x=0.0", "Converts to a float.", [](Call& call) { return convertNumber(call["x"], false); });
  library.add("bool", "x=False", "Converts to a bool.", [](Call& call) -> Value { return isTruthy(call["x"]); });
  library.add("str os.fspath", "x=''", "Converts to a string.", [](Call& call) -> Value {
    return std::make_shared<Text>(displayText(call["x"]), Text::Kind::Str,
                                  call["x"].as<Text>() != nullptr ? call["x"].as<Text>()->literal : SourceSpan());
  });
  library.add("repr", "x", "How a value is written.", [](Call& call) -> Value { return call["x"].repr(); });
  library.add("format", "x, spec=''", "Formats a value.",
              [](Call& call) -> Value { return formatValue(call["x"], call.text("spec")); });
  library.add("list iter", "items=()", "A new list.",
              [](Call& call) { return Value::list(iterateValue(call["items"])); });
  library.add("tuple", "items=()", "A new tuple.",
              [](Call& call) { return Value::tuple(iterateValue(call["items"])); });
  library.add("set frozenset", "items=()", "The distinct items, in the order in which they come.",
              [](Call& call) { return makeSet(iterateValue(call["items"])); });
  library.add("dict collections.OrderedDict", "*args, **kwargs", "A new dict.", [](Call& call) {
    Arguments arguments = spreadArguments(call);
    Value dict = std::make_shared<Dict>();
    arguments.positional.insert(arguments.positional.begin(), dict);
    invoke("dict.update", arguments.positional, arguments.named);
    return dict;
  });
  library.add("slice", "start, stop, step=None", "A slice.", [](Call& call) {
    return Value::record("slice", {{"start", call["start"]}, {"stop", call["stop"]}, {"step", call["step"]}});
  });
  library.add("ord", "character", "A character's code point.", [](Call& call) -> Value {
    const std::string text = call.text("character");
    std::string_view rest = text;
    return text.empty() ? -1 : takeCodePoint(rest);
  });
  library.add("chr", "code", "The character with a code point.", [](Call& call) -> Value {
    std::string text;
    appendCodePoint(text, static_cast<std::int32_t>(call.integer("code")));
    return text;
  });
}

void registerIteration(Library& library) {
  library.add("len", "x", "The number of items.", [](Call& call) -> Value {
    const auto* tensor = call["x"].as<Symbol>();
    return tensor != nullptr && !tensor->shape.isScalar() && tensor->shape.dim(0) == unknownDim
               ? getItem(invoke("tf.shape", {call["x"]}), 0)
               : Value(lengthOf(call["x"]));
  });
  library.add("range", "*args", "A list of integers.", pythonRange);
  library.add("zip", "*args", "Tuples of the items at each position.",
              [](Call& call) { return Value::list(zippedItems(call["args"].items())); });
  library.add("enumerate", "items, start=0", "Pairs of position and item.", [](Call& call) {
    std::vector<Value> items = iterateValue(call["items"]);
    for (std::int64_t position = call.integer("start"); Value & item : items) {
      item = Value::tuple({position, item});
      position = binaryOperator("+", position, 1).toInteger();
    }
    return Value::list(std::move(items));
  });
  library.add("sorted", "items, key=None, reverse=False", "The items in order.",
              [](Call& call) { return Value::list(sortedItems(iterateValue(call["items"]), call)); });
  library.add("reversed", "items", "The items, last first.", [](Call& call) {
    const auto items = iterateValue(call["items"]);
    return Value::list({items.rbegin(), items.rend()});
  });
  library.add("map", "function, *args", "The function's result for each item.", [](Call& call) {
    std::vector<Value> rows = zippedItems(call["args"].items());
    for (Value& row : rows) {
      row = call["function"].call({row.items()});
    }
    return Value::list(std::move(rows));
  });
  library.add("filter", "function, items", "The items for which the function is true.", [](Call& call) {
    std::vector<Value> items = iterateValue(call["items"]);
    std::erase_if(items, [&](const Value& item) {
      return !isTruthy(call.has("function") ? call["function"].call({{item}}) : item);
    });
    return Value::list(std::move(items));
  });
  library.add("next", "items", "Takes the first item of an iterator.", [](Call& call) {
    call["items"].requireSupported();
    return invoke("list.pop", {call["items"], 0});
  });
  library.add("any", "items", "Whether any item is true.", [](Call& call) -> Value {
    const auto items = iterateValue(call["items"]);
    return std::any_of(items.begin(), items.end(), isTruthy);
  });
  library.add("all", "items", "Whether all items are true.", [](Call& call) -> Value {
    const auto items = iterateValue(call["items"]);
    return std::all_of(items.begin(), items.end(), isTruthy);
  });
  library.add("min", "*args, **kwargs", "The least item.", [](Call& call) { return extremeOf(call, false); });
  library.add("max", "*args, **kwargs", "The greatest item.", [](Call& call) { return extremeOf(call, true); });
  library.add("sum", "items, start=0", "The sum of the items.", [](Call& call) {
    Value total = call["start"];
    for (const Value& item : iterateValue(call["items"])) {
      total = binaryOperator("+", total, item);
    }
    return total;
  });
}

void registerObjectBuiltins(Library& library) {
  library.add("isinstance", "value, type", "Whether a value is of a type.",
              [](Call& call) -> Value { return isInstanceOf(call["value"], call["type"]); });
  library.add("type", "value", "A value's type.", [](Call& call) {
    call["value"].requireSupported();
    return call["value"].as<Instance>() != nullptr && call["value"].as<Instance>()->type
               ? Value(call["value"].as<Instance>()->type)
               : resolveLibraryName(call["value"].typeName());
  });
  library.add("hasattr", "object, name", "Whether an attribute exists.", [](Call& call) -> Value {
    call["object"].requireSupported();
    return findAttribute(call["object"], call.text("name")).has_value();
  });
  library.add("getattr", "object, name, default=None", "An attribute, by name.", [](Call& call) {
    call["object"].requireSupported();
    return call.wasGiven("default") ? findAttribute(call["object"], call.text("name")).value_or(call["default"])
                                    : getAttribute(call["object"], call.text("name"));
  });
  library.add("object types.SimpleNamespace argparse.Namespace", "**kwargs", "An object that only holds attributes.",
              [](Call& call) -> Value {
                auto instance = std::make_shared<Instance>();
                for (const auto& [name, value] : call["kwargs"].as<Dict>()->items()) {
                  instance->attributes[name.toText()] = value;
                }
                return instance;
              });
  library.add("staticmethod", "function", "A method without self.",
              [](Call& call) { return markBinding(call, UserFunction::Binding::Static); });
  library.add("classmethod", "function", "A method of the class.",
              [](Call& call) { return markBinding(call, UserFunction::Binding::Class); });
  library.add("property", "function", "A method that is read as an attribute.",
              [](Call& call) { return markBinding(call, UserFunction::Binding::Property); });
}

} // namespace

void registerBuiltins(Library& library) {
  registerConversions(library);
  registerIteration(library);
  registerObjectBuiltins(library);
  library.add("abs", "x", "The absolute value.", [](Call& call) {
    return isTensorLike(call["x"]) ? invoke("tf.abs", {call["x"]})
           : call.number("x") < 0  ? unaryOperator("-", call["x"])
                                   : call["x"];
  });
  library.add("pow", "x, y", "x to the power y.",
              [](Call& call) { return binaryOperator("**", call["x"], call["y"]); });
  library.add("divmod", "x, y", "The quotient and remainder.", [](Call& call) {
    return Value::tuple({binaryOperator("//", call["x"], call["y"]), binaryOperator("%", call["x"], call["y"])});
  });
  library.add("round", "x, ndigits=None", "Rounds half to even.", [](Call& call) -> Value {
    if (!call.has("ndigits")) {
      return truncated(std::nearbyint(call.number("x")));
    }
    const double scale = std::pow(10, call.number("ndigits"));
    return std::nearbyint(call.number("x") * scale) / scale;
  });
  library.add("print", "*args, **kwargs", "Writes to standard error while the script is traced.", [](Call& call) {
    std::vector<std::string> parts;
    for (const Value& value : call["args"].items()) {
      parts.push_back(displayText(value));
    }
    const Value* separator = call["kwargs"].as<Dict>()->find("sep");
    Trace::current().environment().print(joined(parts, separator != nullptr ? separator->toText() : " "));
    return Value();
  });
}

} // namespace millrace
