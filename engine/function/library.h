#pragma once

#include "engine/function/call.h"
#include <deque>

namespace millrace {

class BatchCall;

/// Gives the Python that does for a whole batch what a call does for one element, or refuses through the call.
using BatchRule = std::function<std::string(BatchCall&)>;

/// Everything about one function. Completion, the reference page and tracing all derive from it.
struct FunctionDescriptor {
  /// Dotted names; the first is the usual one. Methods are "Type.method" and take the object first.
  std::vector<std::string> names;
  std::string signature;
  std::vector<Parameter> parameters;
  std::string help;
  std::string family;
  /// Checks the arguments, infers the result's type and shape, and emits the kernel.
  std::function<Value(Call&)> trace;
  /// Read as an attribute, not called.
  bool isProperty = false;
  /// Without one, the function can only run element by element.
  BatchRule batch;
  /// Each value of its result comes from the values at the same place in its arguments.
  bool isElementWise = false;
  /// For a function that draws at random, the ops by which `stateful_whitelist` names it; the usual one first.
  std::vector<std::string> statefulOps;
  /// No value makes it fail. Shapes that do not fit each other still do.
  bool takesAnyValue = false;
};

/// The functions and constants that scripts can name.
class Library {
public:
  using Tracer = std::function<Value(Call&)>;

  /// The heading under which the functions added next are listed.
  void startFamily(std::string family) { family_ = std::move(family); }
  /// `names` are separated by spaces; "tf.{math.,}add" gives two. A tf function also gets a `name` parameter.
  void add(std::string_view names, std::string_view signature, std::string_view help, Tracer trace);
  void addProperty(std::string_view names, std::string_view help, Tracer trace);
  void addConstant(std::string_view names, const Value& value);
  /// Here `names` are those of different functions, which have been added.
  void setBatchRule(std::string_view names, const BatchRule& rule, bool isElementWise = false);

  /// States more facts about each of these functions, which have been added.
  void state(std::string_view names, const std::function<void(FunctionDescriptor&)>& facts);
  /// TensorFlow 1.15 lacks the names that start with one of these. It may have the same functions under other names.
  void setAfterVersion1(std::string_view starts);

  bool isAfterVersion1(std::string_view name) const;
  const FunctionDescriptor* findFunction(std::string_view name) const;
  const Value* findConstant(std::string_view name) const;
  /// Whether any name starts with `path` and a dot.
  bool isModule(std::string_view path) const { return modules_.contains(path); }
  /// The names directly below a module or type; the built-in names for "".
  std::vector<std::string> membersOf(std::string_view path) const;
  const std::deque<FunctionDescriptor>& functions() const { return functions_; }

private:
  std::vector<std::string> declare(std::string_view names);

  std::string family_;
  std::vector<std::string> laterNames_;
  std::deque<FunctionDescriptor> functions_;
  std::map<std::string, FunctionDescriptor*, std::less<>> byName_;
  std::map<std::string, Value, std::less<>> constants_;
  std::map<std::string, std::set<std::string>, std::less<>> modules_;
};

/// The library of the whole product. Each layer registers its part; the script layer puts them together.
const Library& library();

Value callFunction(const FunctionDescriptor& function, const Arguments& arguments);
/// For functions and stages that are made of others.
Value invoke(std::string_view name, std::vector<Value> positional,
             std::vector<std::pair<std::string, Value>> named = {});
Operand invokeTensor(std::string_view name, std::vector<Value> positional,
                     std::vector<std::pair<std::string, Value>> named = {});

} // namespace millrace
