#pragma once

#include "app/desktop/workspace/background_job.h"
#include "app/desktop/workspace/open_document.h"
#include "engine/export/export.h"
#include <QDialog>

class QCheckBox;
class QComboBox;
class QLabel;
class QPlainTextEdit;
class QTabBar;

namespace millrace {

class CodeEditor;
class VerdictBanner;

/// Shows the files that an export would write, and its notes. It follows the document while it is visible.
class ExportDialog : public QDialog {
  Q_OBJECT

public:
  ExportDialog(OpenDocument& document, QWidget* parent);
  ExportSettings settings() const;

protected:
  void showEvent(QShowEvent* event) override;

private:
  QLayout* makeChoices();
  void refresh();
  void showExport(const Export& made);
  void showFailure(const Error& error);
  void showChosenFile();

  OpenDocument* document_;
  VerdictBanner* banner_;
  QComboBox* target_;
  QComboBox* distribution_;
  QCheckBox* jobs_;
  QTabBar* tabs_;
  QLabel* purpose_;
  CodeEditor* code_;
  QPlainTextEdit* notes_;
  QPushButton* export_;
  std::vector<ExportedFile> files_;
  BackgroundJob job_;
};

} // namespace millrace
