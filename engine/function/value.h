#pragma once

#include "engine/core/dtype.h"
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace millrace {

class Object;
struct Arguments;

/// A Python value while a script is traced. Tensors and datasets are kinds of Object.
class Value {
public:
  Value() = default;
  Value(bool flag) : content_(flag) {}
  Value(int number) : content_(std::int64_t{number}) {}
  Value(std::int64_t number) : content_(number) {}
  Value(double number) : content_(number) {}
  Value(DType dtype) : content_(dtype) {}
  Value(std::string text);
  Value(const char* text) : Value(std::string(text)) {}
  template <class T> Value(std::shared_ptr<T> object) : content_(std::shared_ptr<Object>(std::move(object))) {}

  Value(const Value&) = default;
  Value(Value&&) = default;
  Value& operator=(const Value&) = default;
  Value& operator=(Value&&) = default;
  ~Value() {
    if (auto* held = std::get_if<std::shared_ptr<Object>>(&content_); held != nullptr && held->use_count() == 1) {
      destroy(std::move(*held));
    }
  }

  static Value list(std::vector<Value> items);
  static Value tuple(std::vector<Value> items);
  /// A named tuple, which is also what TensorFlow's feature descriptions are.
  static Value record(std::string type, const std::vector<std::pair<std::string, Value>>& fields);
  static Value function(std::function<Value(const Arguments&)> body);

  bool isNone() const { return content_.index() == 0; }
  /// For bool, int64_t, double and DType.
  template <class T> const T* get() const { return std::get_if<T>(&content_); }
  Object* object() const;
  template <class T> T* as() const { return dynamic_cast<T*>(object()); }
  template <class T> std::shared_ptr<T> share() const {
    return as<T>() != nullptr ? std::static_pointer_cast<T>(*heldObject()) : nullptr;
  }
  bool isNumber() const { return get<bool>() != nullptr || get<std::int64_t>() != nullptr || get<double>() != nullptr; }
  /// Python's `is`.
  bool isSameAs(const Value& other) const { return content_ == other.content_; }
  bool isRecord(std::string_view type) const;

  /// These accept constant tensors too, and fail naming the type that they found.
  std::int64_t toInteger() const;
  double toNumber() const;
  std::string toText() const;
  /// The items of a list or tuple.
  const std::vector<Value>& items() const;
  const Value& field(std::string_view name) const;

  std::string typeName() const;
  std::string repr() const;
  Value call(const Arguments& arguments) const;
  /// Fails with the reason if this stands for something that could not be evaluated.
  void requireSupported() const;
  [[noreturn]] void failOnType(std::string_view expected) const;

private:
  /// The object, or what stands in for it; null for a plain number.
  const std::shared_ptr<Object>* heldObject() const;
  /// Without deep recursion, however long a chain of values the object holds.
  static void destroy(std::shared_ptr<Object> object);

  std::variant<std::monostate, bool, std::int64_t, double, DType, std::shared_ptr<Object>> content_;
};

struct Arguments {
  std::vector<Value> positional;
  std::vector<std::pair<std::string, Value>> named;
};

/// The call that made an object, so that import can write it out again.
struct Recipe {
  Value callee;
  Arguments arguments;
};

class Object {
public:
  virtual ~Object() = default;
  /// Also the prefix under which the registry holds this type's methods.
  virtual std::string typeName() const = 0;
  virtual std::string repr() const { return "<" + typeName() + ">"; }
  virtual std::optional<Value> attribute(std::string_view /*name*/) { return std::nullopt; }
  virtual void setAttribute(const std::string& name, const Value& value);
  virtual Value call(const Arguments& arguments);

  std::shared_ptr<const Recipe> recipe;
  /// Set once code that could not be run may have changed the object. Every Value that holds it then gives this.
  std::shared_ptr<Object> standIn;
};

inline const std::shared_ptr<Object>* Value::heldObject() const {
  const auto* held = get<std::shared_ptr<Object>>();
  return held != nullptr && *held && (*held)->standIn ? &(*held)->standIn : held;
}

inline Object* Value::object() const {
  const auto* held = heldObject();
  return held != nullptr ? held->get() : nullptr;
}

/// A range of bytes in a source text.
struct SourceSpan {
  const std::string* file = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  auto operator<=>(const SourceSpan&) const = default;
};

/// Counts a new string or list towards the steps of the script that is being traced, which so bound its memory too.
void spendOnItems(std::size_t count);

struct Text final : Object {
  enum class Kind : std::uint8_t { Str, Bytes, Path };

  explicit Text(std::string content, Kind textKind = Kind::Str, SourceSpan start = {})
      : text(std::move(content)), kind(textKind), literal(start) {
    spendOnItems(text.size());
  }
  std::string typeName() const override { return kind == Kind::Str ? "str" : kind == Kind::Bytes ? "bytes" : "Path"; }
  std::string repr() const override;

  std::string text;
  Kind kind;
  /// The literal that the text starts with. If the text is used as a relative path, export re-bases that literal.
  SourceSpan literal;
};

struct Sequence final : Object {
  enum class Kind : std::uint8_t { List, Tuple, Set, Shape, UnknownShape };

  Sequence(Kind sequenceKind, std::vector<Value> values) : kind(sequenceKind), items(std::move(values)) {
    spendOnItems(items.size());
  }
  std::string typeName() const override;
  std::string repr() const override;
  std::optional<Value> attribute(std::string_view name) override;

  Kind kind;
  std::vector<Value> items;
  std::string recordType;
  std::vector<std::string> fields;
  /// Python's type, where a list stands for a range or for a dict's keys, values or items.
  std::string_view standsFor;
};

class Dict final : public Object {
public:
  using Item = std::pair<Value, Value>;

  std::string typeName() const override { return "dict"; }
  std::string repr() const override;
  const std::vector<Item>& items() const { return items_; }
  const Value* find(const Value& key) const;
  /// Fails listing the keys that there are.
  const Value& at(const Value& key) const;
  void set(const Value& key, Value value);
  void erase(const Value& key);

private:
  std::vector<Item> items_;
  std::unordered_map<std::string, std::size_t> positions_;
};

/// Stands for something that could not be evaluated, such as a Keras layer. It is an error only if the pipeline needs
/// it.
struct Unsupported final : Object {
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is thrown later, if the value is needed.
  explicit Unsupported(Error why) : reason(std::move(why)) {}
  std::string typeName() const override { return "unsupported"; }

  Error reason;
  /// The dotted name that it was reached by, calls left out, such as "np.random.default_rng.shuffle"; or empty.
  std::string origin;
  /// What it may be, or be a part or a view of. Changing it may change these.
  std::vector<Value> reaches;
};

/// Ends a refusal for what only real Python can do.
constexpr std::string_view capturePointer =
    "; capture the program instead, with millrace-cli capture or File > Open project";
/// Adds that pointer, once, if the error is such a refusal.
void pointToCapture(Error& error);

/// Guards a recursion over values, which a script can make cyclic, arbitrarily deep, or vast by sharing their parts.
class NestingGuard {
public:
  /// `items` are those that this level visits without a guard of their own.
  explicit NestingGuard(std::size_t items = 0);
  NestingGuard(const NestingGuard&) = delete;
  NestingGuard& operator=(const NestingGuard&) = delete;
  ~NestingGuard();
};

} // namespace millrace
