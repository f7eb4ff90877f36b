#include "widgets/elements/preview_strip.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QPainter>

namespace millrace {

PreviewStrip::PreviewStrip(QString title, int height) : title_(std::move(title)) {
  setAccessibleName(title_ + " preview");
  setFixedHeight(height);
  setContentsMargins(14, 2, 14, 2);
}

void PreviewStrip::setPreview(const ElementPreview& preview) {
  preview_ = preview;
  setToolTip(plainToolTip((preview.spec + '\n' + preview.note).trimmed()));
  update();
}

void PreviewStrip::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  const QRectF heading(contentsRect().topLeft(), QSizeF(contentsRect().width(), 22));
  drawElided(painter, heading, title_, theme().muted);
  const int indent = painter.fontMetrics().horizontalAdvance(title_) + 12;
  painter.setFont(uiFont(12));
  drawElided(painter, heading.adjusted(indent, 0, 0, 0), preview_.spec, theme().text);
  const QRectF area = QRectF(contentsRect()).adjusted(0, 25, 0, 0);
  if (preview_.hasImages()) {
    paintPictures(painter, area);
  } else {
    paintLines(painter, area);
  }
}

void PreviewStrip::paintPictures(QPainter& painter, const QRectF& area) const {
  constexpr double gap = 6;
  const int count = std::max(1, static_cast<int>(area.width() / (area.height() - 13)));
  const double width = (area.width() + gap) / count - gap;
  painter.setFont(uiFont(11));
  for (int i = 0; i < count && i < std::ssize(preview_.samples); ++i) {
    const QRectF box(area.left() + i * (width + gap), area.top(), width, area.height() - 18);
    paintSample(painter, box, preview_.samples[i]);
    drawElided(painter, {box.bottomLeft(), QSizeF(width, 18)}, preview_.samples[i].caption, theme().muted,
               Qt::AlignHCenter);
  }
}

void PreviewStrip::paintLines(QPainter& painter, const QRectF& area) const {
  painter.setPen(Qt::NoPen);
  painter.setBrush(theme().well);
  painter.drawRoundedRect(area.adjusted(0, 0, 0, -4), 6, 6);
  const QRectF inside = area.adjusted(9, 5, -9, -8);
  if (preview_.samples.empty()) {
    painter.setPen(preview_.isFailure ? theme().error : theme().muted);
    painter.drawText(inside, Qt::TextWordWrap | (preview_.isFailure ? Qt::AlignTop : Qt::AlignCenter), preview_.note);
    return;
  }
  painter.setFont(codeFont(11));
  for (int i = 0; (i + 1) * 17 <= inside.height() && i < std::ssize(preview_.samples); ++i) {
    const ElementSample& sample = preview_.samples[i];
    drawElided(painter, {inside.left(), inside.top() + i * 17, inside.width(), 17}, sample.caption + sample.error,
               sample.error.isEmpty() ? theme().text : theme().error);
  }
}

} // namespace millrace
