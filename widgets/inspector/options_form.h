#pragma once

#include "widgets/inspector/proto_field_text.h"
#include <QScrollArea>
#include <functional>

class QVBoxLayout;

namespace millrace {

/// A form for every field of a configuration message, made by reflection. Unset differs from false and 0.
class OptionsForm : public QScrollArea {
  Q_OBJECT

public:
  OptionsForm(const google::protobuf::Descriptor& type, const QString& introduction);
  void showValues(const google::protobuf::Message& message);

signals:
  /// As setFieldText takes them.
  void fieldEdited(const millrace::FieldPath& path, const QString& text);

private:
  void addMessage(const google::protobuf::Descriptor& type, const FieldPath& prefix);
  void addField(const FieldPath& path);
  QWidget* makeEditor(const FieldPath& path);

  QVBoxLayout* rows_;
  std::vector<std::function<void(const google::protobuf::Message&)>> refreshers_;
};

} // namespace millrace
