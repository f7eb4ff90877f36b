#include "engine/script/objects.h"

#include "engine/core/text.h"
#include "engine/function/listing_recorder.h"
#include "engine/script/interpreter.h"

namespace millrace {

namespace {

std::optional<Value> findInLibrary(const std::string& path) {
  if (const FunctionDescriptor* function = library().findFunction(path)) {
    return function->isProperty && path.ends_with(".FLAGS") ? callFunction(*function, {{Value()}})
                                                            : Value(std::make_shared<LibraryFunction>(*function));
  }
  if (const Value* constant = library().findConstant(path)) {
    // A script may change its own dict, but not the library's.
    return constant->as<Dict>() != nullptr ? Value(std::make_shared<Dict>(*constant->as<Dict>())) : *constant;
  }
  return library().isModule(path) ? std::optional<Value>(std::make_shared<Module>(path)) : std::nullopt;
}

Value unknownName(const std::string& path, const std::string& reason) {
  Value value = unsupportedValue(reason);
  value.as<Unsupported>()->origin = path;
  return value;
}

void fillDataclass(const UserClass& type, Instance& instance, const Arguments& arguments) {
  if (arguments.positional.size() > type.fields.size()) {
    invalid("{} takes at most {} arguments", type.syntax->text, type.fields.size());
  }
  for (std::size_t i = 0; i < arguments.positional.size(); ++i) {
    instance.attributes[type.fields[i]] = arguments.positional[i];
  }
  for (const auto& [name, value] : arguments.named) {
    if (std::count(type.fields.begin(), type.fields.end(), name) == 0) {
      invalid("{} has no field {}{}", type.syntax->text, name, suggestion(name, type.fields));
    }
    instance.attributes[name] = value;
  }
  for (const std::string& name : type.fields) {
    const std::optional<Value> value = instance.attribute(name);
    if (!value && type.isDataclass) {
      invalid("{} needs the argument {}", type.syntax->text, name);
    }
    if (type.isDataclass) {
      instance.attributes[name] = *value;
    }
  }
}

} // namespace

Value unsupportedValue(const std::string& reason, ErrorCode code) {
  Error error(code, reason);
  error.locate(Trace::current().position);
  return std::make_shared<Unsupported>(error);
}

Value unknownMember(const Value& owner, const std::string& name, const Error& reason) {
  auto member = std::make_shared<Unsupported>(reason);
  if (const auto* missing = owner.as<Unsupported>()) {
    constexpr std::size_t longestOrigin = 200;
    member->origin = missing->origin.substr(0, longestOrigin) + "." + name;
    member->reaches = missing->reaches;
    return member;
  }
  const bool isScripts = owner.as<Instance>() != nullptr || owner.as<Definition>() != nullptr;
  member->origin = name == "__dict__" ? "dict" : isScripts ? "" : owner.typeName() + "." + name;
  member->reaches = {owner};
  return member;
}

bool isAccessor(const Value& member) {
  if (const auto* function = member.as<UserFunction>()) {
    return function->binding == UserFunction::Binding::Property;
  }
  const auto* missing = member.as<Unsupported>();
  const auto* quote = missing != nullptr && missing->recipe ? missing->recipe->callee.as<Definition>() : nullptr;
  return quote != nullptr && quote->syntax->is(Syntax::Kind::Function);
}

Value resolveLibraryName(const std::string& path) {
  constexpr std::string_view version1 = "tf.compat.v1";
  if (path == "tf.compat.v2" || path == "tf.compat.v1.compat.v2") {
    return std::make_shared<Module>("tf");
  }
  if (path == "tf.compat.v1.compat") {
    return std::make_shared<Module>("tf.compat");
  }
  // TensorFlow 1's names work under either prefix; where both versions have a name, the prefix decides.
  const bool isVersion1 = path.starts_with(version1);
  const std::string other = isVersion1                ? "tf" + path.substr(version1.size())
                            : path.starts_with("tf.") ? std::string(version1) + path.substr(2)
                                                      : path;
  if (auto found = findInLibrary(path)) {
    return *found;
  }
  if (auto found = findInLibrary(other)) {
    return found->as<Module>() != nullptr ? std::make_shared<Module>(path) : *found;
  }

  const std::string written = isVersion1 ? other : path;
  const std::size_t dot = written.rfind('.');
  if (dot == std::string::npos) {
    return unknownName(path, fmt::format("the module {} is not supported", path));
  }
  const std::string nearest = suggestion(written.substr(dot + 1), library().membersOf(written.substr(0, dot)));
  const bool runsPython = written.ends_with("py_function") || written.ends_with("numpy_function") ||
                          written.ends_with("py_func") || written.ends_with("from_generator");
  return unknownName(
      written, fmt::format("{} is not supported{}", written, runsPython ? ": it runs arbitrary Python" : nearest));
}

Value importModule(std::string_view dottedName) {
  const auto parts = splitText(dottedName, '.');
  Value value = resolveLibraryName(parts[0] == "tensorflow" ? "tf"
                                   : parts[0] == "numpy"    ? "np"
                                                            : std::string(parts[0]));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::string part(parts[i]);
    if (const auto* missing = value.as<Unsupported>()) {
      value = unknownMember(value, part, missing->reason);
    } else if (value.as<Module>() != nullptr) {
      value = resolveLibraryName(value.as<Module>()->path + "." + part);
    }
  }
  return value;
}

std::optional<Value> Module::attribute(std::string_view name) {
  return name == "__name__" ? Value(path) : resolveLibraryName(path + "." + std::string(name));
}

std::optional<Value> LibraryFunction::attribute(std::string_view name) {
  const std::string& path = descriptor.names.front();
  return name == "__name__" ? Value(path.substr(path.rfind('.') + 1))
                            : resolveLibraryName(path + "." + std::string(name));
}

