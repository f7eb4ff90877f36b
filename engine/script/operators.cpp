#include "engine/script/operators.h"

#include "engine/core/tensor_ops.h"
#include "engine/core/text.h"
#include "engine/script/containers.h"
#include "engine/script/formatting.h"
#include "engine/script/numpy_arrays.h"
#include "engine/script/python_error.h"
#include <cmath>

namespace millrace {

namespace {

[[noreturn]] void failOnOperands(std::string_view operation, const Value& left, const Value& right) {
  left.requireSupported();
  right.requireSupported();
  invalid("{} cannot be applied to a {} and a {}", operation, left.typeName(), right.typeName());
}

/// NumPy's promotion: a Python number takes the array's type if it fits that kind.
DType promotedType(const Value& left, const Value& right, DType a, DType b) {
  if (left.isNumber() != right.isNumber()) {
    const DType array = left.isNumber() ? b : a;
    const DType number = left.isNumber() ? a : b;
    return isFloating(array) || (isInteger(array) && !isFloating(number)) ? array : number;
  }
  return commonArrayType(a, b);
}

/// Whether &, |, ^ and ~ are the logical operators for it. On a ragged tensor they are never the bitwise ones.
bool takesLogicalOperators(const Value& value) {
  return value.as<RaggedValue>() != nullptr ||
         (value.as<Symbol>() != nullptr && value.as<Symbol>()->dtype == DType::Bool);
}

Value tensorOperator(std::string_view operation, const Value& left, const Value& right) {
  static const std::map<std::string_view, std::string_view> names = {{"+", "tf.add"},
                                                                     {"-", "tf.subtract"},
                                                                     {"*", "tf.multiply"},
                                                                     {"/", "tf.divide"},
                                                                     {"//", "tf.math.floordiv"},
                                                                     {"%", "tf.math.floormod"},
                                                                     {"**", "tf.pow"},
                                                                     {"@", "tf.matmul"},
                                                                     {"<", "tf.less"},
                                                                     {">", "tf.greater"},
                                                                     {"<=", "tf.less_equal"},
                                                                     {">=", "tf.greater_equal"},
                                                                     {"==", "tf.equal"},
                                                                     {"!=", "tf.not_equal"},
                                                                     {"&", "tf.bitwise.bitwise_and"},
                                                                     {"|", "tf.bitwise.bitwise_or"},
                                                                     {"^", "tf.bitwise.bitwise_xor"}};
  if (!names.contains(operation)) {
    failOnOperands(operation, left, right);
  }
  const auto isTensorFlows = [](const Value& value) { return isTensorLike(value) && !isNumpy(value); };
  const auto holdsBools = [&](const Value& value) {
    return isTensorFlows(value) && value.as<Symbol>() != nullptr && value.as<Symbol>()->dtype == DType::Bool;
  };
  static const std::map<std::string_view, std::string_view> logical = {
      {"&", "tf.logical_and"}, {"|", "tf.logical_or"}, {"^", "tf.math.logical_xor"}};
  const auto isTensorFlowsLogical = [&](const Value& value) {
    return isTensorFlows(value) && takesLogicalOperators(value);
  };
  if (logical.contains(operation) && (isTensorFlowsLogical(left) || isTensorFlowsLogical(right))) {
    return invoke(logical.at(operation), {left, right});
  }
  // TensorFlow's *, unlike tf.multiply, takes bools, and gives a bool whatever the other side is.
  if (operation == "*" && (holdsBools(left) || holdsBools(right))) {
    return invoke("tf.cast", {invoke("tf.multiply", {invoke("tf.cast", {left, DType::Int32}),
                                                     invoke("tf.cast", {right, DType::Int32})}),
                              DType::Bool});
  }
  if (isTensorFlows(left) || isTensorFlows(right)) {
    return invoke(names.at(operation), {left, right});
  }
  const Tensor a = toNumpyArray(left);
  const Tensor b = toNumpyArray(right);
  DType dtype = promotedType(left, right, a.dtype(), b.dtype());
  dtype = operation == "/" && !isFloating(dtype) ? DType::Float64 : dtype;
  return asNumpy(invoke(names.at(operation), {Operand(castTensor(a, dtype)), Operand(castTensor(b, dtype))}));
}

std::int64_t checkedProduct(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    unsupported("integers must fit in 64 bits");
  }
  return product;
}

Value integerOperator(std::string_view operation, std::int64_t a, std::int64_t b) {
  std::int64_t result = 1;
  if (operation == "+" || operation == "-") {
    if (operation == "+" ? __builtin_add_overflow(a, b, &result) : __builtin_sub_overflow(a, b, &result)) {
      unsupported("integers must fit in 64 bits");
    }
    return result;
  }
  if (operation == "*" || (operation == "//" && b == -1)) {
    return checkedProduct(a, b);
  }
  if (operation == "//" || operation == "%") {
    if (b == 0) {
      raisePython("ZeroDivisionError", "division by zero");
    }
    const std::int64_t remainder = b == -1 ? 0 : a % b;
    const bool roundsDown = remainder != 0 && (remainder < 0) != (b < 0);
    return operation == "%" ? remainder + (roundsDown ? b : 0) : a / b - (roundsDown ? 1 : 0);
  }
  if (operation == "**" || operation == "<<") {
    for (std::int64_t i = 0; i < std::min(b, 64 + b % 2); ++i) {
      result = checkedProduct(result, operation == "**" ? a : 2);
    }
    return operation == "**" ? result : checkedProduct(a, result);
  }
  if (operation == ">>") {
    return a >> std::clamp<std::int64_t>(b, 0, 63);
  }
  if (operation == "@") {
    failOnOperands(operation, a, b);
  }
  return operation == "&" ? a & b : operation == "|" ? a | b : a ^ b;
}

Value numberOperator(std::string_view operation, const Value& left, const Value& right) {
  const bool areIntegers = left.get<double>() == nullptr && right.get<double>() == nullptr;
  if (areIntegers && operation != "/" && (operation != "**" || right.toInteger() >= 0)) {
    const Value result = integerOperator(operation, left.toInteger(), right.toInteger());
    const bool staysBool = left.get<bool>() != nullptr && right.get<bool>() != nullptr &&
                           (operation == "&" || operation == "|" || operation == "^");
    return staysBool ? Value(isTruthy(result)) : result;
  }
  const double a = left.toNumber();
  const double b = right.toNumber();
  if (operation == "+" || operation == "-") {
    return operation == "+" ? a + b : a - b;
  }
  if (operation == "**" && std::isfinite(a) && std::isfinite(b) && !std::isfinite(std::pow(a, b))) {
    unsupported("{} ** {} is not a float", a, b);
  }
  if (operation == "*" || operation == "**") {
    return operation == "*" ? a * b : std::pow(a, b);
  }
  if (operation != "/" && operation != "//" && operation != "%") {
    failOnOperands(operation, left, right);
  }
  if (b == 0) {
    raisePython("ZeroDivisionError", "division by zero");
  }
  const double remainder = std::fmod(a, b) + (std::fmod(a, b) != 0 && (a < 0) != (b < 0) ? b : 0);
  return operation == "/" ? a / b : operation == "%" ? remainder : std::round((a - remainder) / b);
}

Value repeated(const Value& value, std::int64_t times) {
  const auto* text = value.as<Text>();
  const std::int64_t length = text != nullptr ? std::ssize(text->text) : std::ssize(value.items());
  requireItemCount(checkedProduct(length, times));
  std::string characters;
  std::vector<Value> items;
  for (std::int64_t i = 0; i < times && length > 0; ++i) {
    if (text != nullptr) {
      characters += text->text;
    } else {
      items.insert(items.end(), value.items().begin(), value.items().end());
    }
  }
  return text != nullptr ? derivedText(*text, characters)
                         : Value(std::make_shared<Sequence>(value.as<Sequence>()->kind, std::move(items)));
}

bool actsAsSet(const Value& value) {
  const auto* sequence = value.as<Sequence>();
  return sequence != nullptr && (sequence->kind == Sequence::Kind::Set || sequence->standsFor == "dict_keys" ||
                                 sequence->standsFor == "dict_items");
}

bool isSubset(const Value& part, const Value& whole) {
  return std::ranges::all_of(part.items(), [&](const Value& item) { return containsValue(whole, item); });
}

/// In a container, Python takes a NaN as equal to the very same NaN.
bool itemsEqual(const Value& left, const Value& right) {
  if (left.get<double>() != nullptr && right.get<double>() != nullptr && std::isnan(left.toNumber()) &&
      std::isnan(right.toNumber())) {
    unsupported("containers that hold NaN cannot be compared");
  }
  return valuesEqual(left, right);
}

bool instancesEqual(const Value& left, const Value& right) {
  Instance& first = *left.as<Instance>();
  if (const auto method = first.attribute("__eq__")) {
    return isTruthy(method->call({{right}}));
  }
  auto* second = right.as<Instance>();
  if (second == nullptr || second->type != first.type || (first.type && !first.type->isDataclass)) {
    return false;
  }
  const auto isInSecond = [&](const auto& attribute) {
    const bool counts = !first.type || std::ranges::count(first.type->fields, attribute.first) > 0;
    const std::optional<Value> other = second->attribute(attribute.first);
    return !counts || (other && itemsEqual(attribute.second, *other));
  };
  return (first.type || first.attributes.size() == second->attributes.size()) &&
         std::ranges::all_of(first.attributes, isInSecond);
}

Value sequenceOperator(std::string_view operation, const Value& left, const Value& right) {
  const Sequence& first = *left.as<Sequence>();
  std::vector<Value> items = left.items();
  const bool isSet = actsAsSet(left);
  if (isSet && (operation == "-" || operation == "&")) {
    std::erase_if(items, [&](const Value& item) { return containsValue(right, item) == (operation == "-"); });
  } else if (operation == (isSet ? "|" : "+")) {
    items.insert(items.end(), right.items().begin(), right.items().end());
  } else {
    failOnOperands(operation, left, right);
  }
  requireItemCount(std::ssize(items));
  return isSet ? makeSet(items) : Value(std::make_shared<Sequence>(first.kind, std::move(items)));
}

DType widestLeafType(const Value& value) {
  const NestingGuard guard;
  if (value.as<Sequence>() == nullptr) {
    return value.get<double>() != nullptr         ? DType::Float64
           : value.get<std::int64_t>() != nullptr ? DType::Int64
           : value.as<Symbol>() != nullptr        ? value.as<Symbol>()->dtype
                                                  : DType::Bool;
  }
  DType widest = value.items().empty() ? DType::Float64 : DType::Bool;
  for (const Value& item : value.items()) {
    widest = commonArrayType(widest, widestLeafType(item));
  }
  return widest;
}

/// Each mention of a library's class or function makes a new value.
bool namesSameLibraryItem(const Value& left, const Value& right) {
  if (const auto *a = left.as<Module>(), *b = right.as<Module>(); a != nullptr && b != nullptr) {
    return replacedAll(a->path, "compat.v1.", "") == replacedAll(b->path, "compat.v1.", "");
  }
  return left.as<LibraryFunction>() != nullptr && right.as<LibraryFunction>() != nullptr && left.repr() == right.repr();
}

} // namespace

