#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>

namespace millrace {

/// Every colour that the window uses. The style sheet refers to them as `@name`.
struct Theme {
  QColor panel{0x1e222a};
  QColor well{0x16191f};
  QColor card{0x282d37};
  QColor border{0x363c49};
  QColor text{0xe6e9ef};
  QColor muted{0x9aa3b5};
  QColor faint{0x626b7d};
  QColor accent{0x4c9aff};
  QColor selection{0x27405f};
  QColor hot{0xff7a59};
  QColor error{0xff6369};
  QColor good{0x4cc38a};
  QColor warning{0xe5b849};
  QColor violet{0xb48cff};
  QColor teal{0x45c4d6};
};

const Theme& theme();
/// Sets the application's style, font and colours. Call before making any widget.
void applyTheme();

QFont uiFont(int pixels = 13, QFont::Weight weight = QFont::Normal);
QFont codeFont(int pixels = 12);
/// The colour of a StageCategory, by its position.
QColor categoryColor(int category);
/// `amount` of `over` laid on `under`.
QColor blended(const QColor& under, const QColor& over, float amount);
/// One of resources/icons, drawn in the colour.
QIcon themedIcon(const QString& name, const QColor& color = theme().text);

} // namespace millrace
