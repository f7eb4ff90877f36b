#include "widgets/inspector/proto_field_text.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include <QStringList>
#include <google/protobuf/reflection.h>
#include <google/protobuf/text_format.h>

namespace millrace {

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void assignLeafField(Message& message, const FieldDescriptor& field, const QString& text) {
  const auto& reflection = *message.GetReflection();
  reflection.ClearField(&message, &field);
  if (text.isEmpty()) {
    return;
  }
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING && field.is_repeated()) {
    for (const QString& item : text.split(',', Qt::SkipEmptyParts)) {
      reflection.AddString(&message, &field, item.trimmed().toStdString());
    }
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    reflection.SetString(&message, &field, text.toStdString());
  } else {
    // The text format would read a leading zero as octal.
    const std::optional<std::int64_t> number = parseInteger(text.toStdString());
    const google::protobuf::LogSilencer quiet;
    if (!google::protobuf::TextFormat::ParseFieldValueFromString(number ? std::to_string(*number) : text.toStdString(),
                                                                 &field, &message)) {
      invalid("{} is not a valid {} for {}.", excerpt(text.toStdString()), field.type_name(), field.name());
    }
  }
}

} // namespace

QString fieldText(const Message& root, const FieldPath& path) {
  const Message* message = &root;
  for (std::size_t depth = 0; depth + 1 < path.size(); ++depth) {
    message = &message->GetReflection()->GetMessage(*message, path[depth]);
  }
  const FieldDescriptor* field = path.back();
  const auto& reflection = *message->GetReflection();
  if (field->is_repeated()) {
    const auto items = reflection.GetRepeatedFieldRef<std::string>(*message, field);
    return toQString(joined({items.begin(), items.end()}));
  }
  if (field->has_presence() && !reflection.HasField(*message, field)) {
    return {};
  }
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    return toQString(reflection.GetString(*message, field));
  }
  std::string text;
  google::protobuf::TextFormat::PrintFieldValueToString(*message, field, -1, &text);
  return toQString(text);
}

void setFieldText(Message& root, const FieldPath& path, const QString& text) {
  if (path.size() == 1) {
    assignLeafField(root, *path.front(), text);
    return;
  }
  Message& inner = *root.GetReflection()->MutableMessage(&root, path.front());
  setFieldText(inner, {path.begin() + 1, path.end()}, text);
  if (inner.ByteSizeLong() == 0) {
    root.GetReflection()->ClearField(&root, path.front());
  }
}

} // namespace millrace
