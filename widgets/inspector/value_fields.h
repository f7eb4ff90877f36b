#pragma once

#include <QComboBox>
#include <QLineEdit>

namespace millrace {

/// A list of values with readable labels. If it is editable, any other value can be typed.
class ChoiceField : public QComboBox {
  Q_OBJECT

public:
  explicit ChoiceField(bool allowsTyping = false);
  /// Emits nothing. A value that is not listed is shown as it is.
  void setValue(const QString& value);
  /// The value of the item with this label, or else the text itself.
  QString valueOfText(const QString& text) const;

signals:
  void valueEdited(const QString& value);

protected:
  /// Scrolling a form must not change the fields that pass under the pointer.
  void wheelEvent(QWheelEvent* event) override;
};

/// One line, which reports when the user has finished changing it.
class LineField : public QLineEdit {
  Q_OBJECT

public:
  explicit LineField(const QString& placeholder = {});
  /// Emits nothing, and leaves alone what the user is still typing.
  void setValue(const QString& value);

signals:
  void valueEdited(const QString& value);

protected:
  bool event(QEvent* event) override;
};

} // namespace millrace
