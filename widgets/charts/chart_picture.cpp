#include "widgets/charts/chart_picture.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QBuffer>
#include <QPdfWriter>
#include <qcustomplot.h>

namespace millrace {

namespace {

constexpr QMargins pictureMargins(12, 32, 12, 8);

void paintPicture(QCPPainter& painter, QCustomPlot& plot, const QString& title) {
  const QRect page(QPoint(), plot.size().grownBy(pictureMargins));
  painter.fillRect(page, theme().well);
  painter.setFont(uiFont(13, QFont::DemiBold));
  drawElided(painter, QRect(pictureMargins.left(), 0, plot.width(), pictureMargins.top()), title, theme().text);
  painter.translate(pictureMargins.left(), pictureMargins.top());
  plot.toPainter(&painter, plot.width(), plot.height());
  painter.end();
}

} // namespace

QByteArray chartAsPng(QCustomPlot& plot, const QString& title) {
  QImage image(2 * plot.size().grownBy(pictureMargins), QImage::Format_RGB32);
  QCPPainter painter(&image);
  painter.scale(2, 2);
  painter.setMode(QCPPainter::pmNonCosmetic);
  paintPicture(painter, plot, title);
  QBuffer file;
  image.save(&file, "png");
  return file.data();
}

QByteArray chartAsPdf(QCustomPlot& plot, const QString& title) {
  QBuffer file;
  file.open(QIODevice::WriteOnly);
  QPdfWriter writer(&file);
  writer.setTitle(title);
  writer.setCreator("Millrace");
  writer.setResolution(72);
  writer.setPageSize(QPageSize(plot.size().grownBy(pictureMargins), QString(), QPageSize::ExactMatch));
  writer.setPageMargins({});
  QCPPainter painter(&writer);
  painter.setMode(QCPPainter::pmVectorized);
  paintPicture(painter, plot, title);
  return file.data();
}

} // namespace millrace