bool isTensorLike(const Value& value) {
  return value.as<Symbol>() != nullptr || value.as<RaggedValue>() != nullptr || value.as<SparseValue>() != nullptr;
}
bool isSymbolic(const Value& value) { return value.as<Symbol>() != nullptr && !value.as<Symbol>()->constant; }
bool isNumpy(const Value& value) { return value.as<Symbol>() != nullptr && value.as<Symbol>()->isNumpy; }

bool isTruthy(const Value& value) {
  value.requireSupported();
  if (const auto* text = value.as<Text>()) {
    return !text->text.empty();
  }
  if (const auto* sequence = value.as<Sequence>()) {
    return sequence->kind == Sequence::Kind::Shape || !sequence->items.empty();
  }
  if (const auto* dict = value.as<Dict>()) {
    return !dict->items().empty();
  }
  if (value.as<Instance>() != nullptr) {
    for (const char* name : {"__bool__", "__len__"}) {
      if (const auto method = value.object()->attribute(name)) {
        const NestingGuard guard;
        return isTruthy(method->call({}));
      }
    }
  }
  return value.isNumber() || value.as<Symbol>() != nullptr ? value.toNumber() != 0 : !value.isNone();
}

Tensor toNumpyArray(const Value& value) {
  const Operand operand = toOperand(value, widestLeafType(value));
  if (operand.constant() == nullptr) {
    invalid("NumPy cannot work on a tensor inside a function; use the tf function instead");
  }
  return *operand.constant();
}

