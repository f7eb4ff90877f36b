#include "engine/export/options_python.h"

#include "engine/core/text.h"
#include "engine/options/option_spellings.h"
#include "engine/options/unknown_fields.h"
#include <set>

namespace millrace {

namespace {

using Field = google::protobuf::FieldDescriptor;

std::string pythonEnumValue(const google::protobuf::EnumValueDescriptor& value) {
  if (value.type() == proto::RunOptions::TraceLevel_descriptor()) {
    return "tf.compat.v1.RunOptions." + value.name();
  }
  return fmt::format("tf.data.experimental.{}.{}", value.type()->name(), replacedAll(value.name(), "POLICY_", ""));
}

std::string pythonFieldValue(const google::protobuf::Message& message, const Field& field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field.is_repeated()) {
    std::vector<std::string> items;
    items.reserve(reflection.FieldSize(message, &field));
    for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
      items.push_back(pythonQuoted(reflection.GetRepeatedString(message, &field, i)));
    }
    return "[" + joined(items) + "]";
  }
  switch (field.cpp_type()) {
  case Field::CPPTYPE_BOOL:
    return reflection.GetBool(message, &field) ? "True" : "False";
  case Field::CPPTYPE_INT32:
    return std::to_string(reflection.GetInt32(message, &field));
  case Field::CPPTYPE_INT64:
    return std::to_string(reflection.GetInt64(message, &field));
  case Field::CPPTYPE_ENUM:
    if (const auto* member = field.enum_type()->FindValueByNumber(reflection.GetEnumValue(message, &field))) {
      return pythonEnumValue(*member);
    }
    return std::to_string(reflection.GetEnumValue(message, &field));
  default:
    return pythonQuoted(reflection.GetString(message, &field));
  }
}

/// "options.threading.private_threadpool_size".
std::string pythonTarget(std::string object, const FieldPath& path) {
  for (const Field* field : path) {
    object += "." + pythonAttributeOf(*field);
  }
  return object;
}

std::string pythonSetting(const google::protobuf::Message& root, const FieldPath& path) {
  const std::string value = pythonFieldValue(holderOf(root, path), *path.back());
  return path.back()->name() == "aggregator" ? "tf.data.experimental.StatsAggregator()" : value;
}

/// Empty if TensorFlow 1.15 cannot say it.
std::string version1Assignment(const proto::Options& options, const FieldPath& path) {
  for (const RenamedOption& renamed : renamedOptions()) {
    if (renamed.path != path) {
      continue;
    }
    const std::string target = fmt::format(
        "options.experimental_{}.{}",
        renamed.owner == proto::DistributeOptions::descriptor() ? "distribute" : "optimization", renamed.attribute);
    const google::protobuf::Message& holder = holderOf(options, path);
    for (const auto& [old, number] : renamed.values) {
      if (number == holder.GetReflection()->GetEnumValue(holder, path.back())) {
        return target + " = " + (!renamed.isFlag ? std::to_string(old) : old != 0 ? "True" : "False");
      }
    }
    return renamed.values.empty() ? target + " = " + pythonSetting(options, path) : "";
  }
  static const std::set<std::string_view> inBoth = {"deterministic",
                                                    "slack",
                                                    "num_devices",
                                                    "max_intra_op_parallelism",
                                                    "private_threadpool_size",
                                                    "apply_default_optimizations",
                                                    "filter_fusion",
                                                    "map_and_batch_fusion",
                                                    "map_and_filter_fusion",
                                                    "map_fusion",
                                                    "map_parallelization",
                                                    "noop_elimination",
                                                    "parallel_batch",
                                                    "shuffle_and_repeat_fusion"};
  if (!isOnlyInVersion1(path) && !inBoth.contains(path.back()->name())) {
    return "";
  }
  const std::string target = pythonTarget("", path).substr(1);
  return fmt::format("options.{}{} = {}", target.starts_with("experimental_") ? "" : "experimental_", target,
                     pythonSetting(options, path));
}

std::string leftOutComment(std::string_view version, const google::protobuf::Message& root,
                           const std::vector<FieldPath>& paths) {
  std::string lines =
      paths.empty() ? "" : fmt::format("    # Left out, because TensorFlow {} does not have them:\n", version);
  for (const FieldPath& path : paths) {
    lines += fmt::format("    #   {}: {}\n", settingName(path), settingText(root, path));
  }
  return lines;
}

/// Assignments in the manner of protobuf's Python classes, whose lists cannot be assigned.
std::string protoStatements(const google::protobuf::Message& message, const std::string& object) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  FieldPath fields;
  reflection.ListFields(message, &fields);
  std::string lines;
  for (const Field* field : fields) {
    const std::string target = object + "." + field->name();
    if (field->message_type() == nullptr) {
      const std::string value = pythonFieldValue(message, *field);
      lines += "    " + target + (field->is_repeated() ? ".extend(" + value + ")\n" : " = " + value + "\n");
    } else if (!field->is_repeated()) {
      lines += protoStatements(reflection.GetMessage(message, field), target);
    } else {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        lines += fmt::format("    watch = {}.add()\n", target) +
                 protoStatements(reflection.GetRepeatedMessage(message, field, i), "watch");
      }
    }
  }
  if (const std::string unknown = unknownFieldBytes(message); !unknown.empty()) {
    lines += fmt::format("    {}.MergeFromString({})  # Fields that Millrace does not know.\n", object,
                         pythonQuoted(unknown, true));
  }
  return lines;
}

} // namespace

std::string optionsFunction(const proto::Options& options) {
  std::string lines;
  std::vector<FieldPath> leftOut;
  for (const FieldPath& path : settingsOf(options)) {
    if (isOnlyInVersion1(path)) {
      leftOut.push_back(path);
    } else {
      lines += fmt::format("    {} = {}\n", pythonTarget("options", path), pythonSetting(options, path));
    }
  }
  return "def build_options():\n    options = tf.data.Options()\n" + lines + leftOutComment("2.19", options, leftOut) +
         "    return options\n" + (leftOut.empty() ? "" : "\n\n" + version1OptionsFunction(options));
}

std::vector<FieldPath> settingsAfterVersion1(const proto::Options& options) {
  std::vector<FieldPath> paths = settingsOf(options);
  std::erase_if(paths, [&](const FieldPath& path) { return !version1Assignment(options, path).empty(); });
  return paths;
}

std::string version1OptionsFunction(const proto::Options& options, std::string_view name) {
  std::string lines;
  for (const FieldPath& path : settingsOf(options)) {
    // To have no aggregator is 1.15's default, and it refuses None.
    if (path.back()->name() == "aggregator" && !options.stats_options().aggregator()) {
      continue;
    }
    if (const std::string assignment = version1Assignment(options, path); !assignment.empty()) {
      lines += "    " + assignment + "\n";
    }
  }
  return fmt::format("def {}():\n    \"\"\"The options in the API of TensorFlow 1.15.\"\"\"\n    options = "
                     "tf.data.Options()\n{}{}    return options\n",
                     name, lines, leftOutComment("1.15", options, settingsAfterVersion1(options)));
}

std::string runOptionsFunction(const proto::RunOptions& options) {
  proto::RunOptions numbered = options;
  takeNamedFields(numbered);
  return "def build_run_options():\n    \"\"\"TensorFlow 2 uses these only in tf.compat.v1.Session.run.\"\"\"\n    "
         "run_options = tf.compat.v1.RunOptions()\n" +
         protoStatements(numbered, "run_options") + "    return run_options\n";
}

} // namespace millrace
