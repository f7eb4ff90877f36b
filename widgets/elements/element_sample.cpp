#include "widgets/elements/element_sample.h"

#include "widgets/common/theme.h"
#include <QPainterPath>

namespace millrace {

namespace {

void paintThumbnail(QPainter& painter, const QRectF& box, const QImage& image) {
  QRectF target({}, QSizeF(image.size()).scaled(box.size(), Qt::KeepAspectRatio));
  target.moveCenter(box.center());
  QPainterPath outline;
  outline.addRoundedRect(target, 4, 4);
  painter.save();
  painter.setClipPath(outline, Qt::IntersectClip);
  // Enlarged pixels stay sharp, so that small images show what the model gets.
  painter.setRenderHint(QPainter::SmoothPixmapTransform, target.width() < image.width());
  painter.drawImage(target, image);
  painter.restore();
}

} // namespace

void paintSample(QPainter& painter, const QRectF& box, const ElementSample& sample) {
  if (!sample.error.isEmpty()) {
    painter.setPen(theme().error);
    painter.drawText(box, Qt::TextWordWrap, sample.error);
  } else if (!sample.waveform.empty()) {
    paintWaveform(painter, box, sample.waveform);
  } else {
    QRectF slot(box.topLeft(),
                QSizeF((box.width() + 2) / static_cast<double>(std::max<qsizetype>(1, sample.images.size())) - 2,
                       box.height()));
    for (const QImage& image : sample.images) {
      paintThumbnail(painter, slot, image);
      slot.translate(slot.width() + 2, 0);
    }
  }
}

} // namespace millrace
