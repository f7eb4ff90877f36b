#include "widgets/canvas/sprite_cache.h"

#include "widgets/common/theme.h"
#include <cmath>

namespace millrace {

void SpriteCache::draw(QPainter& painter, std::size_t content, const QPointF& origin, const QRectF& bounds,
                       const std::function<void(QPainter&)>& paint) {
  const double ratio = painter.device()->devicePixelRatio();
  const double zoom = painter.worldTransform().m11();
  const std::size_t key = qHashMulti(content, zoom, ratio, bounds.width(), bounds.height(), theme().well.rgb());
  const QPixmap* kept = sprites_.object(key);
  QPixmap sprite = kept != nullptr ? *kept : QPixmap((bounds.size() * zoom * ratio).toSize() + QSize(1, 1));
  if (kept == nullptr) {
    sprite.setDevicePixelRatio(ratio);
    sprite.fill(Qt::transparent);
    QPainter own(&sprite);
    own.setRenderHint(QPainter::Antialiasing);
    own.scale(zoom, zoom);
    own.translate(-bounds.topLeft());
    paint(own);
    own.end();
    sprites_.insert(key, new QPixmap(sprite), sprite.width() * sprite.height());
  }
  // On whole pixels of the device, so that it is copied and not resampled.
  const QPointF corner = QPointF((painter.worldTransform().map(origin + bounds.topLeft()) * ratio).toPoint()) / ratio;
  painter.setWorldMatrixEnabled(false);
  painter.drawPixmap(corner, sprite);
  painter.setWorldMatrixEnabled(true);
}

} // namespace millrace
