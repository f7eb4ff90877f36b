#pragma once

#include <QString>
#include <google/protobuf/message.h>
#include <vector>

namespace millrace {

/// From a root message, through the messages inside it, to one field.
using FieldPath = std::vector<const google::protobuf::FieldDescriptor*>;

/// The value as one types it; empty when the field is unset.
QString fieldText(const google::protobuf::Message& root, const FieldPath& path);
/// An empty text unsets the field, and drops the messages that this leaves empty. Fails if the text is not a value of
/// the field's type.
void setFieldText(google::protobuf::Message& root, const FieldPath& path, const QString& text);

} // namespace millrace
