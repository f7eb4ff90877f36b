#include "engine/function/term_code.h"

#include "engine/core/text.h"
#include <cmath>

namespace millrace {

namespace {

struct Hole {
  std::size_t begin;
  std::size_t end;
  std::size_t operand;
};

std::vector<Hole> findHoles(std::string_view code) {
  std::vector<Hole> holes;
  for (std::size_t at = code.find('_'); at != std::string_view::npos; at = code.find('_', at + 1)) {
    const std::size_t end = code.find_first_not_of("0123456789", at + 1);
    if (end > at + 1 && end != std::string_view::npos && code[end] == '_') {
      holes.push_back({at, end + 1, static_cast<std::size_t>(parseInteger(code.substr(at + 1, end - at - 1)).value())});
      at = end;
    }
  }
  return holes;
}

bool hasOuterOperator(std::string_view code) {
  int depth = 0;
  for (const char c : code) {
    depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    if (depth == 0 && (c == ' ' || c == '-' || c == '~')) {
      return true;
    }
  }
  return false;
}

bool standsAlone(std::string_view code, const Hole& hole) {
  std::string_view before = code.substr(0, hole.begin);
  while (!before.empty() && before.back() <= ' ') {
    before.remove_suffix(1);
  }
  return (before.empty() || std::string_view("([,=:").find(before.back()) != std::string_view::npos) &&
         !before.ends_with("<=") && !before.ends_with(">=") &&
         (hole.end == code.size() || std::string_view(")],:").find(code[hole.end]) != std::string_view::npos);
}

std::string_view operatorOf(std::string_view function) {
  static const std::map<std::string_view, std::string_view> symbols = {{"tf.add", "+"},
                                                                       {"tf.subtract", "-"},
                                                                       {"tf.multiply", "*"},
                                                                       {"tf.divide", "/"},
                                                                       {"tf.math.floordiv", "//"},
                                                                       {"tf.math.floormod", "%"},
                                                                       {"tf.pow", "**"},
                                                                       {"tf.less", "<"},
                                                                       {"tf.less_equal", "<="},
                                                                       {"tf.greater", ">"},
                                                                       {"tf.greater_equal", ">="},
                                                                       {"tf.logical_and", "&"},
                                                                       {"tf.logical_or", "|"},
                                                                       {"tf.math.logical_xor", "^"}};
  const auto found = symbols.find(function);
  return found == symbols.end() ? "" : found->second;
}

std::string sequenceLiteral(const Value& value, const Sequence& sequence, std::string_view comma) {
  std::vector<std::string> items;
  for (const Value& item : sequence.items) {
    items.push_back(pythonLiteral(item, comma));
  }
  if (value.isRecord("slice") || value.isRecord("ellipsis")) {
    return items.empty() ? "..." : sliceCode(items);
  }
  if (sequence.recordType.ends_with("Feature")) {
    std::vector<std::string> given;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (items[i] != "None") {
        given.push_back(sequence.fields[i] + "=" + items[i]);
      }
    }
    return fmt::format("tf.io.{}({})", sequence.recordType, joined(given, comma));
  }
  if (!sequence.fields.empty() || sequence.kind == Sequence::Kind::Set) {
    unsupported("uses a {} that has no name", value.typeName());
  }
  if (sequence.kind == Sequence::Kind::Tuple) {
    return tupleCode(
        items, std::ranges::any_of(sequence.items, [](const Value& item) { return item.isRecord("slice"); }), comma);
  }
  return sequence.kind == Sequence::Kind::UnknownShape ? "None" : "[" + joined(items, comma) + "]";
}

} // namespace

Phrase phraseOfConstant(const Term& term, std::string_view comma) {
  const std::string text = term.name.empty() ? pythonLiteral(term.value, comma) : term.name;
  return {text, (term.name.empty() ? text.starts_with('-') : hasOuterOperator(text)) && !term.value.isRecord("slice")};
}

Phrase fillHoles(std::string_view code, const std::function<Phrase(std::size_t)>& operand) {
  Phrase filled{.isLoose = hasOuterOperator(code)};
  std::size_t at = 0;
  for (const Hole& hole : findHoles(code)) {
    const Phrase part = operand(hole.operand);
    filled.text += code.substr(at, hole.begin - at);
    filled.text += part.isLoose && !standsAlone(code, hole) ? "(" + part.text + ")" : part.text;
    filled.isLoose |= part.isLoose && hole.end - hole.begin == code.size();
    at = hole.end;
  }
  filled.text += code.substr(at);
  return filled;
}

