#include "widgets/inspector/options_form.h"

#include "engine/pipeline/option_support.h"
#include "widgets/common/plain_text.h"
#include "widgets/inspector/option_help.h"
#include "widgets/inspector/value_fields.h"
#include <QVBoxLayout>

namespace millrace {

namespace {

QStringList choicesOfField(const google::protobuf::FieldDescriptor& field) {
  if (field.type() == google::protobuf::FieldDescriptor::TYPE_BOOL) {
    return {"true", "false"};
  }
  QStringList choices;
  for (int i = 0; field.enum_type() != nullptr && i < field.enum_type()->value_count(); ++i) {
    choices << toQString(field.enum_type()->value(i)->name());
  }
  return choices;
}

FieldPath extendedPath(FieldPath path, const google::protobuf::FieldDescriptor* field) {
  path.push_back(field);
  return path;
}

} // namespace

OptionsForm::OptionsForm(const google::protobuf::Descriptor& type, const QString& introduction)
    : rows_(new QVBoxLayout) {
  setObjectName(toQString(type.name()));
  setAccessibleName(objectName());
  rows_->setContentsMargins(14, 4, 10, 12);
  rows_->setSpacing(2);
  rows_->addWidget(wrappedLabel(introduction, "hint"));
  addMessage(type, {});
  rows_->addStretch();
  auto* page = new QWidget;
  page->setLayout(rows_);
  setWidget(page);
  setWidgetResizable(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void OptionsForm::addMessage(const google::protobuf::Descriptor& type, const FieldPath& prefix) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->message_type() == nullptr || type.field(i)->is_repeated()) {
      addField(extendedPath(prefix, type.field(i)));
    }
  }
  for (int i = 0; i < type.field_count(); ++i) {
    if (const auto* inner = type.field(i)->message_type(); inner != nullptr && !type.field(i)->is_repeated()) {
      rows_->addSpacing(18);
      rows_->addWidget(plainLabel(titleOfIdentifier(type.field(i)->name()).toUpper(), "section"));
      addMessage(*inner, extendedPath(prefix, type.field(i)));
    }
  }
}

void OptionsForm::addField(const FieldPath& path) {
  const google::protobuf::FieldDescriptor& field = *path.back();
  const QString title = titleOfIdentifier(field.name());
  QWidget* editor = makeEditor(path);
  // Two parts of the options have a field called "enabled".
  editor->setObjectName(toQString(path.size() > 2 && field.name() == "enabled" ? settingName(path) : field.name()));
  editor->setAccessibleName(title);
  editor->setFixedWidth(162);
  auto* row = new QHBoxLayout;
  row->addWidget(wrappedLabel(title), 1);
  row->addWidget(editor);
  rows_->addSpacing(10);
  rows_->addLayout(row);
  rows_->addWidget(wrappedLabel(toQString(helpForOption(field).text), "hint"));
  if (isOnlyInVersion1(path)) {
    rows_->addWidget(wrappedLabel("TensorFlow 1.15 only: left out of a 2.19 export.", "caveat"));
  }
  if (!engineObeys(field)) {
    rows_->addWidget(plainLabel("Takes effect only in TensorFlow.", "caveat"));
  }
  QLabel* problem = wrappedLabel({}, "fieldError");
  problem->setObjectName(editor->objectName() + "Problem");
  rows_->addWidget(problem);
  problem->hide();
  refreshers_.emplace_back([problem, path](const google::protobuf::Message& message) {
    problem->setText(toQString(rangeProblem(message, path)));
    problem->setVisible(!problem->text().isEmpty());
  });
}

QWidget* OptionsForm::makeEditor(const FieldPath& path) {
  const google::protobuf::FieldDescriptor& field = *path.back();
  const QString whenUnset = toQString(helpForOption(field).whenUnset);
  const QString unset = whenUnset.isEmpty() ? "Unset" : "Unset (" + whenUnset + ')';
  const auto bind = [&]<class Field>(Field* editor) {
    refreshers_.emplace_back(
        [editor, path](const google::protobuf::Message& message) { editor->setValue(fieldText(message, path)); });
    connect(editor, &Field::valueEdited, this, [this, path](const QString& text) { emit fieldEdited(path, text); });
    return editor;
  };
  const QStringList choices = choicesOfField(field);
  if (choices.isEmpty()) {
    return bind(new LineField(unset));
  }
  auto* editor = new ChoiceField;
  if (field.has_presence()) {
    editor->addItem(unset, "");
  }
  for (const QString& choice : choices) {
    editor->addItem(choice, choice);
  }
  return bind(editor);
}

void OptionsForm::showValues(const google::protobuf::Message& message) {
  for (const auto& refresh : refreshers_) {
    refresh(message);
  }
}

} // namespace millrace
