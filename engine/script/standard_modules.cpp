#include "engine/core/text.h"
#include "engine/function/python_random.h"

#include "engine/script/containers.h"
#include "engine/script/operators.h"
#include "engine/script/python_error.h"
#include "engine/script/python_library.h"
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

namespace millrace {

namespace {

Value fromJson(const nlohmann::ordered_json& json) {
  const NestingGuard guard;
  if (json.is_object()) {
    auto dict = std::make_shared<Dict>();
    for (const auto& [key, item] : json.items()) {
      dict->set(key, fromJson(item));
    }
    return dict;
  }
  if (json.is_array()) {
    std::vector<Value> items;
    for (const auto& item : json) {
      items.push_back(fromJson(item));
    }
    return Value::list(std::move(items));
  }
  if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>())) {
    unsupported("integers must fit in 64 bits");
  }
  if (json.is_number()) {
    return json.is_number_float() ? Value(json.get<double>()) : Value(json.get<std::int64_t>());
  }
  return json.is_string() ? Value(json.get<std::string>()) : json.is_boolean() ? Value(json.get<bool>()) : Value();
}

Value parseJson(const std::string& text) {
  try {
    return fromJson(nlohmann::ordered_json::parse(text));
  } catch (const nlohmann::json::exception& problem) {
    invalid("{}", problem.what());
  }
}

Value partialFunction(Call& call) {
  return Value::function([function = call["function"], fixed = spreadArguments(call)](const Arguments& more) {
    Arguments all = fixed;
    all.positional.insert(all.positional.end(), more.positional.begin(), more.positional.end());
    for (const auto& argument : more.named) {
      std::erase_if(all.named, [&](const auto& earlier) { return earlier.first == argument.first; });
      all.named.push_back(argument);
    }
    return function.call(all);
  });
}

Value namedTupleType(Call& call) {
  const Value names = call["field_names"].as<Text>() != nullptr
                          ? invoke("str.split", {replacedAll(call.text("field_names"), ",", " ")})
                          : call["field_names"];
  std::vector<Parameter> fields;
  for (const Value& name : names.items()) {
    fields.push_back({name.toText()});
  }
  return Value::function([type = call.text("typename"), fields](const Arguments& arguments) {
    Call values(type, fields, arguments);
    std::vector<std::pair<std::string, Value>> items;
    items.reserve(fields.size());
    for (const Parameter& field : fields) {
      items.emplace_back(field.name, values[field.name]);
    }
    return Value::record(type, items);
  });
}

void shuffleLikePython(PythonRandom& random, std::vector<Value>& items) {
  for (std::int64_t i = std::ssize(items) - 1; i > 0; --i) {
    std::swap(items[i], items[random.below(i + 1)]);
  }
}

/// Python raises an exception where C gives an infinity or a NaN.
Value mathResult(double argument, double result) {
  if (std::isfinite(argument) && !std::isfinite(result)) {
    raisePython(result > 0 ? "OverflowError" : "ValueError", fmt::format("it is not defined for {}", argument));
  }
  return result;
}

Value wholeNumber(Call& call, double (*round)(double)) {
  return call["x"].get<std::int64_t>() != nullptr ? call["x"] : invoke("int", {round(call.number("x"))});
}

