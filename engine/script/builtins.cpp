#include "engine/core/text.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/iterators.h"
#include "engine/script/operators.h"
#include "engine/script/python_error.h"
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
  Value range = Value::list(std::move(items));
  range.as<Sequence>()->standsFor = "range";
  return range;
}

Value streamOf(NextItem next) { return std::make_shared<ItemStream>(std::move(next)); }

NextItem zippedSteps(const std::vector<Value>& sources) {
  std::vector<NextItem> columns;
  std::ranges::transform(sources, std::back_inserter(columns), stepThrough);
  return [columns]() -> std::optional<Value> {
    std::vector<Value> row;
    for (const NextItem& next : columns) {
      const std::optional<Value> item = next();
      if (!item) {
        return std::nullopt;
      }
      row.push_back(*item);
    }
    return row.empty() ? std::nullopt : std::optional(Value::tuple(std::move(row)));
  };
}

/// Stops at the first item whose truth is `wanted`.
bool holdsItemThatIs(bool wanted, const Value& items) {
  const NextItem next = stepThrough(items.typeName() == "set" ? Value::list(items.items()) : items);
  while (const std::optional<Value> item = next()) {
    if (isTruthy(*item) == wanted) {
      return true;
    }
  }
  return false;
}

Value roundedNumber(Call& call) {
  const Value& number = call["x"];
  const bool isWhole = number.isNumber() && number.get<double>() == nullptr;
  if (!call.has("ndigits")) {
    return isWhole ? number.toInteger() : invoke("int", {std::nearbyint(call.number("x"))});
  }
  constexpr std::int64_t mostDigits = 20;
  const std::int64_t digits = call.integer("ndigits");
  if (digits < 0 || digits > mostDigits || (!number.isNumber() && toOperand(number).dtype() != DType::Float64)) {
    unsupported("rounding this to {} digits is not supported", digits);
  }
  if (!number.isNumber()) {
    const double scale = std::pow(10, digits);
    return std::nearbyint(call.number("x") * scale) / scale;
  }
  return isWhole ? Value(number.toInteger())
                 : Value(parseDouble(fmt::format("{:.{}f}", number.toNumber(), digits)).value());
}

