#include "widgets/inspector/value_fields.h"

#include <QKeyEvent>
#include <QStyledItemDelegate>

namespace millrace {

namespace {

/// Line editors claim these keys, but with nothing typed to undo they belong to the window.
bool isWindowShortcut(const QEvent& event, bool hasUnfinishedEdit) {
  if (event.type() != QEvent::ShortcutOverride) {
    return false;
  }
  const auto& key = static_cast<const QKeyEvent&>(event);
  return key.keyCombination() == (Qt::CTRL | Qt::Key_E) ||
         (!hasUnfinishedEdit && (key.matches(QKeySequence::Undo) || key.matches(QKeySequence::Redo)));
}

} // namespace

ChoiceField::ChoiceField(bool allowsTyping) {
  setFocusPolicy(Qt::StrongFocus);
  setItemDelegate(new QStyledItemDelegate(this));
  setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  setMinimumContentsLength(6);
  connect(this, &QComboBox::activated, this, [this](int index) { emit valueEdited(itemData(index).toString()); });
  if (allowsTyping) {
    auto* line = new LineField;
    setLineEdit(line);
    setCompleter(nullptr);
    setInsertPolicy(QComboBox::NoInsert);
    connect(line, &LineField::valueEdited, this, [this](const QString& text) { emit valueEdited(valueOfText(text)); });
  }
}

QString ChoiceField::valueOfText(const QString& text) const {
  const int index = findText(text, Qt::MatchFixedString);
  return index >= 0 ? itemData(index).toString() : text;
}

void ChoiceField::setValue(const QString& value) {
  if (isEditable() && lineEdit()->isModified()) {
    return;
  }
  if (findData(value) < 0) {
    addItem(value, value);
  }
  setCurrentIndex(findData(value));
}

void ChoiceField::wheelEvent(QWheelEvent* event) { event->ignore(); }

LineField::LineField(const QString& placeholder) {
  setPlaceholderText(placeholder);
  setMaxLength(std::numeric_limits<int>::max());
  connect(this, &QLineEdit::editingFinished, this, [this] {
    if (isModified()) {
      setModified(false);
      emit valueEdited(text().trimmed());
    }
  });
}

void LineField::setValue(const QString& value) {
  if (!isModified() && text() != value) {
    setText(value);
    setCursorPosition(0);
  }
}

bool LineField::event(QEvent* event) {
  if (isWindowShortcut(*event, isModified())) {
    event->ignore();
    return false;
  }
  return QLineEdit::event(event);
}

} // namespace millrace
