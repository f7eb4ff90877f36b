#include "engine/core/text.h"
#include "engine/runtime/thread_set.h"
#include "engine/script/containers.h"
#include "engine/script/operators.h"
#include "engine/script/python_error.h"
#include "engine/script/python_library.h"

namespace millrace {

namespace {

const Value* settingOf(const Value& settings, const char* name) { return settings.as<Dict>()->find(name); }

Value newParser(Call& call) {
  for (const char* name : {"parents", "argument_default"}) {
    if (settingOf(call["kwargs"], name) != nullptr) {
      unsupported("the argument {} is not supported", name);
    }
  }
  return Value::record("ArgumentParser", {{"arguments", Value::list({})}, {"defaults", std::make_shared<Dict>()}});
}

/// Keeps the argument's settings, with its `dest` and `default` filled in.
Value addArgument(Call& call) {
  const Value settings = call["kwargs"];
  const auto setting = [&](const char* name) { return invoke("dict.get", {settings, name}); };
  std::string flag;
  for (const Value& spelling : call["args"].items()) {
    flag = flag.starts_with("--") || (!flag.empty() && !spelling.toText().starts_with("--")) ? flag : spelling.toText();
  }
  const std::string action = setting("action").as<Text>() != nullptr ? setting("action").toText() : "";
  const std::string count = setting("nargs").as<Text>() != nullptr ? setting("nargs").toText() : "";
  const bool isPositional = !flag.starts_with('-');
  if (action == "help" || action == "version") {
    return {};
  }
  const Value dest = invoke(
      "dict.setdefault",
      {settings, "dest",
       isPositional ? flag : replacedAll(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())), "-", "_")});
  const Value usual = action.starts_with("store_") && action != "store_const" ? Value(action == "store_false")
                      : isPositional && count == "*"                          ? Value::list({})
                                                                              : Value();
  invoke("dict.setdefault", {settings, "default", invoke("dict.get", {call["self"].field("defaults"), dest, usual})});
  const bool isRequired = isPositional ? count != "?" && count != "*" : isTruthy(setting("required"));
  if (isRequired && setting("default").isNone()) {
    settings.as<Dict>()->set("default",
                             unsupportedValue(fmt::format("the command-line argument {} has no default", flag)));
  }
  invoke("list.append", {call["self"].field("arguments"), settings});
  return Value::record("Action", {});
}

Value setParserDefaults(Call& call) {
  invoke("dict.update", {call["self"].field("defaults"), call["kwargs"]});
  for (const Value& settings : call["self"].field("arguments").items()) {
    if (const Value* value = call["kwargs"].as<Dict>()->find(getItem(settings, "dest"))) {
      setItem(settings, "default", *value);
    }
  }
  return {};
}

/// An imported script has no command line, so each argument gets its default. Of those with one `dest`, the first
/// counts.
Value parsedDefaults(Call& call) {
  if (call.has("args") && isTruthy(call["args"])) {
    unsupported("only the defaults can be read");
  }
  const auto values = std::make_shared<Instance>();
  for (const Value& settings : iterateValue(call["self"].field("arguments"))) {
    Value value = getItem(settings, "default");
    if (const Value* type = settingOf(settings, "type");
        type != nullptr && !type->isNone() && value.typeName() == "str") {
      value = type->as<Unsupported>() != nullptr ? std::make_shared<Unsupported>(type->as<Unsupported>()->reason)
                                                 : type->call({{value}});
    }
    values->attributes.emplace(getItem(settings, "dest").toText(), value);
  }
  for (const Value& name : iterateValue(call["self"].field("defaults"))) {
    values->attributes.emplace(name.toText(), getItem(call["self"].field("defaults"), name));
  }
  return values;
}

Value flagValues() {
  Value& flags = Trace::current().flags;
  if (flags.isNone()) {
    flags = std::make_shared<Instance>();
  }
  return flags;
}

Value defineFlag(Call& call, const Value& value) {
  flagValues().requireSupported();
  flagValues().object()->setAttribute(call.text("name"), value);
  return Value::record("FlagHolder", {{"value", value}});
}

void registerCommandLine(Library& library) {
  library.add("argparse.ArgumentParser", "*args, **kwargs", "A parser that gives each argument its default.",
              newParser);
  library.add("ArgumentParser.add_argument", "self, *args, **kwargs", "Declares an argument.", addArgument);
  library.add("ArgumentParser.add_{argument_group,mutually_exclusive_group}", "self, *args, **kwargs",
              "A group, whose arguments are the parser's.", [](Call& call) { return call["self"]; });
  library.add("ArgumentParser.set_defaults", "self, **kwargs", "Changes defaults.", setParserDefaults);
  library.add("ArgumentParser.parse_args", "self, args=()", "The defaults.", parsedDefaults);
  library.add("ArgumentParser.parse_known_args", "self, args=()", "The defaults, and no others.",
              [](Call& call) { return Value::tuple({parsedDefaults(call), Value::list({})}); });
  library.addProperty("{absl,tf.compat.v1,tf.compat.v1.app}.flags.FLAGS", "The flags, each with its default.",
                      [](Call&) { return flagValues(); });
  library.add("{absl,tf.compat.v1,tf.compat.v1.app}.flags.DEFINE_{string,bool,boolean,enum}",
              "name, default, *args, **kwargs", "Declares a flag.",
              [](Call& call) { return defineFlag(call, call["default"]); });
  for (const std::string type : {"integer", "float"}) {
    library.add("{absl,tf.compat.v1,tf.compat.v1.app}.flags.DEFINE_" + type, "name, default, *args, **kwargs",
                "Declares a flag.", [convert = type == "float" ? "float" : "int"](Call& call) {
                  const bool converts = call["default"].isNumber() || call["default"].as<Text>() != nullptr;
                  return defineFlag(call, converts ? invoke(convert, {call["default"]}) : call["default"]);
                });
  }
  library.add("{absl,tf.compat.v1}.app.run", "main=None, argv=None", "Calls main with no arguments.", [](Call& call) {
    if (!call.has("main")) {
      unsupported("main must be given");
    }
    return call["main"].call({{Value::list({"script"})}});
  });
}

} // namespace

void registerProgramModules(Library& library) {
  registerCommandLine(library);
  library.add("os.cpu_count multiprocessing.cpu_count", "", "The number of cores.",
              [](Call&) -> Value { return availableCores(); });
  library.add(
      "os.getenv os.environ.get", "key, default=None", "The default: scripts do not see the environment.",
      [](Call& call) {
        Trace::current().requireKnown(Ambient::Environment, call.text("key"));
        Trace::current().environment().warn(
            {.kind = "environment_variable",
             .text = fmt::format("the environment variable {} is not read, so its default is used", call.text("key")),
             .position = Trace::current().position});
        return call["default"];
      });
  library.add("tf.distribute.{get_strategy,MirroredStrategy,OneDeviceStrategy}", "*args, **kwargs",
              "A strategy with one replica, as on a machine without accelerators.", [](Call&) {
                Trace::current().environment().warn({.kind = "strategy",
                                                     .text = "the strategy is taken to have one replica",
                                                     .position = Trace::current().position});
                return Value::record("Strategy", {{"num_replicas_in_sync", 1}});
              });
  library.add("Strategy.scope", "self", "For `with`; cannot change the elements.", [](Call&) { return Value(); });
  library.add("tf.distribute.cluster_resolver.TPUClusterResolver{,.connect}", "*args, **kwargs",
              "Fails, as on a machine without a TPU, and contacts nothing.",
              [](Call&) -> Value { raisePython("ValueError", "there is no TPU here", ErrorCode::NotFound); });
}

} // namespace millrace
