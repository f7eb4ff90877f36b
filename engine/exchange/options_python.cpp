#include "engine/exchange/options_python.h"

#include "engine/core/text.h"
#include "engine/stages/options_value.h"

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
    return pythonEnumValue(*reflection.GetEnum(message, &field));
  default:
    return pythonQuoted(reflection.GetString(message, &field));
  }
}

std::string assignments(const google::protobuf::Message& message, const std::string& object) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  std::string lines;
  for (const Field* field : fields) {
    const std::string target = object + "." + pythonAttributeOf(*field);
    lines += field->message_type() != nullptr ? assignments(message.GetReflection()->GetMessage(message, field), target)
                                              : fmt::format("    {} = {}\n", target, pythonFieldValue(message, *field));
  }
  return lines;
}

} // namespace

std::string optionsFunction(const proto::Options& options) {
  return "def build_options():\n    options = tf.data.Options()\n" + assignments(options, "options") +
         "    return options\n";
}

std::string runOptionsFunction(const proto::RunOptions& options) {
  return "def build_run_options():\n    \"\"\"TensorFlow 2 uses these only in tf.compat.v1.Session.run.\"\"\"\n    "
         "run_options = tf.compat.v1.RunOptions()\n" +
         assignments(options, "run_options") + "    return run_options\n";
}

} // namespace millrace
