#include "widgets/inspector/options_form.h"

#include "engine/pipeline/option_support.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/option_help.h"
#include "widgets/inspector/value_fields.h"
#include <QLineEdit>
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
    : rows_(new QVBoxLayout), nothingFound_(plainLabel("No option matches.", "muted")) {
  setObjectName(toQString(type.name()));
  setAccessibleName(objectName());
  rows_->setContentsMargins(14, 4, 10, 12);
  rows_->setSpacing(2);
  auto* search = new QLineEdit;
  search->setObjectName("optionSearch");
  search->setAccessibleName("Search options");
  search->setPlaceholderText("Search options");
  search->addAction(themedIcon("search", theme().muted), QLineEdit::LeadingPosition);
  connect(search, &QLineEdit::textChanged, this, &OptionsForm::showMatches);
  rows_->addWidget(search);
  rows_->addSpacing(4);
  rows_->addWidget(parts_.emplace_back(wrappedLabel(introduction, "hint"), "").first);
  addMessage(type, {});
  rows_->addWidget(nothingFound_);
  nothingFound_->hide();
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
      QLabel* heading = plainLabel(titleOfIdentifier(type.field(i)->name()).toUpper(), "section");
      heading->setContentsMargins(0, 18, 0, 0);
      rows_->addWidget(parts_.emplace_back(heading, "").first);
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
  auto* part = new QWidget;
  auto* lines = new QVBoxLayout(part);
  lines->setContentsMargins(0, 10, 0, 0);
  lines->setSpacing(2);
  rows_->addWidget(part);
  parts_.emplace_back(part, title + ' ' + toQString(settingName(path)) + ' ' + toQString(helpForOption(field).text));
  lines->addLayout(row);
  lines->addWidget(wrappedLabel(toQString(helpForOption(field).text), "hint"));
  if (isOnlyInVersion1(path)) {
    lines->addWidget(wrappedLabel("TensorFlow 1.15 only: left out of a 2.19 export.", "caveat"));
  }
  if (!engineObeys(field)) {
    lines->addWidget(plainLabel("Takes effect only in TensorFlow.", "caveat"));
  }
  QLabel* problem = wrappedLabel({}, "fieldError");
  problem->setObjectName(editor->objectName() + "Problem");
  lines->addWidget(problem);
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

void OptionsForm::showMatches(const QString& query) {
  const QStringList words = query.split(' ', Qt::SkipEmptyParts);
  bool isAnyShown = false;
  for (const auto& part : parts_) {
    const bool matches = std::ranges::all_of(
        words, [&](const QString& word) { return part.second.contains(word, Qt::CaseInsensitive); });
    part.first->setVisible(matches);
    isAnyShown = isAnyShown || matches;
  }
  nothingFound_->setVisible(!isAnyShown);
}

void OptionsForm::showValues(const google::protobuf::Message& message) {
  for (const auto& refresh : refreshers_) {
    refresh(message);
  }
}

} // namespace millrace
