#pragma once

#include "engine/options/option_fields.h"
#include <QString>

namespace millrace {

/// The value as one types it; empty when the field is unset.
QString fieldText(const google::protobuf::Message& root, const FieldPath& path);
/// An empty text unsets the field, and drops the messages that this leaves empty. Fails if the text is not a value of
/// the field's type.
void setFieldText(google::protobuf::Message& root, const FieldPath& path, const QString& text);

} // namespace millrace
