#pragma once

#include "app/desktop/workspace/background_job.h"
#include "app/desktop/workspace/open_document.h"
#include <QDialog>
#include <QLabel>
#include <QTimer>

namespace millrace {

class CodeEditor;

/// Imports code as it is pasted or typed, and shows what that finds before the open document is replaced.
class PasteDialog : public QDialog {
public:
  PasteDialog(const QString& baseDirectory, QWidget* parent);

  /// Valid once the dialog is accepted.
  const Document& document() const { return document_; }
  const DocumentSource& source() const { return source_; }

private:
  void setBaseDirectory(const QString& directory);
  void startImport();
  void showOutcome(const QString& headline, const QStringList& problems, int errorLine);

  CodeEditor* code_;
  QLabel* folder_;
  QLabel* outcome_;
  QLabel* problems_;
  QPushButton* import_;
  Document document_;
  DocumentSource source_{.title = "Pasted code"};
  QTimer pause_;
  BackgroundJob job_;
};

} // namespace millrace
