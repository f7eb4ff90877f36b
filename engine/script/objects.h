#pragma once

#include "engine/function/library.h"
#include "engine/script/syntax.h"

namespace millrace {

class Interpreter;

using Variables = std::map<std::string, Value, std::less<>>;

struct Scope {
  /// The scope that holds `name`, or null.
  Scope* find(std::string_view name) { return variables.contains(name) ? this : parent ? parent->find(name) : nullptr; }

  Variables variables;
  std::shared_ptr<Scope> parent;
  /// Names declared `global` or `nonlocal`, and where they live.
  std::map<std::string, Scope*> outerNames;
  bool isClassBody = false;
  bool isComprehension = false;
};

/// A dotted prefix of the library, such as "tf.io".
struct Module final : Object {
  explicit Module(std::string dotted) : path(std::move(dotted)) {}
  std::string typeName() const override { return "module"; }
  std::optional<Value> attribute(std::string_view name) override;

  std::string path;
};

struct LibraryFunction final : Object {
  explicit LibraryFunction(const FunctionDescriptor& function) : descriptor(function) {}
  std::string typeName() const override { return "function"; }
  std::string repr() const override { return descriptor.names.front(); }
  std::optional<Value> attribute(std::string_view name) override;
  Value call(const Arguments& arguments) override { return callFunction(descriptor, arguments); }

  const FunctionDescriptor& descriptor;
};

/// What a dotted name of the library stands for; Unsupported, with a suggestion, if nothing.
Value resolveLibraryName(const std::string& path);
Value importModule(std::string_view dottedName);
/// Unsupported, located where the trace is.
Value unsupportedValue(const std::string& reason, ErrorCode code = ErrorCode::Unimplemented);
/// The attribute `name` of `owner`, which is not known.
Value unknownMember(const Value& owner, const std::string& name, const Error& reason);
/// Whether assigning to this member of a class would run code, as a property's setter does.
bool isAccessor(const Value& member);

/// A function or class of the script, with the text that defines it.
struct Definition : Object {
  const ParsedSource* source = nullptr;
  const Syntax* syntax = nullptr;
  std::shared_ptr<Scope> scope;
};

struct UserClass;

struct UserFunction final : Definition {
  enum class Binding : std::uint8_t { Method, Static, Class, Property };

  std::string typeName() const override { return "function"; }
  std::optional<Value> attribute(std::string_view name) override;
  Value call(const Arguments& arguments) override;
  /// The variables with which a call starts.
  Variables bindArguments(const Arguments& arguments) const;

  Interpreter* interpreter = nullptr;
  Variables defaults;
  /// As `functools.wraps` sets it.
  Value wrappedName;
  Binding binding = Binding::Method;
  /// The class whose body defines it, for `super()`.
  std::weak_ptr<UserClass> owner;
};

struct UserClass final : Definition, std::enable_shared_from_this<UserClass> {
  std::string typeName() const override { return "type"; }
  std::optional<Value> attribute(std::string_view name) override { return member(name, {}); }
  void setAttribute(const std::string& name, const Value& value) override {
    members[name] = value;
    reassigned.insert(name);
  }
  Value call(const Arguments& arguments) override;
  /// Looks through the bases too, and binds a method to `instance`.
  std::optional<Value> member(std::string_view name, const Value& instance);
  /// The same without binding; null if there is none.
  const Value* findMember(std::string_view name) const;
  bool derivesFrom(const UserClass& other) const { return this == &other || (base && base->derivesFrom(other)); }

  Variables members;
  std::set<std::string> reassigned;
  std::shared_ptr<UserClass> base;
  /// The annotated names, in order, which a dataclass takes as arguments.
  std::vector<std::string> fields;
  bool isDataclass = false;
};

/// An instance of a script's class or, without one, a plain namespace.
struct Instance final : Object, std::enable_shared_from_this<Instance> {
  std::string typeName() const override { return type ? type->syntax->text : "SimpleNamespace"; }
  std::optional<Value> attribute(std::string_view name) override;
  void setAttribute(const std::string& name, const Value& value) override;
  Value call(const Arguments& arguments) override;

  std::shared_ptr<UserClass> type;
  Variables attributes;
};

/// `self.name`, where that is a function that takes `self` first.
struct BoundMethod final : Object {
  BoundMethod(Value receiver, Value method, std::string_view attributeName)
      : self(std::move(receiver)), function(std::move(method)), name(attributeName) {}
  std::string typeName() const override { return "method"; }
  std::optional<Value> attribute(std::string_view wanted) override {
    return wanted == "__name__" ? std::optional<Value>(name) : std::nullopt;
  }
  Value call(const Arguments& arguments) override;

  Value self;
  Value function;
  std::string name;
};

/// As the callee of a recipe: the expression that gave an Unsupported value, and what its free names held.
struct QuotedExpression final : Definition {
  std::string typeName() const override { return "expression"; }
};

} // namespace millrace
