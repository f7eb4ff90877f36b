#include "app/desktop/files/paste_dialog.h"

#include "app/desktop/workspace/warning_log.h"
#include "engine/import/import.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include "widgets/inspector/code_editor.h"
#include <QBoxLayout>
#include <QClipboard>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QGuiApplication>
#include <QPushButton>

namespace millrace {

namespace {

/// The clipboard if it looks like a pipeline, below the import that a snippet usually lacks.
QString startingCode() {
  const QString clipboard = QGuiApplication::clipboard()->text();
  const QString code = clipboard.contains("tf.data") ? clipboard : QString();
  return code.contains("import tensorflow") ? code : "import tensorflow as tf\n\n" + code;
}

} // namespace

PasteDialog::PasteDialog(const QString& baseDirectory, QWidget* parent)
    : QDialog(parent), code_(new CodeEditor("pastedCode")), folder_(new ElidedLabel("hint")),
      outcome_(wrappedLabel({}, "title")), problems_(wrappedLabel({}, "warning")), import_(new QPushButton("&Import")) {
  setWindowTitle("Paste code");
  resize(820, 560);
  code_->setAccessibleName("Python code to import");
  code_->setCode(startingCode());
  code_->setUndoRedoEnabled(true);
  code_->moveCursor(QTextCursor::End);
  outcome_->setObjectName("pasteOutcome");
  problems_->setObjectName("pasteProblems");
  import_->setObjectName("importPasted");
  import_->setShortcut(Qt::CTRL | Qt::Key_Return);
  import_->setToolTip("Ctrl+Enter");
  auto* chooseFolder = new QPushButton("Change &folder…");
  chooseFolder->setAutoDefault(false);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  buttons->addButton(import_, QDialogButtonBox::AcceptRole);
  import_->setDefault(true);
  auto* footer = new QHBoxLayout;
  footer->addWidget(chooseFolder);
  footer->addWidget(folder_, 1);
  footer->addWidget(buttons);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(16, 14, 16, 14);
  layout->setSpacing(9);
  layout->addWidget(wrappedLabel(
      "Paste Python that builds a tf.data pipeline. The dataset named ds is imported, or else the last one.", "muted"));
  layout->addWidget(code_, 1);
  layout->addWidget(outcome_);
  layout->addWidget(problems_);
  layout->addLayout(footer);

  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &PasteDialog::startImport);
  connect(code_, &CodeEditor::codeEdited, this, [this] {
    job_.cancel();
    import_->setEnabled(false);
    pause_.start(std::chrono::milliseconds(250));
  });
  connect(chooseFolder, &QPushButton::clicked, this, [this] {
    const QString chosen = QFileDialog::getExistingDirectory(this, "Where relative paths start",
                                                             toQString(source_.baseDirectory.string()));
    if (!chosen.isEmpty()) {
      setBaseDirectory(chosen);
    }
  });
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  setBaseDirectory(baseDirectory);
  code_->setFocus();
}

void PasteDialog::setBaseDirectory(const QString& directory) {
  source_.baseDirectory = toPath(directory);
  folder_->setText("Relative paths start at " + directory);
  startImport();
}

void PasteDialog::startImport() {
  import_->setEnabled(false);
  job_.start(
      [this, text = code_->toPlainText().toStdString(), base = source_.baseDirectory](const std::stop_token& stop) {
        WarningLog log(base);
        const Document document = importScript({.text = text, .fileName = "pasted code"}, log.environment(), stop);
        const Diagnostics warnings = log.warnings();
        QStringList problems;
        for (const Error& error : planDocument(document, log.environment(), stop).problems) {
          problems << toQString(error.describe());
        }
        for (const Diagnostic& warning : warnings) {
          problems << toQString(warning.describe());
        }
        return [this, document, warnings, problems] {
          document_ = document;
          source_.importWarnings = warnings;
          showOutcome("Found " + counted(document.stages_size(), "stage") +
                          (problems.isEmpty() ? "." : ", with " + counted(problems.size(), "problem") + ':'),
                      problems, 0);
          import_->setEnabled(true);
        };
      },
      [this](const Error& error) {
        const int line = error.position.line;
        showOutcome(line > 0 ? QString("Line %1 cannot be imported.").arg(line) : "Nothing to import yet.",
                    {toQString(error.detail())}, line);
      });
}

void PasteDialog::showOutcome(const QString& headline, const QStringList& problems, int errorLine) {
  constexpr int mostShown = 4;
  outcome_->setText(headline);
  problems_->setText(problems.mid(0, mostShown).join('\n') +
                     (problems.size() > mostShown ? "\nThe Problems panel will list the rest." : ""));
  problems_->setVisible(!problems.isEmpty());
  code_->setError(errorLine);
}

} // namespace millrace
