#include "engine/function/value.h"

#include "engine/core/text.h"
#include "engine/function/trace.h"
#include <cmath>

namespace millrace {

namespace {

class NativeFunction final : public Object {
public:
  explicit NativeFunction(std::function<Value(const Arguments&)> body) : body_(std::move(body)) {}
  std::string typeName() const override { return "function"; }
  Value call(const Arguments& arguments) override { return body_(arguments); }

private:
  std::function<Value(const Arguments&)> body_;
};

/// Equal for keys that Python takes as equal.
std::string hashKey(const Value& key) {
  key.requireSupported();
  if (const auto* text = key.as<Text>()) {
    return (text->kind == Text::Kind::Bytes ? "b" : "s") + text->text;
  }
  const auto* symbol = key.as<Symbol>();
  if (symbol != nullptr && symbol->isNumpy && symbol->shape.isScalar()) {
    return hashKey(pythonValue(*symbol->constant, Text::Kind::Str));
  }
  if (symbol != nullptr || key.as<Dict>() != nullptr) {
    invalid("a {} cannot be a dict key; for tensors use a tf.lookup table", key.typeName());
  }
  if (const auto* number = key.get<double>();
      number != nullptr && std::abs(*number) < 1e18 && *number == std::floor(*number)) {
    return std::to_string(static_cast<std::int64_t>(*number));
  }
  if (key.get<bool>() != nullptr) {
    return std::to_string(key.toInteger());
  }
  if (const auto* sequence = key.as<Sequence>()) {
    const NestingGuard guard;
    std::vector<std::string> parts;
    for (const Value& item : sequence->items) {
      const std::string part = hashKey(item);
      parts.push_back(fmt::format("{}:{}", part.size(), part));
      spendOnItems(part.size());
    }
    if (sequence->kind == Sequence::Kind::Set) {
      std::ranges::sort(parts);
    }
    return (sequence->kind == Sequence::Kind::Set ? "{" : "(") + joined(parts);
  }
  if (key.object() != nullptr && key.typeName() != "function" && key.object()->attribute("__hash__")) {
    unsupported("a key with a __hash__ of its own is not supported");
  }
  return key.object() == nullptr ? key.repr() : fmt::format("@{}", static_cast<void*>(key.object()));
}

const Tensor* constantScalar(const Value& value) {
  const auto* symbol = value.as<Symbol>();
  return symbol != nullptr && symbol->constant && symbol->constant->size() == 1 ? &*symbol->constant : nullptr;
}

void addToRepr(std::vector<std::string>& parts, std::int64_t& length, std::string part) {
  length += std::ssize(parts.emplace_back(std::move(part))) + 2;
  if (length > limits::scriptItems) {
    fail(ErrorCode::ResourceExhausted, "a value as text is past the limit of {} characters", limits::scriptItems);
  }
}

thread_local int valueNesting = 0;
thread_local std::size_t valuesVisited = 0;

} // namespace

void Value::destroy(std::shared_ptr<Object> object) {
  thread_local std::vector<std::shared_ptr<Object>>* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->push_back(std::move(object));
    return;
  }
  std::vector<std::shared_ptr<Object>> parts;
  waiting = &parts;
  object.reset();
  while (!parts.empty()) {
    object = std::move(parts.back());
    parts.pop_back();
    object.reset();
  }
  waiting = nullptr;
}

NestingGuard::NestingGuard(std::size_t items) {
  valuesVisited = (valueNesting == 0 ? 0 : valuesVisited) + 1 + items;
  if (valuesVisited > limits::scriptSteps) {
    fail(ErrorCode::ResourceExhausted, "a nested value is past the limit of {} parts", limits::scriptSteps);
  }
  if (valueNesting >= limits::scriptNesting) {
    fail(ErrorCode::ResourceExhausted, "a value is nested more than {} deep, or contains itself",
         limits::scriptNesting);
  }
  ++valueNesting;
}

NestingGuard::~NestingGuard() { --valueNesting; }

Value::Value(std::string text) : Value(std::make_shared<Text>(std::move(text))) {}
Value Value::list(std::vector<Value> items) {
  return std::make_shared<Sequence>(Sequence::Kind::List, std::move(items));
}
Value Value::tuple(std::vector<Value> items) {
  return std::make_shared<Sequence>(Sequence::Kind::Tuple, std::move(items));
}
Value Value::function(std::function<Value(const Arguments&)> body) {
  return std::make_shared<NativeFunction>(std::move(body));
}

