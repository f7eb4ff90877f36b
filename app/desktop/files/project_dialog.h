#pragma once

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/open_document.h"

class QLineEdit;
class QPlainTextEdit;
class QSpinBox;

namespace millrace {

struct CapturedProject;
class FileController;

/// Runs a training command until it would train, and opens its datasets as a document.
class ProjectDialog : public JobDialog {
public:
  ProjectDialog(OpenDocument& document, FileController& files, QWidget* parent);

  /// Fills in a script or a notebook.
  void proposeFile(const QString& path);
  /// Fills in the open document's own command, and runs it if the user has done so before.
  void captureAgain();
  void capture();

private:
  std::filesystem::path documentPath() const;
  void showResult(const CapturedProject& captured, const std::filesystem::path& path);

  OpenDocument* document_;
  FileController* files_;
  QLineEdit* command_;
  QLineEdit* folder_;
  QLineEdit* interpreter_;
  QLineEdit* output_;
  QSpinBox* steps_;
  QPlainTextEdit* log_;
};

} // namespace millrace
