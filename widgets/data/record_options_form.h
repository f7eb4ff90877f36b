#pragma once

#include "proto/document.pb.h"
#include <QScrollArea>
#include <map>

class QComboBox;
class QLabel;
class QLineEdit;

namespace millrace {

/// The nine fields of TFRecordOptions. An empty field is unset, which is not the same as zero.
class RecordOptionsForm : public QScrollArea {
  Q_OBJECT

public:
  RecordOptionsForm();

  void setOptions(const proto::TFRecordOptions& options);
  /// What the fields say. Fails, naming the field, if one is not a valid value.
  proto::TFRecordOptions options() const;

signals:
  /// Only while all fields are valid.
  void edited();

private:
  void check();

  QComboBox* compression_;
  std::map<std::string, QLineEdit*> numbers_;
  QLabel* problem_;
};

} // namespace millrace