void registerMath(Library& library) {
  library.addConstant("{math,np}.pi", std::numbers::pi);
  library.addConstant("{math,np}.e", std::numbers::e);
  library.addConstant("{math,np}.inf", std::numeric_limits<double>::infinity());
  library.addConstant("{math,np}.nan", std::numeric_limits<double>::quiet_NaN());
  const std::array<std::pair<const char*, double (*)(double)>, 9> functions = {
      {{"sqrt", std::sqrt},
       {"exp", std::exp},
       {"log2", std::log2},
       {"log10", std::log10},
       {"sin", std::sin},
       {"cos", std::cos},
       {"tan", std::tan},
       {"fabs", std::fabs},
       {"radians", [](double degrees) { return degrees * (std::numbers::pi / 180); }}}};
  for (const auto& function : functions) {
    library.add(std::string("math.") + function.first, "x", "As in Python.",
                [compute = function.second](Call& call) -> Value {
                  return mathResult(call.number("x"), compute(call.number("x")));
                });
  }
  library.add("math.log", "x, base=None", "The logarithm.", [](Call& call) -> Value {
    const Value natural = mathResult(call.number("x"), std::log(call.number("x")));
    return call.has("base") ? binaryOperator("/", natural, invoke("math.log", {call["base"]})) : natural;
  });
  library.add("math.pow", "x, y", "x to the power y.",
              [](Call& call) -> Value { return binaryOperator("**", call.number("x"), call.number("y")); });
  library.add("math.floor", "x", "Rounds down.", [](Call& call) { return wholeNumber(call, std::floor); });
  library.add("math.ceil", "x", "Rounds up.", [](Call& call) { return wholeNumber(call, std::ceil); });
  library.add("math.prod", "items", "The product.", [](Call& call) {
    Value product = 1;
    for (const Value& item : iterateValue(call["items"])) {
      product = binaryOperator("*", product, item);
    }
    return product;
  });
}

void registerDataclassesAndRandom(Library& library) {
  library.add("dataclasses.dataclass", "cls=None, **kwargs", "A class that takes its annotated fields as arguments.",
              [](Call& call) {
                if (!call.has("cls")) {
                  return resolveLibraryName("dataclasses.dataclass");
                }
                call.object<UserClass>("cls", "a class").isDataclass = true;
                return call["cls"];
              });
  library.add("random.seed", "seed", "Seeds random.shuffle.", [](Call& call) {
    Trace::current().pythonRandom = std::make_shared<PythonRandom>(call.integer("seed"));
    Trace::current().unknownStates.erase({Ambient::PythonRandom, ""});
    return Value();
  });
  library.add("random.shuffle", "items", "Shuffles a list in place, in Python's order.", [](Call& call) {
    Trace::current().requireKnown(Ambient::PythonRandom);
    const auto& seeded = Trace::current().pythonRandom;
    PythonRandom unseeded(std::random_device{}());
    shuffleLikePython(seeded ? *seeded : unseeded, call.object<Sequence>("items", "a list").items);
    return Value();
  });
}

} // namespace

void registerStandardModules(Library& library) {
  registerMath(library);
  registerDataclassesAndRandom(library);
  library.add("functools.partial", "function, *args, **kwargs", "A function with some arguments fixed.",
              partialFunction);
  library.add("functools.wraps", "wrapped", "A decorator that passes a function's name on.", [](Call& call) {
    const Value name = findAttribute(call["wrapped"], "__name__").value_or(Value());
    return Value::function([name](const Arguments& arguments) {
      auto* wrapper = arguments.positional.size() == 1 ? arguments.positional[0].as<UserFunction>() : nullptr;
      if (wrapper == nullptr) {
        unsupported("functools.wraps is supported only on a function of the script");
      }
      wrapper->wrappedName = name;
      return arguments.positional[0];
    });
  });
  library.add("functools.reduce", "function, items, *args", "Combines items from left to right.", [](Call& call) {
    std::vector<Value> items = iterateValue(call["items"]);
    items.insert(items.begin(), call["args"].items().begin(), call["args"].items().end());
    if (items.empty()) {
      invalid("there are no items");
    }
    for (const Value& item : std::span(items).subspan(1)) {
      items.front() = call["function"].call({{items.front(), item}});
    }
    return items.front();
  });
  library.add("collections.namedtuple", "typename, field_names", "A type of tuple with named fields.", namedTupleType);
  library.add("json.loads", "text", "Parses JSON text.", [](Call& call) { return parseJson(call.text("text")); });
  library.add("json.load", "file", "Parses a JSON file.",
              [](Call& call) { return parseJson(invoke("file.read", {call["file"]}).toText()); });
  library.addConstant("string.punctuation", R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)");
  library.addConstant("string.digits", "0123456789");
  library.addConstant("string.ascii_lowercase", "abcdefghijklmnopqrstuvwxyz");
  library.addConstant("string.ascii_uppercase", "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

} // namespace millrace
