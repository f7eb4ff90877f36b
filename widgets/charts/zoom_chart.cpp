#include "widgets/charts/zoom_chart.h"

#include <qcustomplot.h>

namespace millrace {

ZoomChart::ZoomChart(const QString& name, double narrowest, Anchor anchor)
    : ChartCard(name), narrowest_(narrowest), anchor_(anchor) {
  const auto axis = [this] { return plot().xAxis->range(); };
  addCommand("Zoom in", "+; =", [this, axis] { zoomBy(2, axis().center()); });
  addCommand("Zoom out", "-", [this, axis] { zoomBy(0.5, axis().center()); });
  addCommand("Zoom to fit", "0", [this] { resetZoom(); });
  if (anchor == Anchor::Pointer) {
    addCommand("Pan left", "Left", [this, axis] { panBy(-axis().size() / 5); });
    addCommand("Pan right", "Right", [this, axis] { panBy(axis().size() / 5); });
  }
  followMouse();
}

void ZoomChart::followMouse() {
  connect(&plot(), &QCustomPlot::mouseWheel, this, [this](const QWheelEvent* event) {
    const QPoint turn = event->angleDelta();
    if (event->modifiers().testFlag(Qt::ShiftModifier)) {
      scrollDown(-turn.y() / 4);
    } else if (std::abs(turn.x()) > std::abs(turn.y())) {
      panBy(-turn.x() * plot().xAxis->range().size() / 1200);
    } else {
      zoomBy(std::pow(1.5, turn.y() / 120.0), coordinateAt(event->position().x()));
    }
  });
  connect(&plot(), &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
    pressedAt_ = lastPoint_ = event->pos();
    pressedCoordinate_ = coordinateAt(event->pos().x());
    isDragging_ = false;
    isPanning_ = event->button() == Qt::MiddleButton || event->modifiers().testFlag(Qt::ShiftModifier);
  });
  connect(&plot(), &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) {
    if (!event->buttons().testAnyFlags(Qt::LeftButton | Qt::MiddleButton)) {
      return;
    }
    isDragging_ = isDragging_ || std::abs(event->pos().x() - pressedAt_.x()) > 3;
    if (isPanning_) {
      ZoomChart::drag(pressedCoordinate_, coordinateAt(event->pos().x()), false);
      scrollDown(std::exchange(lastPoint_, event->pos()).y() - event->pos().y());
    } else if (isDragging_) {
      drag(pressedCoordinate_, coordinateAt(event->pos().x()), false);
    }
  });
  connect(&plot(), &QCustomPlot::mouseRelease, this, [this](const QMouseEvent* event) {
    if (isPanning_ || event->button() != Qt::LeftButton) {
      return;
    }
    if (std::exchange(isDragging_, false)) {
      drag(pressedCoordinate_, coordinateAt(event->pos().x()), true);
    } else if (const std::string id = stageAt(event->pos()); !id.empty()) {
      emit stageChosen(toQString(id));
    }
  });
  connect(&plot(), &QCustomPlot::mouseDoubleClick, this, [this] {
    isPanning_ = true;
    resetZoom();
    pressedCoordinate_ = coordinateAt(pressedAt_.x());
  });
}

std::pair<double, double> ZoomChart::shownExtent() const {
  return {plot().xAxis->range().lower, plot().xAxis->range().upper};
}
double ZoomChart::pixelOf(double coordinate) const { return plot().xAxis->coordToPixel(coordinate); }
double ZoomChart::coordinateAt(double pixel) const { return plot().xAxis->pixelToCoord(pixel); }

void ZoomChart::setExtent(double from, double to) {
  extent_ = {from, to};
  applyZoom();
}

void ZoomChart::zoomTo(double from, double to) {
  zoom_ = {from, to};
  applyZoom();
}

void ZoomChart::resetZoom() {
  zoom_.reset();
  applyZoom();
}

void ZoomChart::drag(double from, double to, bool /*isDone*/) { panBy(from - to); }

void ZoomChart::zoomBy(double factor, double around) {
  const auto [from, to] = shownExtent();
  factor = std::min(factor, (to - from) / (narrowest_ * (extent_.second - extent_.first)));
  zoomTo(around - (around - from) / factor, around + (to - around) / factor);
}

void ZoomChart::panBy(double distance) {
  if (zoom_) {
    zoomTo(zoom_->first + distance, zoom_->second + distance);
  }
}

void ZoomChart::applyZoom() {
  const double whole = extent_.second - extent_.first;
  const double width = zoom_ ? std::max(zoom_->second - zoom_->first, narrowest_ * whole) : whole;
  if (width >= 0.999 * whole) {
    zoom_.reset();
  } else {
    const double from =
        anchor_ == Anchor::LeftEdge ? extent_.first : std::clamp(zoom_->first, extent_.first, extent_.second - width);
    zoom_ = {from, from + width};
  }
  const auto [from, to] = zoom_.value_or(extent_);
  plot().xAxis->setRange(from, to);
  plot().replot(QCustomPlot::rpQueuedReplot);
}

} // namespace millrace
