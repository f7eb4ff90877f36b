#include "engine/script/formatting.h"

#include "engine/core/text.h"
#include "engine/script/containers.h"
#include "engine/script/operators.h"
#include <re2/re2.h>

namespace millrace {

namespace {

Value plainValue(const Value& value) {
  return isNumpy(value) && value.as<Symbol>()->shape.isScalar() ? pythonValue(toNumpyArray(value), Text::Kind::Str)
                                                                : value;
}

std::string withThousands(std::string number) {
  const std::size_t first = number.find_first_of("0123456789");
  for (std::size_t at = std::min(number.find_first_not_of("0123456789", first), number.size());
       first != std::string::npos && at > first + 3; at -= 3) {
    number.insert(at - 3, ",");
  }
  return number;
}

/// Fails where Python's text is not known. Inside a function such text is only a message, so anything will do there.
void requirePrintable(const Value& value) {
  const NestingGuard guard;
  value.requireSupported();
  if (const auto* dict = value.as<Dict>()) {
    for (const auto& [key, item] : dict->items()) {
      requirePrintable(key);
      requirePrintable(item);
    }
  } else if (const auto* sequence = value.as<Sequence>(); sequence != nullptr && sequence->standsFor.empty()) {
    std::ranges::for_each(sequence->kind == Sequence::Kind::Set ? iterateValue(value) : sequence->items,
                          requirePrintable);
  } else if (!value.isNone() && !value.isNumber() && value.as<Text>() == nullptr && Trace::current().graph == nullptr) {
    unsupported("the text of a {} is not supported", value.typeName());
  }
}

/// Pads to a width in characters, on the left unless the spec says otherwise.
std::string paddedNumber(const std::string& number, const std::string& alignment, const std::string& width) {
  return fmt::format(fmt::runtime("{:" + (alignment.empty() ? ">" : alignment) + width + "}"), number);
}

} // namespace

std::string reprText(const Value& value) {
  if (const auto method = value.as<Instance>() != nullptr ? value.object()->attribute("__repr__") : std::nullopt) {
    return method->call({}).toText();
  }
  std::string text = value.repr();
  requirePrintable(value);
  return text;
}

std::string displayText(const Value& value) {
  value.requireSupported();
  const auto* text = value.as<Text>();
  if (const auto method = value.as<Instance>() != nullptr ? value.object()->attribute("__str__") : std::nullopt) {
    return method->call({}).toText();
  }
  // NumPy writes a narrower float with fewer digits.
  const bool isNarrow =
      isNumpy(value) && isFloating(value.as<Symbol>()->dtype) && value.as<Symbol>()->dtype != DType::Float64;
  std::string shown =
      text != nullptr && text->kind != Text::Kind::Bytes ? text->text : reprText(isNarrow ? value : plainValue(value));
  spendOnItems(shown.size());
  return shown;
}

std::string formatValue(const Value& value, std::string_view spec) {
  if (spec.empty()) {
    return displayText(value);
  }
  if (RE2::PartialMatch(std::string(spec), R"(\d{6})")) {
    invalid("the format {} is too wide", excerpt(spec));
  }
  if (spec.find('{') != std::string_view::npos || spec.find('}') != std::string_view::npos || spec.ends_with("%%")) {
    invalid("the format {} does not suit a {}", excerpt(spec), value.typeName());
  }
  static const RE2 padding(R"(((?:[^{}]?[<>^])?)([1-9]\d*|)(,?)(.*))");
  std::string alignment;
  std::string width;
  std::string comma;
  std::string rest;
  RE2::FullMatch(std::string(spec), padding, &alignment, &width, &comma, &rest);
  const bool isBareFloat = plainValue(value).get<double>() != nullptr && spec.back() != '%' &&
                           std::string_view("eEfFgG").find(spec.back()) == std::string_view::npos;
  if (!comma.empty() || (isBareFloat && rest.empty())) {
    const std::string number = formatValue(plainValue(value), rest);
    return paddedNumber(comma.empty() ? number : withThousands(number), alignment, width);
  }
  if (isBareFloat || spec.find(',') != std::string_view::npos ||
      (spec.back() == '%' && !spec.starts_with('.') && spec != "%")) {
    unsupported("the format {} is not supported", excerpt(spec));
  }
  if (spec.back() == '%') {
    return formatValue(100 * value.toNumber(), std::string(spec.substr(0, spec.size() - 1)) + "f") + "%";
  }
  const Value plain = plainValue(value);
  const std::string pattern = "{:" + std::string(spec) + "}";
  try {
    const bool isReal =
        plain.get<double>() != nullptr || std::string_view("eEfFgG").find(spec.back()) != std::string_view::npos;
    std::string text = isReal             ? fmt::format(fmt::runtime(pattern), plain.toNumber())
                       : plain.isNumber() ? fmt::format(fmt::runtime(pattern), plain.toInteger())
                                          : fmt::format(fmt::runtime(pattern), displayText(plain));
    spendOnItems(text.size());
    return text;
  } catch (const std::runtime_error&) {
    invalid("the format {} does not suit a {}", excerpt(spec), value.typeName());
  }
}

std::string percentFormat(std::string_view pattern, const Value& values) {
  static const RE2 field(R"((?s)(.*?)%(?:\((\w+)\))?([-+ 0]*)(\d*(?:\.\d+)?)(.))");
  const std::vector<Value> items = values.typeName() == "tuple" ? values.items() : std::vector{values};
  std::size_t next = 0;
  std::string result;
  re2::StringPiece rest(pattern.data(), pattern.size());
  for (std::string before, key, flags, size, type; RE2::Consume(&rest, field, &before, &key, &flags, &size, &type);) {
    result += before;
    if (type == "%") {
      result += '%';
      continue;
    }
    if (key.empty() ? next == items.size() : values.as<Dict>() == nullptr) {
      invalid("the format {} needs more values", excerpt(pattern));
    }
    Value value = key.empty() ? items[next++] : values.as<Dict>()->at(key);
    const bool isText = type == "s" || type == "r";
    if (isText) {
      value = type == "s" ? displayText(value) : reprText(value);
    } else if (type == "d" || type == "i") {
      value = invoke("int", {value});
    }
    const std::string alignment = flags.find('-') != std::string::npos ? "<" : isText ? ">" : "";
    result += formatValue(value, fmt::format("{}{}{}{}", alignment, replacedAll(flags, "-", ""), size,
                                             isText        ? "s"
                                             : type == "i" ? "d"
                                                           : type));
  }
  if (next < items.size() && values.as<Dict>() == nullptr) {
    invalid("the format {} is given too many values", excerpt(pattern));
  }
  return result.append(rest.data(), rest.size());
}

std::string braceFormat(std::string_view pattern, const Arguments& arguments) {
  static const RE2 field(R"((?s)(.*?)(\{\{|\}\}|\{(\w*)(?:!(\w))?(?::([^}]*))?\}|[{}]))");
  std::size_t next = 0;
  std::string result;
  re2::StringPiece rest(pattern.data(), pattern.size());
  for (std::string before, whole, key, conversion, spec;
       RE2::Consume(&rest, field, &before, &whole, &key, &conversion, &spec);) {
    result += before;
    if (whole.size() == 1) {
      unsupported("the format {} has a field that is not a plain position or name", excerpt(pattern));
    }
    if (whole == "{{" || whole == "}}") {
      result += whole.front();
      continue;
    }
    const std::size_t position = key.empty() ? next++ : static_cast<std::size_t>(parseInteger(key).value_or(-1));
    const auto named = std::find_if(arguments.named.begin(), arguments.named.end(),
                                    [&](const auto& argument) { return argument.first == key; });
    if (position >= arguments.positional.size() && named == arguments.named.end()) {
      invalid("the format {} has no value for {}", excerpt(pattern), whole);
    }
    const Value& value = position < arguments.positional.size() ? arguments.positional[position] : named->second;
    result += formatValue(conversion == "r"   ? Value(reprText(value))
                          : conversion == "s" ? Value(displayText(value))
                                              : value,
                          spec);
  }
  return result.append(rest.data(), rest.size());
}

} // namespace millrace
