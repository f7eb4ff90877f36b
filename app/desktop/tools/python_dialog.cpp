#include "app/desktop/tools/python_dialog.h"

#include "app/desktop/tools/job_dialog.h"
#include "app/desktop/workspace/python_choice.h"
#include "engine/tensorflow/tensorflow_reader.h"
#include <QDir>
#include <QFileDialog>
#include <QGridLayout>
#include <QLineEdit>
#include <QSpinBox>

namespace millrace {

namespace {

class PythonDialog : public JobDialog {
public:
  explicit PythonDialog(QWidget* parent)
      : JobDialog("TensorFlow interpreter", parent), path_(new QLineEdit), patience_(new QSpinBox) {
    resize(720, 260);
    setStoppedText("The interpreter was not tried to the end.");
    const PythonSettings python = pythonSettings();
    path_->setObjectName("interpreterPath");
    path_->setAccessibleName("Interpreter");
    path_->setPlaceholderText(toQString(PythonSettings().program()));
    path_->setText(python.interpreter == PythonSettings().interpreter ? "" : toQString(python.interpreter));
    patience_->setObjectName("interpreterTimeout");
    patience_->setAccessibleName("Timeout");
    patience_->setRange(1, 86'400);
    patience_->setSuffix(" s");
    patience_->setButtonSymbols(QAbstractSpinBox::NoButtons);
    patience_->setValue(static_cast<int>(python.patienceSeconds));
    auto* grid = new QGridLayout;
    grid->setContentsMargins(16, 2, 14, 0);
    grid->addWidget(plainLabel("Interpreter", "muted"), 0, 0);
    grid->addWidget(path_, 0, 1, 1, 2);
    grid->addWidget(makeButton("browseInterpreter", "Browse…", [this] { browse(); }), 0, 3);
    grid->addWidget(makeButton("tryInterpreter", "Try", [this] { tryIt(); }), 0, 4);
    grid->addWidget(plainLabel("Timeout", "muted"), 1, 0);
    grid->addWidget(patience_, 1, 1);
    grid->addWidget(plainLabel("A longer silence counts as a hang.", "hint"), 1, 2, 1, 3);
    grid->setColumnStretch(2, 1);
    grid->setRowStretch(2, 1);
    setBody(grid);
    path_->setFocus();
    tell(BannerMessage::Tone::Neutral, "Choose the Python that has TensorFlow 2.",
         "Such as the bin/python of your training environment. All windows use it, and it is remembered.");
    connect(path_, &QLineEdit::textChanged, this, [](const QString& text) {
      const QString path = text.trimmed();
      choosePython((path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path).toStdString());
    });
    connect(path_, &QLineEdit::returnPressed, this, &PythonDialog::tryIt);
    connect(patience_, &QSpinBox::valueChanged, this, choosePythonPatience);
  }

private:
  void browse() {
    // An environment's python is a link, and the file that it leads to knows nothing of that environment.
    const QString chosen = QFileDialog::getOpenFileName(this, "Choose a Python interpreter", path_->text(), {}, nullptr,
                                                        QFileDialog::DontResolveSymlinks);
    if (!chosen.isEmpty()) {
      path_->setText(chosen);
      tryIt();
    }
  }

  void tryIt() {
    PythonSettings python = pythonSettings();
    python.howToChoose = "choose another one below";
    python.howToWait = "raise the timeout below";
    startJob(
        [this, python](const std::stop_token& stop) mutable {
          python.stop = stop;
          return [this, program = python.program(), version = TensorFlowReader(python, Document()).version()] {
            tell(BannerMessage::Tone::Good, toQString("TensorFlow " + version + " is ready."), toQString(program));
          };
        },
        [this] { tell(BannerMessage::Tone::Busy, "Loading TensorFlow…"); }, "This interpreter cannot be used");
  }

  QLineEdit* path_;
  QSpinBox* patience_;
};

} // namespace

QDialog& showPythonDialog(QWidget* parent) {
  auto* dialog = new PythonDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->open();
  return *dialog;
}

} // namespace millrace