Value asNumpy(const Value& tensor) {
  const Tensor array = toNumpyArray(tensor);
  return array.dtype() == DType::String && array.rank() == 0 ? pythonValue(array, Text::Kind::Str) : numpyValue(array);
}

Value binaryOperator(std::string_view operation, const Value& left, const Value& right) {
  if (left.isNumber() && right.isNumber()) {
    return numberOperator(operation, left, right);
  }
  const auto* text = left.as<Text>();
  if (text != nullptr && operation == "%") {
    return derivedText(*text, percentFormat(text->text, right));
  }
  if (isTensorLike(left) || isTensorLike(right)) {
    return tensorOperator(operation, left, right);
  }
  if (const auto* other = right.as<Text>(); text != nullptr && other != nullptr) {
    requireItemCount(std::ssize(text->text) + std::ssize(other->text));
    if (operation == "+") {
      return derivedText(text->text.empty() ? *other : *text, text->text + other->text);
    }
    if (operation == "/" && (text->kind == Text::Kind::Path || other->kind == Text::Kind::Path)) {
      return invoke("pathlib.Path", {left, right});
    }
  }
  if (operation == "*" && left.isNumber() != right.isNumber()) {
    return left.isNumber() ? repeated(right, left.toInteger()) : repeated(left, right.toInteger());
  }
  if (left.as<Sequence>() != nullptr && right.as<Sequence>() != nullptr) {
    return sequenceOperator(operation, left, right);
  }
  if (operation == "|" && left.as<Dict>() != nullptr) {
    Value merged = invoke("dict", {left});
    invoke("dict.update", {merged, right});
    return merged;
  }
  failOnOperands(operation, left, right);
}

