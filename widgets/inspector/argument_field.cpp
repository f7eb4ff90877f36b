#include "widgets/inspector/argument_field.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/value_fields.h"
#include <QAction>
#include <QFileDialog>
#include <QHBoxLayout>
#include <QRegularExpression>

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

ArgumentField::ArgumentField(const StageParameter& parameter, bool needsCodeEditor, const QDir& baseDirectory)
    : baseDirectory_(baseDirectory) {
  const bool hasChoices =
      parameter.type == ParameterType::Flag || parameter.type == ParameterType::Tunable || !parameter.choices.empty();
  QWidget* editor = needsCodeEditor ? makeCodeEditor(parameter)
                    : hasChoices    ? makeChoices(parameter)
                                    : makeLine(parameter);
  editor->setObjectName(toQString(parameter.name));
  editor->setAccessibleName(titleOfIdentifier(parameter.name));
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(editor);
  setFocusProxy(editor);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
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
  connect(field, &ChoiceField::valueEdited, this, [this](const QString& source) { emit sourceEdited(source, false); });
  return field;
}

QWidget* ArgumentField::makeLine(const StageParameter& parameter) {
  auto* field = new LineField(placeholderOf(parameter));
  const bool takesFiles = parameter.type == ParameterType::Files;
  if (takesFiles) {
    QAction* pick = field->addAction(themedIcon("folder", theme().muted), QLineEdit::TrailingPosition);
    pick->setText("Choose files");
    connect(pick, &QAction::triggered, this, &ArgumentField::pickFiles);
  }
  showSource_ = [field](const QString& source) { field->setValue(source); };
  connect(field, &LineField::valueEdited, this, [this, takesFiles](const QString& text) {
    emit sourceEdited(takesFiles && isBarePath(text) ? pythonLiteral(text) : text, false);
  });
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
