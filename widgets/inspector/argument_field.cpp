#include "widgets/inspector/argument_field.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/value_fields.h"
#include <QAbstractButton>
#include <QAction>
#include <QFileDialog>
#include <QRegularExpression>
#include <QVBoxLayout>

namespace millrace {

namespace {

QString pythonLiteral(const QString& text) { return toQString(pythonQuoted(text.toStdString())); }

QString placeholderOf(const StageParameter& parameter) {
  if (parameter.type == ParameterType::Inputs) {
    return "A tuple of all inputs";
  }
  return parameter.defaultText.empty() ? "Required" : toQString(parameter.defaultText) + " (default)";
}

/// People type paths without quotes. This tells them from expressions, which have spaces, quotes or brackets.
bool isBarePath(const QString& text) {
  static const QRegularExpression path(R"(^[^\s"'()\[\]]*([/*?]|\.(tfrecords?|csv|tsv|txt|gz)$)[^\s"'()\[\]]*$)");
  return path.match(text).hasMatch();
}

} // namespace

bool namesFiles(const StageParameter& parameter) {
  return parameter.type == ParameterType::Files || parameter.name == "file_pattern";
}

ArgumentField::ArgumentField(const StageParameter& parameter, bool needsCodeEditor, const QDir& baseDirectory)
    : baseDirectory_(baseDirectory) {
  const bool hasChoices =
      parameter.type == ParameterType::Flag || parameter.type == ParameterType::Tunable || !parameter.choices.empty();
  QWidget* editor = needsCodeEditor ? makeCodeEditor(parameter)
                    : hasChoices    ? makeChoices(parameter)
                                    : makeLine(parameter);
  editor->setObjectName(toQString(parameter.name));
  editor->setAccessibleName(titleOfIdentifier(parameter.name));
  auto* layout = new QVBoxLayout(this);
  layout->setSpacing(3);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(editor);
  if (namesFiles(parameter)) {
    files_ = plainLabel("Counting files…", "hint");
    files_->setObjectName("fileTally");
    layout->addWidget(files_);
  }
  if (code_ != nullptr) {
    variables_ = new VariableList;
    layout->addWidget(variables_);
    connect(variables_, &VariableList::lineChosen, code_, [this](int line) { code_->goToLine(line); });
  }
  setFocusProxy(editor);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
}

void ArgumentField::setSource(const QString& source) {
  if (!isTyping_ || source != source_) {
    isTyping_ = false;
    source_ = source;
    showSource_(source);
  }
}

void ArgumentField::followTyping(QLineEdit* line, std::function<QString(const QString&)> sourceOf) {
  connect(line, &QLineEdit::textEdited, this, [this, line, sourceOf = std::move(sourceOf)](const QString& text) {
    // The document has the edit now, so undoing it is the window's business.
    line->setModified(false);
    if (const QString source = sourceOf(text.trimmed()); source != source_) {
      source_ = source;
      emit sourceEdited(source, std::exchange(isTyping_, true));
    }
  });
  connect(line, &QLineEdit::editingFinished, this, [this] {
    isTyping_ = false;
    showSource_(source_);
  });
}

void ArgumentField::showFiles(const FileTally& tally) {
  if (files_ == nullptr) {
    return;
  }
  const QString found = tally.files == 0
                            ? "No files match"
                            : counted(tally.files, "file") + (tally.files == 1 ? " matches · " : " match · ") +
                                  toQString(formatBytes(tally.bytes));
  files_->setText(!tally.isKnown      ? QString()
                  : tally.missing > 0 ? found + QString(" · %1 missing").arg(tally.missing)
                                      : found);
  files_->setToolTip(plainToolTip(tally.firstNames.join('\n') + (tally.files > tally.firstNames.size() ? "\n…" : "")));
}

void ArgumentField::showVariables(const std::vector<VariableInfo>& variables) {
  if (code_ != nullptr) {
    code_->setVariables(variables);
    variables_->setVariables(variables);
  }
}

QWidget* ArgumentField::makeChoices(const StageParameter& parameter) {
  auto* field = new ChoiceField(parameter.type == ParameterType::Tunable);
  field->addItem(placeholderOf(parameter), "");
  if (parameter.type == ParameterType::Tunable) {
    field->addItem("AUTOTUNE", "tf.data.AUTOTUNE");
    for (const char* count : {"1", "2", "4", "8", "16"}) {
      field->addItem(count, count);
    }
  } else if (parameter.type == ParameterType::Flag) {
    for (const char* flag : {"True", "False"}) {
      field->addItem(flag, flag);
    }
  }
  for (const std::string& choice : parameter.choices) {
    field->addItem(toQString(choice), toQString(pythonQuoted(choice)));
  }
  showSource_ = [field](const QString& source) { field->setValue(source); };
  if (field->isEditable()) {
    field->lineEdit()->setAccessibleName(titleOfIdentifier(parameter.name));
    followTyping(field->lineEdit(), [field](const QString& text) { return field->valueOfText(text); });
  }
  connect(field, &ChoiceField::valueEdited, this, [this](const QString& source) { emit sourceEdited(source, false); });
  return field;
}

QWidget* ArgumentField::makeLine(const StageParameter& parameter) {
  auto* field = new LineField(placeholderOf(parameter));
  const bool takesFiles = namesFiles(parameter);
  if (takesFiles) {
    QAction* pick = field->addAction(themedIcon("folder", theme().muted), QLineEdit::TrailingPosition);
    pick->setText("Choose files");
    pick->setToolTip("Choose files (Alt+Down)");
    pick->setShortcut(Qt::ALT | Qt::Key_Down);
    pick->setShortcutContext(Qt::WidgetShortcut);
    field->findChild<QAbstractButton*>()->setAccessibleName(pick->text());
    connect(pick, &QAction::triggered, this, &ArgumentField::pickFiles);
  }
  showSource_ = [field](const QString& source) { field->setValue(source); };
  if (parameter.type == ParameterType::Text) {
    // It may name a file to write, such as a cache, which a preview must not make under a half-typed name.
    connect(field, &LineField::valueEdited, this, [this](const QString& text) { emit sourceEdited(text, false); });
  } else {
    followTyping(field, [takesFiles](const QString& text) {
      return takesFiles && isBarePath(text) ? pythonLiteral(text) : text;
    });
  }
  return field;
}

QWidget* ArgumentField::makeCodeEditor(const StageParameter& parameter) {
  code_ = new CodeEditor({});
  code_->setPlaceholderText(placeholderOf(parameter));
  code_->growWithText();
  showSource_ = [this](const QString& source) { code_->setCode(source); };
  connect(code_, &CodeEditor::codeEdited, this, &ArgumentField::sourceEdited);
  return code_;
}

void ArgumentField::pickFiles() {
  QStringList literals;
  for (const QString& path : QFileDialog::getOpenFileNames(window(), "Choose files", baseDirectory_.path())) {
    const QString relative = baseDirectory_.relativeFilePath(path);
    literals << pythonLiteral(relative.startsWith("../") ? path : relative);
  }
  if (!literals.isEmpty()) {
    emit sourceEdited(literals.size() == 1 ? literals.front() : '[' + literals.join(", ") + ']', false);
  }
}

} // namespace millrace
