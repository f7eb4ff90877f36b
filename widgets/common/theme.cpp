#include "widgets/common/theme.h"

#include <QApplication>
#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSettings>
#include <QSvgRenderer>
#include <array>

namespace millrace {

namespace {

QByteArray resourceBytes(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

constexpr std::array<std::pair<const char*, QColor Theme::*>, 15> themeRoles = {{{"@panel", &Theme::panel},
                                                                                 {"@well", &Theme::well},
                                                                                 {"@card", &Theme::card},
                                                                                 {"@border", &Theme::border},
                                                                                 {"@text", &Theme::text},
                                                                                 {"@muted", &Theme::muted},
                                                                                 {"@faint", &Theme::faint},
                                                                                 {"@accent", &Theme::accent},
                                                                                 {"@selection", &Theme::selection},
                                                                                 {"@hot", &Theme::hot},
                                                                                 {"@error", &Theme::error},
                                                                                 {"@good", &Theme::good},
                                                                                 {"@warning", &Theme::warning},
                                                                                 {"@violet", &Theme::violet},
                                                                                 {"@teal", &Theme::teal}}};

ThemeKind presentKind = ThemeKind::Dark;

const Theme& themeOf(ThemeKind kind) {
  static const Theme dark;
  static const Theme light{.panel{0xebeef3},
                           .well{0xf7f8fa},
                           .card{0xffffff},
                           .border{0xc9cfda},
                           .text{0x1b2029},
                           .muted{0x545d6e},
                           .faint{0x7c8596},
                           .accent{0x1660cf},
                           .selection{0xd0e1fa},
                           .hot{0xbd3f18},
                           .error{0xc4222d},
                           .good{0x14774a},
                           .warning{0x8a6100},
                           .violet{0x7443d1},
                           .teal{0x0a7382}};
  return kind == ThemeKind::Light ? light : dark;
}

class ThemedIconEngine final : public QIconEngine {
public:
  ThemedIconEngine(const QString& name, const QColor& color)
      : svg_(resourceBytes(":/icons/" + name + ".svg")), color_(color) {}

  QIconEngine* clone() const override { return new ThemedIconEngine(*this); }
  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override {
    const int side = std::min(rect.width(), rect.height());
    QRect square(0, 0, side, side);
    square.moveCenter(rect.center());
    painter->drawPixmap(square, pixmap(square.size() * painter->device()->devicePixelRatio(), mode, state));
  }
  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override {
    const QColor color = mode == QIcon::Disabled ? theme().faint : inPresentTheme(color_);
    if (!size.isEmpty() && (drawn_.size() != size || drawnColor_ != color)) {
      drawnColor_ = color;
      drawn_ = QPixmap(size);
      drawn_.fill(Qt::transparent);
      QPainter painter(&drawn_);
      QSvgRenderer(svg_).render(&painter);
      painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
      painter.fillRect(drawn_.rect(), color);
    }
    return drawn_;
  }

private:
  QByteArray svg_;
  QColor color_;
  QPixmap drawn_;
  QColor drawnColor_;
};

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

void applyColors() {
  QString sheet = QString::fromUtf8(resourceBytes(":/themes/window.qss"));
  for (const auto& [token, role] : themeRoles) {
    sheet.replace(token, (theme().*role).name());
  }
  // Widgets under a style sheet do not take a new palette.
  qApp->setStyleSheet({});
  QApplication::setPalette(themedPalette());
  qApp->setStyleSheet(sheet);
}

} // namespace

const Theme& theme() { return themeOf(presentKind); }
ThemeKind themeKind() { return presentKind; }

void applyTheme() {
  presentKind = QSettings().value("theme") == "light" ? ThemeKind::Light : ThemeKind::Dark;
  QApplication::setStyle("Fusion");
  QApplication::setFont(uiFont());
  QApplication::setWindowIcon(QIcon(":/icons/millrace.svg"));
  applyColors();
}

void switchTheme(ThemeKind kind) {
  presentKind = kind;
  QSettings().setValue("theme", kind == ThemeKind::Light ? "light" : "dark");
  applyColors();
}

QColor inPresentTheme(const QColor& color) {
  const Theme& other = themeOf(presentKind == ThemeKind::Dark ? ThemeKind::Light : ThemeKind::Dark);
  for (const auto& [token, role] : themeRoles) {
    if ((other.*role).rgb() == color.rgb()) {
      QColor present = theme().*role;
      present.setAlpha(color.alpha());
      return present;
    }
  }
  return color;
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

QIcon themedIcon(const QString& name, const QColor& color) { return QIcon(new ThemedIconEngine(name, color)); }

} // namespace millrace
