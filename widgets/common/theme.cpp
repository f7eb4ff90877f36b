#include "widgets/common/theme.h"

#include <QApplication>
#include <QFile>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>
#include <array>

namespace millrace {

namespace {

QByteArray resourceBytes(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QPixmap tintedPixmap(const QString& name, const QColor& color) {
  QSvgRenderer renderer(resourceBytes(":/icons/" + name + ".svg"));
  QPixmap pixmap(64, 64);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  renderer.render(&painter);
  painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
  painter.fillRect(pixmap.rect(), color);
  return pixmap;
}

QPalette themedPalette() {
  const Theme& colors = theme();
  QPalette palette(colors.card, colors.panel);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText, QPalette::HighlightedText}) {
    palette.setColor(role, colors.text);
    palette.setColor(QPalette::Disabled, role, colors.faint);
  }
  palette.setColor(QPalette::Base, colors.well);
  palette.setColor(QPalette::AlternateBase, colors.panel);
  palette.setColor(QPalette::ToolTipBase, colors.card);
  palette.setColor(QPalette::Highlight, colors.selection);
  palette.setColor(QPalette::PlaceholderText, colors.faint);
  palette.setColor(QPalette::Link, colors.accent);
  return palette;
}

} // namespace

const Theme& theme() {
  static const Theme dark;
  return dark;
}

void applyTheme() {
  const Theme& colors = theme();
  QString sheet = QString::fromUtf8(resourceBytes(":/themes/window.qss"));
  const std::initializer_list<std::pair<const char*, QColor>> tokens = {
      {"@panel", colors.panel},         {"@well", colors.well},   {"@card", colors.card},   {"@border", colors.border},
      {"@text", colors.text},           {"@muted", colors.muted}, {"@faint", colors.faint}, {"@accent", colors.accent},
      {"@selection", colors.selection}, {"@error", colors.error}};
  for (const auto& [token, color] : tokens) {
    sheet.replace(token, color.name());
  }
  QApplication::setStyle("Fusion");
  QApplication::setPalette(themedPalette());
  QApplication::setFont(uiFont());
  QApplication::setWindowIcon(QIcon(":/icons/millrace.svg"));
  qApp->setStyleSheet(sheet);
}

QFont uiFont(int pixels, QFont::Weight weight) {
  QFont font("Inter");
  font.setStyleHint(QFont::SansSerif);
  font.setPixelSize(pixels);
  font.setWeight(weight);
  font.setHintingPreference(QFont::PreferVerticalHinting);
  font.setStyleStrategy(QFont::NoSubpixelAntialias);
  return font;
}

QFont codeFont(int pixels) {
  QFont font = uiFont(pixels);
  font.setFamilies({"JetBrains Mono", "monospace"});
  // Without shaping, "==" stays two characters instead of becoming a ligature.
  font.setStyleHint(QFont::Monospace,
                    static_cast<QFont::StyleStrategy>(QFont::PreferNoShaping | QFont::NoSubpixelAntialias));
  return font;
}

QColor categoryColor(int category) {
  const std::array colors = {theme().good, theme().accent, theme().violet, theme().teal, theme().warning};
  return colors.at(category % colors.size());
}

QColor blended(const QColor& under, const QColor& over, float amount) {
  const auto mix = [&](float from, float to) { return from + (to - from) * amount; };
  return QColor::fromRgbF(mix(under.redF(), over.redF()), mix(under.greenF(), over.greenF()),
                          mix(under.blueF(), over.blueF()));
}

QIcon themedIcon(const QString& name, const QColor& color) {
  QIcon icon(tintedPixmap(name, color));
  icon.addPixmap(tintedPixmap(name, color), QIcon::Selected);
  icon.addPixmap(tintedPixmap(name, theme().faint), QIcon::Disabled);
  return icon;
}

} // namespace millrace
