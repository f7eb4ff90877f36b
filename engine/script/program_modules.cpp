#include "engine/core/text.h"
#include "engine/runtime/thread_set.h"
#include "engine/script/operators.h"
#include "engine/script/python_library.h"

namespace millrace {

namespace {

/// An imported script has no command line, so each argument gets its default.
Value addArgument(Call& call) {
  const Dict& settings = *call["kwargs"].as<Dict>();
  const auto setting = [&](const char* name) { return settings.find(name) != nullptr ? settings.at(name) : Value(); };
  std::string flag;
  for (const Value& spelling : call["args"].items()) {
    flag = flag.starts_with("--") ? flag : spelling.toText();
  }
  Value value = setting("default");
  if (value.as<Text>() != nullptr && !setting("type").isNone()) {
    value = setting("type").call({{value}});
  }
  if (value.isNone() && setting("action").as<Text>() != nullptr && setting("action").toText().starts_with("store_")) {
    value = setting("action").toText() == "store_false";
  }
  if (value.isNone() && (!flag.starts_with('-') || isTruthy(setting("required")))) {
    value = unsupportedValue(fmt::format("the command-line argument {} has no default", flag));
  }
  const std::string name = setting("dest").isNone()
                               ? replacedAll(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())), "-", "_")
                               : setting("dest").toText();
  call["self"].field("values").object()->setAttribute(name, value);
  return {};
}

Value flagValues() {
  Value& flags = Trace::current().flags;
  if (flags.isNone()) {
    flags = std::make_shared<Instance>();
  }
  return flags;
}

void registerCommandLine(Library& library) {
  library.add("argparse.ArgumentParser", "*args, **kwargs", "A parser that gives each argument its default.",
              [](Call&) { return Value::record("ArgumentParser", {{"values", std::make_shared<Instance>()}}); });
  library.add("ArgumentParser.add_argument", "self, *args, **kwargs", "Declares an argument.", addArgument);
  library.add("ArgumentParser.parse_args", "self, args=()", "The defaults.", [](Call& call) -> Value {
    if (call.has("args") && isTruthy(call["args"])) {
      unsupported("only the defaults can be read");
    }
    return call["self"].field("values");
  });
  library.add("ArgumentParser.parse_known_args", "self", "The defaults, and no others.",
              [](Call& call) { return Value::tuple({call["self"].field("values"), Value::list({})}); });
  library.addProperty("{absl,tf.compat.v1,tf.compat.v1.app}.flags.FLAGS", "The flags, each with its default.",
                      [](Call&) { return flagValues(); });
  library.add("{absl,tf.compat.v1,tf.compat.v1.app}.flags.DEFINE_{string,integer,float,bool,boolean,enum}",
              "name, default, *args, **kwargs", "Declares a flag.", [](Call& call) {
                flagValues().object()->setAttribute(call.text("name"), call["default"]);
                return Value::record("FlagHolder", {{"value", call["default"]}});
              });
  library.add("{absl,tf.compat.v1}.app.run", "main", "Calls main with no arguments.",
              [](Call& call) { return call["main"].call({{Value::list({"script"})}}); });
}

} // namespace

void registerProgramModules(Library& library) {
  registerCommandLine(library);
  library.add("os.cpu_count multiprocessing.cpu_count", "", "The number of cores.",
              [](Call&) -> Value { return availableCores(); });
  library.add(
      "os.getenv os.environ.get", "key, default=None", "The default: scripts do not see the environment.",
      [](Call& call) {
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
              [](Call&) -> Value { fail(ErrorCode::NotFound, "there is no TPU here"); });
}

} // namespace millrace
