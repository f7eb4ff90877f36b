#include "engine/function/call.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

/// Splits at commas outside brackets and quotes.
std::vector<std::string_view> splitArguments(std::string_view text) {
  std::vector<std::string_view> parts;
  bool enclosed = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '\'' || text[i] == '(' || text[i] == ')')) {
      enclosed = !enclosed;
    } else if (i == text.size() || (text[i] == ',' && !enclosed)) {
      if (i > start) {
        parts.push_back(trimmed(text.substr(start, i - start)));
      }
      start = i + 1;
    }
  }
  return parts;
}

/// For arguments that TensorFlow 1 called something else.
std::string_view currentNameOf(std::string_view older) {
  static const std::map<std::string_view, std::string_view> names = {{"keep_dims", "keepdims"},
                                                                     {"reduction_indices", "axis"},
                                                                     {"dim", "axis"},
                                                                     {"dimension", "axis"},
                                                                     {"squeeze_dims", "axis"},
                                                                     {"bytes", "input_bytes"},
                                                                     {"string_tensor", "input"},
                                                                     {"fn1", "true_fn"},
                                                                     {"fn2", "false_fn"}};
  const auto found = names.find(older);
  return found == names.end() ? older : found->second;
}

Value defaultValue(std::string_view text) {
  if (text == "None") {
    return {};
  }
  if (text == "True" || text == "False") {
    return text == "True";
  }
  if (text.starts_with('\'')) {
    return replacedAll(text.substr(1, text.size() - 2), "\\t", "\t");
  }
  if (text.starts_with("tf.")) {
    return toDType(std::string(text.substr(3)));
  }
  if (text.starts_with('(')) {
    std::vector<Value> items;
    for (const std::string_view item : splitArguments(text.substr(1, text.size() - 2))) {
      items.push_back(defaultValue(item));
    }
    return Value::tuple(std::move(items));
  }
  const auto integer = parseInteger(text);
  return integer ? Value(*integer) : Value(parseDouble(text).value());
}

} // namespace

std::vector<Parameter> parseSignature(std::string_view text) {
  std::vector<Parameter> parameters;
  for (std::string_view part : splitArguments(text)) {
    const std::size_t stars = part.find_first_not_of('*');
    const std::size_t equals = part.find('=');
    parameters.push_back({std::string(part.substr(stars, equals - stars)),
                          equals == std::string_view::npos ? "" : std::string(part.substr(equals + 1)),
                          static_cast<Parameter::Kind>(stars)});
  }
  return parameters;
}

DType toDType(const Value& value) {
  if (const auto* dtype = value.get<DType>()) {
    return *dtype;
  }
  // Python's own types, as in dtype=int.
  const std::string name = value.as<Text>() != nullptr      ? value.toText()
                           : value.typeName() == "function" ? value.repr()
                                                            : "";
  if (name == "int") {
    return DType::Int64;
  }
  if (name == "float") {
    return value.as<Text>() != nullptr ? DType::Float32 : DType::Float64;
  }
  if (name == "str") {
    return DType::String;
  }
  if (const auto dtype = dtypeFromName(name)) {
    return *dtype;
  }
  value.failOnType("a dtype such as tf.float32");
}

Arguments spreadArguments(Call& call) {
  Arguments arguments{call["args"].items()};
  for (const auto& [name, value] : call["kwargs"].as<Dict>()->items()) {
    arguments.named.emplace_back(name.toText(), value);
  }
  return arguments;
}

Call::Call(std::string_view function, const std::vector<Parameter>& parameters, const Arguments& arguments)
    : function_(function), parameters_(parameters), slots_(parameters.size()) {
  auto next = arguments.positional.begin();
  const auto end = arguments.positional.end();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind == Parameter::Kind::ExtraPositional) {
      slots_[i].value = Value::tuple({std::exchange(next, end), end});
    } else if (parameters[i].kind == Parameter::Kind::ExtraNamed) {
      slots_[i].value = std::make_shared<Dict>();
    } else if (next != end) {
      slots_[i] = {*next++, true};
    }
  }
  if (next != end) {
    invalid("too many arguments: at most {} are taken, but {} were given", parameters.size(),
            arguments.positional.size());
  }
  for (const auto& [name, value] : arguments.named) {
    bindNamed(name, value);
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (slots_[i].given || parameters[i].kind != Parameter::Kind::Single) {
      continue;
    }
    if (parameters[i].defaultText.empty()) {
      failOnArgument(ErrorCode::InvalidArgument, parameters[i].name,
                     fmt::format("the argument {} is missing", parameters[i].name));
    }
    slots_[i].value = defaultValue(parameters[i].defaultText);
  }
}

