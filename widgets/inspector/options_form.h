#pragma once

#include "widgets/inspector/proto_field_text.h"
#include <QScrollArea>
#include <functional>

class QLabel;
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
  /// Leaves the fields that have all its words in their names or their help.
  void showMatches(const QString& query);

  QVBoxLayout* rows_;
  /// Each field and heading, with the text by which it is found.
  std::vector<std::pair<QWidget*, QString>> parts_;
  QLabel* nothingFound_;
  std::vector<std::function<void(const google::protobuf::Message&)>> refreshers_;
};

} // namespace millrace