Value extremeOf(Call& call, bool greatest) {
  const auto& given = call["args"].items();
  const std::vector<Value> items = given.size() == 1 ? itemsInAnyOrder(given.front()) : given;
  const Value* fallback = call["kwargs"].as<Dict>()->find("default");
  const Value* key = call["kwargs"].as<Dict>()->find("key");
  if (items.empty()) {
    if (fallback == nullptr) {
      raisePython("ValueError", "there are no items");
    }
    return *fallback;
  }
  const auto keyOf = [&](const Value& item) { return key == nullptr || key->isNone() ? item : key->call({{item}}); };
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
    return !toInteger ? Value(value.toNumber())
           : value.get<std::int64_t>() != nullptr || (isNumpy(value) && isInteger(value.as<Symbol>()->dtype))
               ? Value(value.toInteger())
               : Value(truncated(value.toNumber()));
  }
  const std::string text(trimmed(value.toText()));
  if (toInteger ? !parseInteger(text) : !parseDouble(text) || asciiLower(text).find('x') != std::string::npos) {
    // Python also reads underscores, other scripts' digits and integers of any length.
    const bool isUnusual = std::ranges::any_of(text, [](char c) { return c == '_' || (c & 0x80) != 0; });
    const bool hasOnlyDigits = text.size() > 1 && text.find_first_not_of("+-0123456789") == std::string::npos;
    if (isUnusual || hasOnlyDigits) {
      unsupported("reading {} as a number is not supported", value.repr());
    }
    raisePython("ValueError", value.repr() + " is not a number of that kind");
  }
  return toInteger ? Value(*parseInteger(text)) : Value(*parseDouble(text));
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
  const auto* missing = type.as<Unsupported>();
  const std::string path = missing != nullptr && missing->origin == "np.ndarray" ? missing->origin
                           : type.as<LibraryFunction>() != nullptr               ? type.repr()
                                                                   : getAttribute(type, "__name__").toText();
  const std::string name = path.substr(path.rfind('.') + 1);
  const auto* sequence = value.as<Sequence>();
  if (name == "object") {
    return true;
  }
  if (isNumpy(value) && value.as<Symbol>()->shape.isScalar()) {
    return name == "float" && value.as<Symbol>()->dtype == DType::Float64;
  }
  if (sequence != nullptr && !sequence->standsFor.empty()) {
    return name == sequence->standsFor;
  }
  // These are not told apart from their kin here.
  if ((name == "OrderedDict" && value.as<Dict>() != nullptr) || isUsedUp(value) ||
      (name == "Namespace" && value.as<Instance>() != nullptr)) {
    unsupported("it is not known whether this {} is a {}", value.typeName(), name);
  }
  return name == value.typeName() || (name == "int" && value.get<bool>() != nullptr) ||
         (name == "tuple" && sequence != nullptr && sequence->kind == Sequence::Kind::Tuple);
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
  library.add("repr", "x", "How a value is written.", [](Call& call) -> Value { return reprText(call["x"]); });
  library.add("format", "x, spec=''", "Formats a value.",
              [](Call& call) -> Value { return formatValue(call["x"], call.text("spec")); });
  library.add("list", "items=()", "A new list.", [](Call& call) { return Value::list(iterateValue(call["items"])); });
  library.add("tuple", "items=()", "A new tuple.",
              [](Call& call) { return Value::tuple(iterateValue(call["items"])); });
  library.add("set frozenset", "items=()", "The distinct items.",
              [](Call& call) { return makeSet(itemsInAnyOrder(call["items"])); });
  const auto newDict = [](Call& call) {
    Arguments arguments = spreadArguments(call);
    Value dict = std::make_shared<Dict>();
    arguments.positional.insert(arguments.positional.begin(), dict);
    invoke("dict.update", arguments.positional, arguments.named);
    return dict;
  };
  library.add("dict", "*args, **kwargs", "A new dict.", newDict);
  library.add("collections.OrderedDict", "*args, **kwargs", "The same.", newDict);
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
              [](Call& call) { return streamOf(zippedSteps(call["args"].items())); });
  library.add("iter", "items", "An iterator.", [](Call& call) {
    return isUsedUp(call["items"]) ? call["items"] : streamOf(stepThrough(call["items"]));
  });
  library.add("enumerate", "items, start=0", "Pairs of position and item.", [](Call& call) {
    return streamOf([next = stepThrough(call["items"]), position = Value(call.integer("start"))]() mutable {
      const std::optional<Value> item = next();
      return item ? std::optional(Value::tuple({std::exchange(position, binaryOperator("+", position, 1)), *item}))
                  : item;
    });
  });
  library.add("sorted", "items, key=None, reverse=False", "The items in order.", [](Call& call) {
    return Value::list(
        sortedItems(call.has("key") ? iterateValue(call["items"]) : itemsInAnyOrder(call["items"]), call));
  });
  library.add("reversed", "items", "The items, last first.", [](Call& call) {
    const auto items = iterateValue(call["items"]);
    return streamOf(stepThrough(Value::list({items.rbegin(), items.rend()})));
  });
  library.add("map", "function, *args", "The function's result for each item.", [](Call& call) {
    return streamOf([function = call["function"], next = zippedSteps(call["args"].items())] {
      const std::optional<Value> row = next();
      return row ? std::optional(function.call({row->items()})) : row;
    });
  });
  library.add("filter", "function, items", "The items for which the function is true.", [](Call& call) {
    return streamOf([function = call["function"], next = stepThrough(call["items"])] {
      std::optional<Value> item = next();
      while (item && !isTruthy(function.isNone() ? *item : function.call({{*item}}))) {
        item = next();
      }
      return item;
    });
  });
  library.add("next", "items, default=None", "Takes the next item of an iterator.", [](Call& call) {
    if (!isUsedUp(call["items"])) {
      call["items"].failOnType("an iterator");
    }
    const std::optional<Value> item = stepThrough(call["items"])();
    if (!item && !call.wasGiven("default")) {
      raisePython("StopIteration", "there are no more items");
    }
    return item.value_or(call["default"]);
  });
  library.add("any", "items", "Whether any item is true.",
              [](Call& call) -> Value { return holdsItemThatIs(true, call["items"]); });
  library.add("all", "items", "Whether all items are true.",
              [](Call& call) -> Value { return !holdsItemThatIs(false, call["items"]); });
  library.add("min", "*args, **kwargs", "The least item.", [](Call& call) { return extremeOf(call, false); });
  library.add("max", "*args, **kwargs", "The greatest item.", [](Call& call) { return extremeOf(call, true); });
  library.add("sum", "items, start=0", "The sum of the items.", [](Call& call) {
    Value total = call["start"];
    for (const Value& item : itemsInAnyOrder(call["items"])) {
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
    if (const auto* sequence = call["value"].as<Sequence>(); sequence != nullptr && !sequence->standsFor.empty()) {
      return resolveLibraryName(std::string(sequence->standsFor));
    }
    return call["value"].as<Instance>() != nullptr && call["value"].as<Instance>()->type
               ? Value(call["value"].as<Instance>()->type)
               : resolveLibraryName(call["value"].typeName());
  });
  library.add("hasattr", "object, name", "Whether an attribute exists.",
              [](Call& call) -> Value { return probeAttribute(call["object"], call.text("name")).has_value(); });
  library.add("getattr", "object, name, default=None", "An attribute, by name.", [](Call& call) {
    return call.wasGiven("default") ? probeAttribute(call["object"], call.text("name")).value_or(call["default"])
                                    : getAttribute(call["object"], call.text("name"));
  });
  library.add("setattr", "object, name, value", "Sets an attribute, by name.", [](Call& call) {
    call["object"].requireSupported();
    call.object<Object>("object", "an object").setAttribute(call.text("name"), call["value"]);
    return Value();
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
    return isTensorLike(call["x"])          ? invoke(isNumpy(call["x"]) ? "np.abs" : "tf.abs", {call["x"]})
           : std::signbit(call.number("x")) ? unaryOperator("-", call["x"])
                                            : call["x"];
  });
  library.add("pow", "x, y", "x to the power y.",
              [](Call& call) { return binaryOperator("**", call["x"], call["y"]); });
  library.add("divmod", "x, y", "The quotient and remainder.", [](Call& call) {
    return Value::tuple({binaryOperator("//", call["x"], call["y"]), binaryOperator("%", call["x"], call["y"])});
  });
  library.add("round", "x, ndigits=None", "Rounds half to even.", roundedNumber);
  library.add("print", "*args, **kwargs", "Writes to standard error while the script is traced.", [](Call& call) {
    std::vector<std::string> parts;
    for (const Value& value : call["args"].items()) {
      parts.push_back(value.as<Text>() != nullptr || value.as<Unsupported>() != nullptr ? displayText(value)
                                                                                        : value.repr());
    }
    const Value* separator = call["kwargs"].as<Dict>()->find("sep");
    Trace::current().environment().print(joined(parts, separator != nullptr ? separator->toText() : " "));
    return Value();
  });
}

} // namespace millrace
