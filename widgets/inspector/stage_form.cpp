#include "widgets/inspector/stage_form.h"

#include "engine/stages/registry.h"
#include <QApplication>
#include <QFormLayout>
#include <QScrollBar>

namespace millrace {

namespace {

constexpr const char* helpProperty = "fieldHelp";

QString argumentSource(const proto::Stage& stage, const std::string& name) {
  const proto::Argument* argument = findArgument(stage, name);
  return argument != nullptr ? toQString(argument->source()) : QString();
}

/// Also lists arguments that the descriptor does not know, so that they can be cleared.
std::vector<StageParameter> editableParameters(const proto::Stage& stage) {
  const StageDescriptor* descriptor = findStage(stage.op());
  std::vector<StageParameter> parameters =
      descriptor != nullptr ? descriptor->parameters : std::vector<StageParameter>();
  for (const proto::Argument& argument : stage.arguments()) {
    if (descriptor == nullptr || descriptor->findParameter(argument.name()) == nullptr) {
      parameters.push_back({argument.name(), ParameterType::Expression, "Unset",
                            "This stage has no such argument. Clear it to remove it."});
    }
  }
  std::erase_if(parameters, [&](const StageParameter& parameter) {
    const bool comesByWire = parameter.type == ParameterType::Files && !stage.inputs().empty() &&
                             findArgument(stage, parameter.name) == nullptr;
    return parameter.type == ParameterType::Input || comesByWire;
  });
  // Functions are tall, and would push the short fields out of sight.
  const auto isFunction = [](const StageParameter& parameter) { return parameter.type == ParameterType::Function; };
  std::vector<StageParameter> ordered;
  std::remove_copy_if(parameters.begin(), parameters.end(), std::back_inserter(ordered), isFunction);
  std::copy_if(parameters.begin(), parameters.end(), std::back_inserter(ordered), isFunction);
  return ordered;
}

} // namespace

StageForm::StageForm()
    : scroll_(new QScrollArea), help_(wrappedLabel({}, "hint")), problem_(wrappedLabel({}, "error")) {
  scroll_->setWidgetResizable(true);
  scroll_->setAccessibleName("Arguments");
  scroll_->setFocusPolicy(Qt::NoFocus);
  // A problem's message takes room from the form, and must not cover the line being typed.
  connect(scroll_->verticalScrollBar(), &QScrollBar::rangeChanged, this, [this] {
    if (auto* editor = qobject_cast<CodeEditor*>(focusWidget())) {
      followCursor(editor);
    }
  });
  help_->setObjectName("fieldHelp");
  help_->setAlignment(Qt::AlignTop);
  scroll_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  help_->setContentsMargins(14, 0, 14, 0);
  help_->setFixedHeight(34);
  problem_->setObjectName("stageProblem");
  problem_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  problem_->setAlignment(Qt::AlignTop);
  problem_->setMaximumHeight(84);
  problem_->hide();
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(4);
  layout->addWidget(help_);
  layout->addWidget(scroll_, 1);
  layout->addWidget(problem_);
}

void StageForm::showStage(const proto::Stage& stage, const QDir& baseDirectory) {
  if (!fieldsSuit(stage, baseDirectory)) {
    makeFields(stage, baseDirectory);
  }
  name_->setValue(toQString(stage.name()));
  for (const auto& [name, field] : fields_) {
    field->setSource(argumentSource(stage, name.toStdString()));
  }
}

bool StageForm::fieldsSuit(const proto::Stage& stage, const QDir& baseDirectory) const {
  const bool isSame = name_ != nullptr && stage.id() == shown_.id() && stage.op() == shown_.op() &&
                      stage.source() == shown_.source() && stage.inputs().empty() == shown_.inputs().empty() &&
                      baseDirectory == baseDirectory_;
  return isSame &&
         std::all_of(stage.arguments().begin(), stage.arguments().end(), [&](const proto::Argument& argument) {
           const auto field = fields_.find(toQString(argument.name()));
           return field != fields_.end() &&
                  (field->second->codeEditor() != nullptr || argument.source().find('\n') == std::string::npos);
         });
}

void StageForm::makeFields(const proto::Stage& stage, const QDir& baseDirectory) {
  shown_ = stage;
  baseDirectory_ = baseDirectory;
  fields_.clear();
  const StageDescriptor* descriptor = findStage(stage.op());
  stageHelp_ = descriptor != nullptr ? toQString(descriptor->title + ". " + descriptor->help)
                                     : "This version of Millrace has no such stage.";
  help_->setText(stageHelp_);

  const QString id = toQString(stage.id());
  auto* page = new QWidget;
  auto* form = new QFormLayout;
  auto* column = new QVBoxLayout(page);
  column->setContentsMargins(14, 0, 14, 4);
  column->addLayout(form);
  column->addStretch(1);
  form->setHorizontalSpacing(14);
  form->setVerticalSpacing(5);
  name_ = new LineField;
  name_->setObjectName("stageName");
  name_->setAccessibleName("Name");
  form->addRow(plainLabel("Name", "muted"), name_);
  attachHelp(name_, "Names the stage in profiles, messages and the exported code.");
  connect(name_, &LineField::valueEdited, this, [this, id](const QString& name) { emit renameRequested(id, name); });
  if (!stage.source().empty()) {
    auto* source = new ElidedLabel;
    source->setObjectName("stageSource");
    source->setFullText(toQString(stage.source()));
    form->addRow(plainLabel("From", "muted"), source);
    attachHelp(source, "The line of your program that builds it.");
  }

  for (const StageParameter& parameter : editableParameters(stage)) {
    const QString name = toQString(parameter.name);
    const bool isCode =
        parameter.type == ParameterType::Function || argumentSource(stage, parameter.name).contains('\n');
    auto* field = new ArgumentField(parameter, isCode, baseDirectory);
    QLabel* label = plainLabel(titleOfIdentifier(parameter.name), "muted");
    if (isCode || namesFiles(parameter)) {
      label->setContentsMargins(0, 3, 0, 0);
      form->addRow(label);
      form->addRow(field);
    } else {
      form->addRow(label, field);
    }
    attachHelp(label, toQString(parameter.help));
    attachHelp(field->focusProxy(), toQString(parameter.help));
    fields_[name] = field;
    if (CodeEditor* editor = field->codeEditor()) {
      connect(editor, &CodeEditor::cursorPositionChanged, this, [this, editor] { followCursor(editor); });
    }
    connect(field, &ArgumentField::sourceEdited, this, [this, id, name](const QString& source, bool continues) {
      emit argumentEdited(id, name, source, continues);
    });
  }
  // One of the old fields may be the sender of the signal that led here.
  if (QWidget* old = scroll_->takeWidget()) {
    old->deleteLater();
  }
  scroll_->setWidget(page);
}

void StageForm::followCursor(CodeEditor* editor) {
  if (editor->hasFocus() && scroll_->isAncestorOf(editor)) {
    const QString variables = editor->variablesAtCursor();
    help_->setText(variables.isEmpty() ? editor->property(helpProperty).toString() : variables);
    const QPoint cursor = editor->viewport()->mapTo(scroll_->widget(), editor->cursorRect().center());
    scroll_->ensureVisible(0, cursor.y(), 0, 24);
  }
}

void StageForm::setDefinitions(const QString& definitions) {
  for (const auto& [name, field] : fields_) {
    if (CodeEditor* editor = field->codeEditor()) {
      editor->setDefinitions(definitions);
    }
  }
}

bool StageForm::hasCode() const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [](const auto& entry) { return entry.second->codeEditor() != nullptr; });
}