std::optional<Value> UserFunction::attribute(std::string_view name) {
  if (name == "__name__" && !wrappedName.isNone()) {
    return wrappedName;
  }
  return name == "__name__" ? std::optional<Value>(syntax->text.empty() ? "<lambda>" : syntax->text) : std::nullopt;
}

Value UserFunction::call(const Arguments& arguments) {
  const auto run = [&] { return interpreter->callFunction(*this, arguments); };
  ListingRecorder* recorder = ListingRecorder::current();
  const Syntax& body = (*syntax)[1];
  const bool isLayer = recorder != nullptr && arguments.positional.size() == 1 && arguments.named.empty() &&
                       body.is(Syntax::Kind::Block) && body[0].is(Syntax::Kind::Expression) &&
                       body[0][0].constant.as<Text>() != nullptr &&
                       body[0][0].constant.toText().ends_with("which treats each row by itself.");
  return isLayer ? recorder->record(layerCall(), {{syntax->text, arguments.positional[0]}}, run) : run();
}

Variables UserFunction::bindArguments(const Arguments& arguments) const {
  const std::string title = syntax->text.empty() ? "the lambda" : syntax->text;
  Variables bound;
  std::vector<std::string> names;
  std::shared_ptr<Dict> extraNamed;
  auto next = arguments.positional.begin();
  const auto end = arguments.positional.end();
  for (const Syntax& parameter : (*syntax)[0].children) {
    if (parameter.text.starts_with("**")) {
      bound[parameter.text.substr(2)] = extraNamed = std::make_shared<Dict>();
    } else if (parameter.text == "*") {
      if (next != end) {
        invalid("{} takes {} positional arguments but is given {}", title, names.size(), arguments.positional.size());
      }
    } else if (parameter.text.starts_with('*')) {
      bound[parameter.text.substr(1)] = Value::tuple({std::exchange(next, end), end});
    } else {
      names.push_back(parameter.text);
      if (next != end) {
        bound[parameter.text] = *next++;
      }
    }
  }
  if (next != end) {
    invalid("{} takes {} arguments but is given {}", title, names.size(), arguments.positional.size());
  }
  for (const auto& [name, value] : arguments.named) {
    if (std::count(names.begin(), names.end(), name) > 0) {
      if (!bound.emplace(name, value).second) {
        invalid("{} is given {} twice", title, name);
      }
    } else if (extraNamed) {
      extraNamed->set(name, value);
    } else {
      invalid("{} has no parameter {}{}", title, name, suggestion(name, names));
    }
  }
  bound.insert(defaults.begin(), defaults.end());
  for (const std::string& name : names) {
    if (!bound.contains(name)) {
      invalid("{} takes {} arguments but is given {}, so {} is missing", title, names.size(),
              arguments.positional.size(), name);
    }
  }
  return bound;
}

const Value* UserClass::findMember(std::string_view name) const {
  const auto found = members.find(name);
  return found != members.end() ? &found->second : base ? base->findMember(name) : nullptr;
}

std::optional<Value> UserClass::member(std::string_view name, const Value& instance) {
  if (const Value* found = findMember(name)) {
    const auto* function = found->as<UserFunction>();
    if (function != nullptr && function->binding == UserFunction::Binding::Class) {
      return std::make_shared<BoundMethod>(shared_from_this(), *found, name);
    }
    if (function == nullptr || function->binding == UserFunction::Binding::Static || instance.isNone()) {
      return *found;
    }
    return function->binding == UserFunction::Binding::Property
               ? found->call({{instance}})
               : Value(std::make_shared<BoundMethod>(instance, *found, name));
  }
  if (name == "__new__") {
    return Value::function([type = shared_from_this()](const Arguments&) {
      auto blank = std::make_shared<Instance>();
      blank->type = type;
      return Value(blank);
    });
  }
  return name == "__name__" && instance.isNone() ? std::optional<Value>(syntax->text) : std::nullopt;
}

Value UserClass::call(const Arguments& arguments) {
  const auto instance = std::make_shared<Instance>();
  instance->type = shared_from_this();
  if (const auto initializer = member("__init__", instance)) {
    initializer->call(arguments);
    return instance;
  }
  fillDataclass(*this, *instance, arguments);
  if (const auto finisher = member("__post_init__", instance)) {
    finisher->call({});
  }
  return instance;
}

std::optional<Value> Instance::attribute(std::string_view name) {
  // absl's FLAGS can be told to parse the command line, which is empty here.
  if ((name == "__call__" || name == "mark_as_parsed") && Trace::current().flags.object() == this) {
    return Value::function([](const Arguments& arguments) {
      if (!arguments.positional.empty() && arguments.positional[0].as<Unsupported>() == nullptr &&
          arguments.positional[0].items().size() > 1) {
        unsupported("only the flags' defaults can be read");
      }
      return Value::list({"script"});
    });
  }
  const auto found = attributes.find(name);
  return found != attributes.end() ? found->second : type ? type->member(name, shared_from_this()) : std::nullopt;
}

void Instance::setAttribute(const std::string& name, const Value& value) {
  if (const Value* member = type ? type->findMember(name) : nullptr; member != nullptr && isAccessor(*member)) {
    unsupported("assigning to the property {} is not supported", name);
  }
  attributes[name] = value;
  recipe = nullptr;
}

Value Instance::call(const Arguments& arguments) {
  const auto method = attribute("__call__");
  return method ? method->call(arguments) : Object::call(arguments);
}

Value BoundMethod::call(const Arguments& arguments) {
  Arguments all = arguments;
  all.positional.insert(all.positional.begin(), self);
  return function.call(all);
}

} // namespace millrace
