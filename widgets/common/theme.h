#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>

namespace millrace {

/// Every colour that the window uses, with its value in the dark theme. The style sheet refers to them as `@name`.
/// No value occurs twice, within a theme or across the two, so a colour tells its role.
struct Theme {
  QColor panel{0x1e222a};
  QColor well{0x16191f};
  QColor card{0x282d37};
  QColor border{0x363c49};
  QColor text{0xe6e9ef};
  QColor muted{0x9aa3b5};
  QColor faint{0x737d91};
  QColor accent{0x4c9aff};
  QColor selection{0x27405f};
  QColor hot{0xff7a59};
  QColor error{0xff6369};
  QColor good{0x4cc38a};
  QColor warning{0xe5b849};
  QColor violet{0xb48cff};
  QColor teal{0x45c4d6};
};

enum class ThemeKind : std::uint8_t { Dark, Light };

const Theme& theme();
ThemeKind themeKind();
/// Sets the application's style, font and remembered colours. Call before making any widget.
void applyTheme();
/// Recolours every window, and remembers the choice.
void switchTheme(ThemeKind kind);
/// A colour that was taken from either theme, as it is in the present one. Other colours, and opacity, stay.
QColor inPresentTheme(const QColor& color);

QFont uiFont(int pixels = 13, QFont::Weight weight = QFont::Normal);
QFont codeFont(int pixels = 12);
/// The colour of a StageCategory, by its position.
QColor categoryColor(int category);
/// `amount` of `over` laid on `under`.
QColor blended(const QColor& under, const QColor& over, float amount);
/// One of resources/icons, drawn in the colour. It follows the theme, and is sharp at any scale.
QIcon themedIcon(const QString& name, const QColor& color = theme().text);

} // namespace millrace