ArgumentField* StageForm::field(const QString& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? nullptr : found->second;
}

void StageForm::attachHelp(QWidget* widget, const QString& help) {
  widget->setProperty(helpProperty, help);
  widget->setAccessibleDescription(help);
  widget->installEventFilter(this);
}

bool StageForm::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::Enter || event->type() == QEvent::FocusIn) {
    help_->setText(watched->property(helpProperty).toString());
  } else if (event->type() == QEvent::Leave || event->type() == QEvent::FocusOut) {
    const QWidget* focused = QApplication::focusWidget();
    const QString help = focused != nullptr ? focused->property(helpProperty).toString() : QString();
    help_->setText(help.isEmpty() ? stageHelp_ : help);
  }
  return false;
}

void StageForm::showProblem(const ProblemEntry* problem) {
  problem_->setVisible(problem != nullptr);
  const ProblemEntry shown = problem != nullptr ? *problem : ProblemEntry();
  const auto culprit = fields_.find(shown.argument);
  const bool isInCode = culprit != fields_.end() && culprit->second->codeEditor() != nullptr;
  const QString where = culprit == fields_.end() ? ""
                        : isInCode               ? shown.linePrefix()
                                                 : titleOfIdentifier(shown.argument.toStdString()) + ": ";
  problem_->setText(where + shown.message);
  problem_->setToolTip(plainToolTip(shown.message));
  for (const auto& [name, field] : fields_) {
    if (CodeEditor* editor = field->codeEditor()) {
      editor->setError(name == shown.argument ? shown.line : 0, shown.column, shown.message);
    }
  }
}

void StageForm::focusArgument(const QString& name, int line, int column) {
  ArgumentField* culprit = field(name);
  if (culprit == nullptr) {
    return;
  }
  culprit->setFocus();
  scroll_->ensureWidgetVisible(culprit->focusProxy());
  if (CodeEditor* editor = culprit->codeEditor()) {
    editor->goToLine(line, column);
  }
}

} // namespace millrace
