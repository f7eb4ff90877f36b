#include "widgets/common/plain_text.h"

#include <QLocale>
#include <QPainter>
#include <map>
#include <tuple>

namespace millrace {

namespace {

/// Layouts ask for the same heights many times over, and QLabel shapes its text anew for each.
class HeightKeepingLabel final : public QLabel {
public:
  int heightForWidth(int width) const override {
    if (Look look{text(), font(), contentsMargins(), minimumSize(), wordWrap()}; look != look_) {
      look_ = std::move(look);
      heights_.clear();
    }
    const auto [known, isNew] = heights_.try_emplace(width);
    return isNew ? known->second = QLabel::heightForWidth(width) : known->second;
  }

private:
  using Look = std::tuple<QString, QFont, QMargins, QSize, bool>;

  mutable Look look_;
  mutable std::map<int, int> heights_;
};

} // namespace

QLabel* plainLabel(const QString& text, const char* role) {
  auto* label = new HeightKeepingLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setProperty("role", role);
  return label;
}

QLabel* wrappedLabel(const QString& text, const char* role) {
  QLabel* label = plainLabel(text, role);
  label->setWordWrap(true);
  // Or one long path would widen the whole panel.
  label->setMinimumWidth(1);
  return label;
}

QString plainToolTip(const QString& text) {
  return text.isEmpty() ? QString() : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString titleOfIdentifier(std::string_view identifier) {
  QString title = toQString(identifier.starts_with("num_parallel") ? identifier.substr(4) : identifier);
  title.replace('_', ' ')
      .replace("mnist", "MNIST")
      .replace("cpu ", "CPU ")
      .replace("ram ", "RAM ")
      .replace(" oom", " OOM");
  if (title.endsWith(" func") || title.endsWith(" fn")) {
    title = title.section(' ', 0, -2) + " function";
  }
  return title.left(1).toUpper() + title.mid(1);
}

QString counted(qint64 count, const QString& noun) {
  return QLocale(QLocale::English).toString(count) + ' ' + noun + (count == 1 ? "" : "s");
}

void drawElided(QPainter& painter, const QRectF& box, const QString& text, const QColor& color,
                Qt::Alignment alignment) {
  painter.setPen(color);
  painter.drawText(box, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine,
                   QFontMetricsF(painter.font()).elidedText(text, Qt::ElideRight, box.width()));
}

ElidedLabel::ElidedLabel(const char* role) {
  setTextFormat(Qt::PlainText);
  setProperty("role", role);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void ElidedLabel::setFullText(const QString& text) {
  setText(text.simplified());
  setToolTip(plainToolTip(text));
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  drawElided(painter, contentsRect(), text(), palette().color(foregroundRole()), alignment());
}

} // namespace millrace
