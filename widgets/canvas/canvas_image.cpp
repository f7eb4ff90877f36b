#include "widgets/canvas/canvas_image.h"

#include "engine/core/error.h"
#include "engine/io/atomic_file.h"
#include "widgets/canvas/canvas_painter.h"
#include "widgets/common/theme.h"
#include <QBuffer>
#include <QSvgGenerator>
#include <cmath>

namespace millrace {

namespace {

void paintWholeGraph(QPaintDevice& device, const CanvasGraph& graph, const QRectF& bounds, double scale) {
  QPainter painter(&device);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.scale(scale, scale);
  painter.translate(-bounds.topLeft());
  painter.fillRect(bounds, theme().well);
  paintGraph(painter, graph, {}, bounds);
}

} // namespace

void saveGraphImage(const CanvasGraph& graph, const QString& path) {
  const QRectF bounds = graphBounds(graph).toAlignedRect();
  QBuffer bytes;
  if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator drawing;
    drawing.setOutputDevice(&bytes);
    drawing.setTitle("Pipeline");
    drawing.setDescription("Drawn by Millrace");
    drawing.setResolution(96);
    drawing.setSize(bounds.size().toSize());
    drawing.setViewBox(QRectF({}, bounds.size()));
    paintWholeGraph(drawing, graph, bounds, 1);
  } else if (path.endsWith(".png", Qt::CaseInsensitive)) {
    // Twice the size, for dense screens, unless that is more than QPainter or the memory should be asked for.
    constexpr double longestSide = 32000;
    constexpr double mostPixels = 64e6;
    const double scale = std::min({2.0, longestSide / std::max(bounds.width(), bounds.height()),
                                   std::sqrt(mostPixels / bounds.width() / bounds.height())});
    QImage image((bounds.size() * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    image.fill(theme().well);
    paintWholeGraph(image, graph, bounds, scale);
    if (!image.save(&bytes, "PNG")) {
      fail(ErrorCode::ResourceExhausted, "the graph is too large for a PNG file; save it as SVG");
    }
  } else {
    invalid("the name {} must end in .svg or .png", path.toStdString());
  }
  writeFileAtomically(path.toStdString(), bytes.data().toStdString());
}

} // namespace millrace