Value unaryOperator(std::string_view operation, const Value& operand) {
  if (operation == "not") {
    return isSymbolic(operand) ? invoke("tf.logical_not", {operand}) : Value(!isTruthy(operand));
  }
  if (operation == "+") {
    return operand;
  }
  if (isTensorLike(operand)) {
    const Value result = invoke(operation == "-"                 ? "tf.negative"
                                : takesLogicalOperators(operand) ? "tf.logical_not"
                                                                 : "tf.bitwise.invert",
                                {operand});
    return isNumpy(operand) ? asNumpy(result) : result;
  }
  return operation == "~"                   ? Value(~operand.toInteger())
         : operand.get<double>() != nullptr ? Value(-operand.toNumber())
                                            : integerOperator("-", 0, operand.toInteger());
}

bool valuesEqual(const Value& left, const Value& right) {
  const NestingGuard guard;
  Trace::current().spend();
  left.requireSupported();
  right.requireSupported();
  if (left.isNone() || right.isNone() || left.isSameAs(right)) {
    return left.isSameAs(right);
  }
  if (isTensorLike(left) || isTensorLike(right)) {
    return isTruthy(tensorOperator("==", left, right));
  }
  if (left.isNumber() && right.isNumber()) {
    return left.get<double>() != nullptr || right.get<double>() != nullptr ? left.toNumber() == right.toNumber()
                                                                           : left.toInteger() == right.toInteger();
  }
  if (left.as<Instance>() != nullptr || right.as<Instance>() != nullptr) {
    return left.as<Instance>() != nullptr ? instancesEqual(left, right) : instancesEqual(right, left);
  }
  if (right.get<DType>() != nullptr && left.get<DType>() == nullptr) {
    return valuesEqual(right, left);
  }
  if (left.get<DType>() != nullptr && right.as<LibraryFunction>() != nullptr) {
    unsupported("a dtype cannot be compared with {}", right.repr());
  }
  if (left.get<DType>() != nullptr && right.as<Text>() != nullptr) {
    return dtypeFromName(right.toText()) == *left.get<DType>();
  }
  if (left.as<Text>() != nullptr && right.as<Text>() != nullptr) {
    return left.toText() == right.toText() && left.typeName() == right.typeName();
  }
  if (left.as<Sequence>() != nullptr && right.as<Sequence>() != nullptr) {
    const auto& a = left.items();
    const auto& b = right.items();
    if (actsAsSet(left) || actsAsSet(right)) {
      return actsAsSet(left) && actsAsSet(right) && a.size() == b.size() && isSubset(left, right);
    }
    if (left.as<Sequence>()->standsFor != right.as<Sequence>()->standsFor) {
      return false;
    }
    const bool comparable = left.typeName() == "TensorShape" || right.typeName() == "TensorShape" ||
                            (left.typeName() == "list") == (right.typeName() == "list");
    return comparable && std::equal(a.begin(), a.end(), b.begin(), b.end(), itemsEqual);
  }
  if (const auto *a = left.as<Dict>(), *b = right.as<Dict>(); a != nullptr && b != nullptr) {
    const auto isInOther = [&](const Dict::Item& item) {
      return b->find(item.first) != nullptr && valuesEqual(item.second, b->at(item.first));
    };
    return a->items().size() == b->items().size() && std::all_of(a->items().begin(), a->items().end(), isInOther);
  }
  return namesSameLibraryItem(left, right);
}

