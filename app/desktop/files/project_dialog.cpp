#include "app/desktop/files/project_dialog.h"

#include "app/desktop/files/file_controller.h"
#include "app/desktop/workspace/python_choice.h"
#include "app/desktop/workspace/trust.h"
#include "engine/capture/project_capture.h"
#include "engine/core/text.h"
#include "engine/io/atomic_file.h"
#include "widgets/common/dialogs.h"
#include <QFileDialog>
#include <QFontDatabase>
#include <QGridLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QSettings>
#include <QSpinBox>
#include <mutex>

namespace millrace {

namespace {

QLineEdit* rememberedField(const char* name, const QString& label, const QString& placeholder) {
  auto* field = new QLineEdit(QSettings().value(QString("project/") + name).toString());
  field->setObjectName(name);
  field->setAccessibleName(label);
  field->setPlaceholderText(placeholder);
  return field;
}

QString pathIn(const QLineEdit& field) {
  const QString text = field.text().trimmed();
  return text.isEmpty() ? field.placeholderText() : text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text;
}

bool isPlainPython(const std::string& word) { return word == "python" || word == "python3"; }

} // namespace

ProjectDialog::ProjectDialog(OpenDocument& document, FileController& files, QWidget* parent)
    : JobDialog("Open a project", parent), document_(&document), files_(&files),
      command_(rememberedField("projectCommand", "Command", "python train.py --data-dir photos, or a notebook")),
      folder_(rememberedField("projectFolder", "Folder", QDir::currentPath())),
      interpreter_(rememberedField("projectInterpreter", "Interpreter", toQString(pythonSettings().program()))),
      output_(rememberedField("projectDocument", "Document", "job.millrace")), steps_(new QSpinBox),
      log_(new QPlainTextEdit) {
  setObjectName("projectDialog");
  resize(820, 600);
  setStoppedText("The program and its children were ended, and nothing was written.");
  steps_->setObjectName("projectSteps");
  steps_->setAccessibleName("Real steps");
  steps_->setRange(0, 10'000);
  steps_->setSpecialValueText("none");
  steps_->setButtonSymbols(QAbstractSpinBox::NoButtons);
  steps_->setFixedWidth(90);
  steps_->setValue(QSettings().value("project/projectSteps").toInt());
  log_->setObjectName("projectOutput");
  log_->setAccessibleName("The program’s output");
  log_->setPlaceholderText("What the program prints appears here.");
  log_->setReadOnly(true);
  log_->setMaximumBlockCount(5000);
  log_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));

  auto* grid = new QGridLayout;
  grid->setContentsMargins(16, 2, 14, 0);
  int row = 0;
  const auto addRow = [&](QLineEdit* field, const std::function<void()>& browse) {
    grid->addWidget(plainLabel(field->accessibleName(), "muted"), row, 0);
    grid->addWidget(field, row, 1, 1, 2);
    grid->addWidget(browse ? makeButton("browse " + field->objectName(), "Browse…", browse)
                           : static_cast<QWidget*>(plainLabel("in that folder", "hint")),
                    row++, 3);
    connect(field, &QLineEdit::returnPressed, this, &ProjectDialog::capture);
  };
  const auto take = [](QLineEdit* field, const QString& chosen) {
    field->setText(chosen.isEmpty() ? field->text() : chosen);
  };
  addRow(command_, [this] {
    const QString chosen = QFileDialog::getOpenFileName(this, "Choose the program", pathIn(*folder_),
                                                        "Scripts and notebooks (*.py *.ipynb)");
    if (!chosen.isEmpty()) {
      proposeFile(chosen);
    }
  });
  addRow(folder_, [this, take] {
    take(folder_, QFileDialog::getExistingDirectory(this, "Choose where it runs", pathIn(*folder_)));
  });
  addRow(interpreter_, [this, take] {
    take(interpreter_, QFileDialog::getOpenFileName(this, "Choose a Python interpreter", pathIn(*interpreter_), {},
                                                    nullptr, QFileDialog::DontResolveSymlinks));
  });
  addRow(output_, {});
  QPushButton* start = makeButton("startCapture", "Capture", [this] { capture(); });
  start->setProperty("role", "primary");
  grid->addWidget(plainLabel("Real steps", "muted"), 4, 0);
  grid->addWidget(steps_, 4, 1);
  grid->addWidget(plainLabel("About 20 measure the training step, and how long the model waits.", "hint"), 4, 2);
  grid->addWidget(start, 4, 3);
  grid->addWidget(log_, 5, 0, 1, 4);
  grid->setColumnStretch(2, 1);
  setBody(grid);
  command_->setFocus();
  tell(BannerMessage::Tone::Neutral, "Give the command that starts your training.",
       "It runs unchanged until training would begin, and its datasets become a document. That can hold your data, "
       "such as file "
       "names and labels.");
}

