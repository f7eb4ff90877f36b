#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/open_document.h"
#include "engine/records/record_scan.h"

class QComboBox;
class QLineEdit;
class QSpinBox;
class QTableWidget;

namespace millrace {

class CompressionView;
class RecordOptionsForm;

/// Inspects, salvages, converts and compares TFRecord files, and writes a stage's elements, with the document's
/// TFRecordOptions.
class RecordsDialog : public JobDialog {
public:
  RecordsDialog(OpenDocument& document, QWidget* parent);

private:
  using RecordWork = std::function<BackgroundJob::Delivery(const RecordProgress&)>;
  using WritingWork = std::function<WrittenRecords(const RecordTarget&, const RecordProgress&)>;

  QLayout* pathRow(QLineEdit* field, bool isOutput);
  void showDocument();
  /// A relative path starts where the document's do.
  std::string pathIn(const QLineEdit& field) const;
  /// Shows what `action` throws.
  std::function<void()> guarded(void (RecordsDialog::*action)());
  void startRecordJob(const QString& doing, const QString& failureHeadline, RecordWork work);

  // records_dialog_inspecting.cpp
  QWidget* makeInspectPage();
  QWidget* makeComparePage();
  void inspect();
  void showScan(RecordScan scan);
  void salvage();
  void compare();

  // records_dialog_writing.cpp
  QWidget* makeWritePage();
  void convert();
  void writeStage();
  void startWriting(WritingWork work);

  OpenDocument* document_;
  QLineEdit* input_;
  RecordOptionsForm* form_;
  std::string shownOptions_;

  QTableWidget* features_ = nullptr;
  QTableWidget* damage_ = nullptr;
  QWidget* damagePanel_ = nullptr;
  RecordScan scan_;
  CompressionView* trials_ = nullptr;

  QLineEdit* output_ = nullptr;
  QSpinBox* shards_ = nullptr;
  QSpinBox* limit_ = nullptr;
  QComboBox* stage_ = nullptr;
};

} // namespace millrace
