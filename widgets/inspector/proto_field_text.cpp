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
  const google::protobuf::LogSilencer quiet;
  if (field.message_type() != nullptr) {
    if (!google::protobuf::TextFormat::MergeFromString(field.name() + ": [" + text.toStdString() + "]", &message)) {
      invalid("{} is not a list of {} in protobuf’s text format.", excerpt(text.toStdString()),
              field.message_type()->name());
    }
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING && field.is_repeated()) {
    for (const QString& item : text.split(',', Qt::SkipEmptyParts)) {
      reflection.AddString(&message, &field, item.trimmed().toStdString());
    }
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    reflection.SetString(&message, &field, text.toStdString());
  } else {
    // The text format would read a leading zero as octal.
    const std::optional<std::int64_t> number = parseInteger(text.toStdString());
    if (!google::protobuf::TextFormat::ParseFieldValueFromString(number ? std::to_string(*number) : text.toStdString(),
                                                                 &field, &message)) {
      invalid("{} is not a valid {} for {}.", excerpt(text.toStdString()), field.type_name(), field.name());
    }
  }
}

} // namespace

QString fieldText(const Message& root, const FieldPath& path) {
  const Message& message = holderOf(root, path);
  const FieldDescriptor* field = path.back();
  if (field->cpp_type() != FieldDescriptor::CPPTYPE_STRING) {
    return toQString(settingText(root, path));
  }
  if (field->is_repeated()) {
    const auto items = message.GetReflection()->GetRepeatedFieldRef<std::string>(message, field);
    return toQString(joined({items.begin(), items.end()}));
  }
  return toQString(message.GetReflection()->GetString(message, field));
}

void setFieldText(Message& root, const FieldPath& path, const QString& text) {
  clearSetting(root, path);
  if (text.isEmpty()) {
    return;
  }
  Message& holder = mutableHolderOf(root, path);
  assignLeafField(holder, *path.back(), text);
  // A field without presence, set to its default, is as good as unset.
  if (holder.ByteSizeLong() == 0) {
    clearSetting(root, path);
  }
}

} // namespace millrace