Value Value::record(std::string type, const std::vector<std::pair<std::string, Value>>& fields) {
  auto record = std::make_shared<Sequence>(Sequence::Kind::Tuple, std::vector<Value>());
  record->recordType = std::move(type);
  for (const auto& [name, value] : fields) {
    record->fields.push_back(name);
    record->items.push_back(value);
  }
  return record;
}

bool Value::isRecord(std::string_view type) const {
  const auto* sequence = as<Sequence>();
  return sequence != nullptr && sequence->recordType == type;
}

void Value::requireSupported() const {
  if (const auto* missing = as<Unsupported>()) {
    Error error = missing->reason;
    pointToCapture(error);
    throw Error(error);
  }
}

void pointToCapture(Error& error) {
  // A message that ends with a question suggests another spelling.
  if (error.code == ErrorCode::Unimplemented && !error.message.ends_with('?') &&
      !error.message.ends_with(capturePointer) && error.message.find("--map-path") == std::string::npos) {
    error.message += capturePointer;
  }
}

void Value::failOnType(std::string_view expected) const {
  requireSupported();
  // Only some of a module's members are known, so it may well be what is expected in Python.
  if (typeName() == "module") {
    unsupported("this use of {} is not supported", object()->attribute("__name__").value_or("a module").toText());
  }
  const auto* symbol = as<Symbol>();
  if (symbol != nullptr && !symbol->constant) {
    invalid("expected {} that is known before the pipeline runs, but got a tensor ({} {})", expected, symbol->dtype,
            symbol->shape);
  }
  invalid("expected {}, but got {}", expected,
          object() == nullptr || as<Text>() != nullptr || symbol != nullptr ? repr() : "a " + typeName());
}

std::int64_t Value::toInteger() const {
  if (const auto* number = get<std::int64_t>()) {
    return *number;
  }
  if (const auto* flag = get<bool>()) {
    return *flag ? 1 : 0;
  }
  if (const Tensor* tensor = constantScalar(*this);
      tensor != nullptr && (isInteger(tensor->dtype()) || tensor->dtype() == DType::Bool)) {
    return tensor->integer();
  }
  failOnType("an integer");
}

double Value::toNumber() const {
  if (const auto* number = get<double>()) {
    return *number;
  }
  if (isNumber()) {
    return static_cast<double>(toInteger());
  }
  if (const Tensor* tensor = constantScalar(*this)) {
    return tensor->number();
  }
  failOnType("a number");
}

std::string Value::toText() const {
  if (const auto* text = as<Text>()) {
    return text->text;
  }
  if (const Tensor* tensor = constantScalar(*this)) {
    return std::string(tensor->text());
  }
  failOnType("a string");
}

const std::vector<Value>& Value::items() const {
  const auto* sequence = as<Sequence>();
  if (sequence == nullptr) {
    failOnType("a list or tuple");
  }
  if (sequence->kind == Sequence::Kind::UnknownShape) {
    invalid("the rank of this shape is unknown; state it with set_shape or tf.ensure_shape");
  }
  return sequence->items;
}

const Value& Value::field(std::string_view name) const {
  const auto& values = items();
  const auto& fields = as<Sequence>()->fields;
  const auto found = std::find(fields.begin(), fields.end(), name);
  if (found == fields.end()) {
    invalid("a {} has no field {}", typeName(), name);
  }
  return values[found - fields.begin()];
}

std::string Value::typeName() const {
  static constexpr std::array<const char*, 5> names = {"NoneType", "bool", "int", "float", "DType"};
  return object() != nullptr ? object()->typeName() : names.at(content_.index());
}

std::string Value::repr() const {
  if (const auto* flag = get<bool>()) {
    return *flag ? "True" : "False";
  }
  if (const auto* number = get<std::int64_t>()) {
    return std::to_string(*number);
  }
  if (const auto* number = get<double>()) {
    return pythonFloat(*number);
  }
  if (const auto* dtype = get<DType>()) {
    return fmt::format("tf.{}", *dtype);
  }
  const NestingGuard guard;
  return isNone() ? "None" : object()->repr();
}