void Call::bindNamed(const std::string& name, const Value& value) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].kind == Parameter::Kind::ExtraNamed) {
      slots_[i].value.as<Dict>()->set(name, value);
      return;
    }
    if (parameters_[i].kind == Parameter::Kind::Single &&
        (parameters_[i].name == name || parameters_[i].name == currentNameOf(name))) {
      if (slots_[i].given) {
        invalid("the argument {} is given twice", name);
      }
      slots_[i] = {value, true};
      return;
    }
    names.push_back(parameters_[i].name);
  }
  failOnArgument(ErrorCode::Unimplemented, name,
                 fmt::format("the argument {} is not supported{}", name, suggestion(name, names)));
}

std::size_t Call::indexOf(std::string_view name) const {
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].name == name) {
      return i;
    }
  }
  fail(ErrorCode::Internal, "{} has no parameter {}", function_, name);
}

const Value& Call::operator[](std::string_view name) {
  Slot& slot = slots_[indexOf(name)];
  slot.read = true;
  return slot.value;
}

void Call::refuseUnread() const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Parameter& parameter = parameters_[i];
    if (!slots_[i].given || slots_[i].read || parameter.name == "name" || parameter.defaultText.empty()) {
      continue;
    }
    if (slots_[i].value.repr() != defaultValue(parameter.defaultText).repr()) {
      failOnArgument(ErrorCode::Unimplemented, parameter.name,
                     fmt::format("{}={} is not supported", parameter.name, slots_[i].value.repr()));
    }
  }
}

void Call::blame(Error& error, std::string_view name) {
  if (error.position.file == nullptr) {
    error.message = fmt::format("{}: {}", name, error.message);
    error.argument = name;
  }
}

std::int64_t Call::integer(std::string_view name) {
  return converting(name, [&] { return (*this)[name].toInteger(); });
}
double Call::number(std::string_view name) {
  return converting(name, [&] { return (*this)[name].toNumber(); });
}
bool Call::flag(std::string_view name) { return has(name) && integer(name) != 0; }
std::string Call::text(std::string_view name) {
  return converting(name, [&] { return (*this)[name].toText(); });
}
DType Call::dtype(std::string_view name) {
  return converting(name, [&] { return toDType((*this)[name]); });
}
Shape Call::shape(std::string_view name) {
  return converting(name, [&] { return toShape((*this)[name]); });
}
Operand Call::tensor(std::string_view name, std::optional<DType> preferred) {
  return converting(name, [&] { return toOperand((*this)[name], preferred); });
}

std::size_t Call::choice(std::string_view name, const std::vector<std::string>& choices) {
  const std::string given = text(name);
  const auto found = std::find_if(choices.begin(), choices.end(),
                                  [&](const std::string& option) { return asciiLower(option) == asciiLower(given); });
  if (found == choices.end()) {
    failOnArgument(ErrorCode::Unimplemented, name,
                   fmt::format("{}={} is not supported; the choices are {}", name, excerpt(given), joined(choices)));
  }
  return found - choices.begin();
}

std::vector<std::int64_t> Call::integers(std::string_view name) {
  const Operand operand = indices(name);
  if (operand.constant() == nullptr) {
    unsupported("{} must be known before the pipeline runs, but it depends on the element", name);
  }
  return operand.constant()->integers();
}

Operand Call::tensorOf(std::string_view name, DType required) {
  Operand operand = tensor(name, required);
  if (operand.dtype() != required) {
    refuseArgument(name, fmt::format("must be {}, not {} {}", required, operand.dtype(), operand.shape()));
  }
  return operand;
}

Operand Call::indices(std::string_view name) {
  Operand operand = tensor(name, DType::Int64);
  if (!isInteger(operand.dtype())) {
    refuseArgument(name, fmt::format("must hold integers, not {} {}", operand.dtype(), operand.shape()));
  }
  return operand;
}

} // namespace millrace