bool valueLess(const Value& left, const Value& right) {
  const NestingGuard guard;
  if (left.as<Text>() != nullptr && right.as<Text>() != nullptr) {
    // Paths compare part by part.
    const auto key = [](const Text& text) {
      return text.kind == Text::Kind::Path ? replacedAll(text.text, "/", std::string(1, '\0')) : text.text;
    };
    return key(*left.as<Text>()) < key(*right.as<Text>());
  }
  if (actsAsSet(left) && actsAsSet(right)) {
    return left.items().size() < right.items().size() && isSubset(left, right);
  }
  if (left.as<Sequence>() != nullptr && right.as<Sequence>() != nullptr) {
    return std::lexicographical_compare(left.items().begin(), left.items().end(), right.items().begin(),
                                        right.items().end(), valueLess);
  }
  return left.get<std::int64_t>() != nullptr && right.get<std::int64_t>() != nullptr
             ? left.toInteger() < right.toInteger()
             : left.toNumber() < right.toNumber();
}

Value compareValues(std::string_view operation, const Value& left, const Value& right) {
  if (operation == "is" || operation == "is not") {
    left.requireSupported();
    right.requireSupported();
    if (left.as<Text>() != nullptr && right.as<Text>() != nullptr && !left.isSameAs(right) &&
        valuesEqual(left, right)) {
      unsupported("it is not known whether equal strings are the same object; use ==");
    }
    return (left.isSameAs(right) || namesSameLibraryItem(left, right)) == (operation == "is");
  }
  if (operation == "in" || operation == "not in") {
    return containsValue(right, left) == (operation == "in");
  }
  if ((isTensorLike(left) || isTensorLike(right)) && !left.isNone() && !right.isNone()) {
    return tensorOperator(operation, left, right);
  }
  if (operation == "==" || operation == "!=") {
    return valuesEqual(left, right) == (operation == "==");
  }
  const bool strictly = operation.front() == '<' ? valueLess(left, right) : valueLess(right, left);
  return strictly || (operation.size() == 2 && valuesEqual(left, right));
}

} // namespace millrace
