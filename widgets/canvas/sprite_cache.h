#pragma once

#include <QCache>
#include <QPainter>
#include <functional>

namespace millrace {

/// Keeps pictures of what is slow to draw, such as text, at the resolution of the screen.
class SpriteCache {
public:
  /// Draws what `paint` draws within `bounds`, both relative to `origin`. `content` is a hash of all that decides the
  /// picture, other than the zoom and the theme.
  void draw(QPainter& painter, std::size_t content, const QPointF& origin, const QRectF& bounds,
            const std::function<void(QPainter&)>& paint);

private:
  static constexpr qsizetype mostPixels = 16'000'000;

  QCache<std::size_t, QPixmap> sprites_{mostPixels};
};

} // namespace millrace