void ProjectDialog::proposeFile(const QString& path) {
  const QFileInfo file(path);
  command_->setText((file.suffix() == "ipynb" ? "" : "python ") +
                    toQString(commandText({file.fileName().toStdString()})));
  folder_->setText(file.absolutePath());
  output_->setText(file.completeBaseName() + ".millrace");
}

void ProjectDialog::captureAgain() {
  const DocumentSource& source = document_->source();
  const Program program = programOf(document_->document(), source.baseDirectory, {});
  std::vector<std::string> words = program.words;
  if (!words.empty() && words.front().find("python") != std::string::npos && !words.front().ends_with(".py")) {
    const std::string named = std::exchange(words.front(), "python");
    // A server's interpreter is of no use here.
    interpreter_->setText(QFileInfo(toQString(named)).isAbsolute() && QFileInfo::exists(toQString(named))
                              ? toQString(named)
                              : interpreter_->text());
  }
  command_->setText(toQString(commandText(words)));
  folder_->setText(QDir::cleanPath(toQString(program.directory.string())));
  output_->setText(
      QDir(folder_->text()).relativeFilePath(toQString(source.path.empty() ? "job.millrace" : source.path.string())));
  if (isTrusted(commandAsCode(program))) {
    capture();
  } else {
    tell(BannerMessage::Tone::Neutral, "Read the command before you run it.",
         "It is stored in the document, and was not given in this window. Capture runs it with all your rights.");
  }
}

std::filesystem::path ProjectDialog::documentPath() const {
  const QString path = QDir::cleanPath(QDir(pathIn(*folder_)).absoluteFilePath(pathIn(*output_)));
  return toPath(path.endsWith(".millrace") ? path : path + ".millrace");
}

void ProjectDialog::capture() {
  const std::filesystem::path path = documentPath();
  const bool isOpen = path == document_->source().path;
  if (isWorking() || (!isOpen && !files_->offerToSave()) || !mayReplace(this, path, OutputKind::WrittenDocument)) {
    return;
  }
  folder_->setText(QDir(pathIn(*folder_)).absolutePath());
  for (const QLineEdit* field : {command_, folder_, interpreter_, output_}) {
    QSettings().setValue("project/" + field->objectName(), field->text());
  }
  QSettings().setValue("project/projectSteps", steps_->value());
  CaptureRequest request{{.directory = toPath(folder_->text())}, path, steps_->value()};
  request.program.python.interpreter = pathIn(*interpreter_).toStdString();
  request.pathMappings = isOpen ? pathMappingsOf(document_->document()) : std::vector<PathMapping>();
  request.program.onOutput = [log = log_](std::string_view bytes) {
    const auto show = [log, text = toQString(bytes)]() mutable {
      static const QRegularExpression terminalCodes(R"(\e\[[0-9;]*[A-Za-z]|\x08)");
      log->moveCursor(QTextCursor::End);
      log->insertPlainText(text.remove(terminalCodes));
    };
    QMetaObject::invokeMethod(log, show, Qt::QueuedConnection);
  };
  log_->clear();
  startJob(
      [this, request, command = command_->text().toStdString()](const std::stop_token& stop) mutable {
        request.program.python.stop = stop;
        request.program.words = commandWords(command);
        if (!request.program.words.empty() && isPlainPython(request.program.words.front())) {
          request.program.words.front() = request.program.python.interpreter;
        }
        return [this, captured = captureProject(request), path = request.documentPath] { showResult(captured, path); };
      },
      [this] { tell(BannerMessage::Tone::Busy, "Running the program…", "It is stopped when training would begin."); },
      "Nothing was captured");
}

void ProjectDialog::showResult(const CapturedProject& captured, const std::filesystem::path& path) {
  try {
    writeFileAtomically(path, withChecksumLine(printDocument(captured.document)));
  } catch (const Error& error) {
    tell(BannerMessage::Tone::Failure, "The document cannot be written", toQString(error.describe()));
    return;
  }
  rememberTrust(commandAsCode(programOf(captured.document, captured.baseDirectory, {})));
  if (pythonSettings().interpreter.empty()) {
    choosePython(pathIn(*interpreter_).toStdString());
  }
  const std::span findings(captured.findings);
  log_->appendPlainText('\n' + toQString(joined({findings.begin() + 1, findings.end()}, "\n\n")));
  if (captured.difference.empty()) {
    tell(BannerMessage::Tone::Good, toQString(findings.front()),
         "It is open behind this window. What was compared is below.");
  } else {
    tell(BannerMessage::Tone::Failure, "The built-in engine gives other elements than your program",
         toQString(captured.difference + ". Profile it only in TensorFlow."));
  }
  files_->openCaptured(toQString(path.string()));
}

} // namespace millrace