std::vector<std::size_t> holesIn(std::string_view code) {
  std::vector<std::size_t> operands;
  std::ranges::transform(findHoles(code), std::back_inserter(operands), &Hole::operand);
  return operands;
}

std::string callCode(const FunctionDescriptor& function, const std::vector<std::string>& arguments,
                     const std::vector<std::string>& keywords) {
  const std::string& name = function.names.front();
  if (const std::string_view symbol = operatorOf(name); !symbol.empty() && arguments.size() == 2 && keywords.empty()) {
    return fmt::format("{} {} {}", arguments[0], symbol, arguments[1]);
  }
  if (&function == &layerCall()) {
    return fmt::format("{}({})", arguments[0], arguments[1]);
  }
  if (name.ends_with("logical_not") && keywords.empty()) {
    return "~" + arguments[0];
  }
  if (name.ends_with("Tensor.__getitem__")) {
    return fmt::format("{}[{}]", arguments[0], arguments[1]);
  }
  const bool isMethod = !name.starts_with("tf.");
  std::vector<std::string> written;
  for (std::size_t i = isMethod ? 1 : 0, positional = arguments.size() - keywords.size(); i < arguments.size(); ++i) {
    written.push_back(i < positional ? arguments[i] : keywords[i - positional] + "=" + arguments[i]);
  }
  const std::string callee = isMethod ? arguments[0] + name.substr(name.find('.')) : name;
  return function.isProperty ? callee : fmt::format("{}({})", callee, joined(written));
}

std::string codeOf(const Term& term) {
  if (term.is(Term::Kind::Code)) {
    return term.written.empty() ? term.code : term.written;
  }
  std::vector<std::string> holes;
  for (std::size_t i = 0; i < term.operands.size(); ++i) {
    holes.push_back(holeFor(i));
  }
  // An operator between two Python values would be Python's own.
  if (!operatorOf(term.function->names.front()).empty() && term.keywords.empty() && !term.operands[0]->spec &&
      !term.operands[1]->spec) {
    return fmt::format("{}({})", term.function->names.front(), joined(holes));
  }
  return callCode(*term.function, holes, term.keywords);
}

std::string pythonLiteral(const Value& value, std::string_view comma) {
  constexpr std::int64_t mostValues = 256;
  const NestingGuard guard;
  if (const auto* text = value.as<Text>()) {
    return pythonQuoted(text->text, text->kind == Text::Kind::Bytes);
  }
  if (const auto* sequence = value.as<Sequence>()) {
    return sequenceLiteral(value, *sequence, comma);
  }
  if (const auto* dict = value.as<Dict>()) {
    std::vector<std::string> entries;
    for (const auto& [key, item] : dict->items()) {
      entries.push_back(pythonLiteral(key, comma) + ": " + pythonLiteral(item, comma));
    }
    return "{" + joined(entries, comma) + "}";
  }
  if (const auto* symbol = value.as<Symbol>();
      symbol != nullptr && symbol->constant && symbol->constant->size() <= mostValues) {
    const std::string values = pythonLiteral(pythonValue(*symbol->constant, Text::Kind::Bytes), comma);
    return symbol->isNumpy ? values : fmt::format("tf.constant({}, {})", values, Value(symbol->dtype).repr());
  }
  if (const auto* number = value.get<double>(); number != nullptr && !std::isfinite(*number)) {
    return fmt::format("float(\"{}\")", *number);
  }
  if (value.object() != nullptr) {
    unsupported("uses a {} that has no name", value.typeName());
  }
  return value.repr();
}

std::string shapeLiteral(const Shape& shape, std::string_view unknown) {
  std::vector<std::string> dims;
  for (const std::int64_t dim : shape) {
    dims.push_back(dim == unknownDim ? std::string(unknown) : std::to_string(dim));
  }
  return "[" + joined(dims) + "]";
}

std::string tupleCode(const std::vector<std::string>& items, bool hasSlice, std::string_view comma) {
  const std::string bare = joined(items, comma) + (items.size() == 1 ? "," : "");
  return hasSlice ? bare : "(" + bare + ")";
}

std::string sliceCode(const std::vector<std::string>& bounds) {
  const auto bound = [&](std::size_t index) { return bounds[index] == "None" ? "" : bounds[index]; };
  return bound(0) + ":" + bound(1) + (bound(2).empty() ? "" : ":" + bound(2));
}

} // namespace millrace