Value Value::call(const Arguments& arguments) const {
  if (object() == nullptr || as<Unsupported>() != nullptr || typeName() == "module") {
    failOnType("a function");
  }
  Trace::current().spend();
  const Value keptAlive = *this;
  return keptAlive.object()->call(arguments);
}

void Object::setAttribute(const std::string& name, const Value& /*value*/) {
  unsupported("cannot set attribute {} of a {}", name, typeName());
}
Value Object::call(const Arguments& /*arguments*/) { invalid("a {} cannot be called", typeName()); }

std::string Text::repr() const {
  std::string quoted = pythonQuoted(text, kind == Kind::Bytes);
  for (std::size_t at = quoted.find('\\'); at != std::string::npos; at = quoted.find('\\', at + 2)) {
    if (quoted.compare(at, 4, "\\x0d") == 0) {
      quoted.replace(at, 4, "\\r");
    }
  }
  // Python prefers single quotes, unless only they would need escaping.
  if (text.find('\'') == std::string::npos || text.find('"') != std::string::npos) {
    const std::size_t open = quoted.find('"');
    const std::string body = quoted.substr(open + 1, quoted.size() - open - 2);
    quoted = quoted.substr(0, open) + "'" + replacedAll(replacedAll(body, "\\\"", "\""), "'", "\\'") + "'";
  }
  return kind == Kind::Path ? "PosixPath(" + quoted + ")" : quoted;
}

std::string Sequence::typeName() const {
  static constexpr std::array<const char*, 5> names = {"list", "tuple", "set", "TensorShape", "TensorShape"};
  return recordType.empty() ? names.at(static_cast<std::size_t>(kind)) : recordType;
}

std::string Sequence::repr() const {
  if (kind == Kind::UnknownShape) {
    return "<unknown>";
  }
  std::vector<std::string> parts;
  std::int64_t length = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    addToRepr(parts, length, (fields.empty() ? "" : fields[i] + "=") + items[i].repr());
  }
  if (kind == Kind::Set && items.empty()) {
    return "set()";
  }
  if (kind == Kind::List || kind == Kind::Set) {
    return kind == Kind::List ? "[" + joined(parts) + "]" : "{" + joined(parts) + "}";
  }
  return recordType + "(" + joined(parts) + (parts.size() == 1 && fields.empty() ? ",)" : ")");
}

std::optional<Value> Sequence::attribute(std::string_view name) {
  const auto found = std::find(fields.begin(), fields.end(), name);
  return found == fields.end() ? std::nullopt : std::optional(items[found - fields.begin()]);
}

std::string Dict::repr() const {
  std::vector<std::string> parts;
  std::int64_t length = 0;
  for (const auto& [key, value] : items_) {
    addToRepr(parts, length, key.repr() + ": " + value.repr());
  }
  return "{" + joined(parts) + "}";
}

const Value* Dict::find(const Value& key) const {
  const auto found = positions_.find(hashKey(key));
  return found == positions_.end() ? nullptr : &items_[found->second].second;
}

const Value& Dict::at(const Value& key) const {
  if (const Value* value = find(key)) {
    return *value;
  }
  std::vector<std::string> keys;
  keys.reserve(items_.size());
  for (const Item& item : items_) {
    keys.push_back(item.first.repr());
  }
  const std::string nearest = suggestion(key.repr(), keys);
  keys.resize(std::min<std::size_t>(keys.size(), 50));
  invalid("there is no key {} among {}{}", key.repr(), keys.empty() ? "none" : joined(keys), nearest);
}

void Dict::set(const Value& key, Value value) {
  const auto [position, isNew] = positions_.emplace(hashKey(key), items_.size());
  if (isNew) {
    items_.emplace_back(key, std::move(value));
  } else {
    items_[position->second].second = std::move(value);
  }
}

void Dict::erase(const Value& key) {
  at(key);
  const std::size_t erased = positions_.extract(hashKey(key)).mapped();
  items_.erase(items_.begin() + static_cast<std::ptrdiff_t>(erased));
  for (auto& [hash, position] : positions_) {
    position -= position > erased ? 1 : 0;
  }
}

} // namespace millrace
