#pragma once

#include "widgets/charts/chart_card.h"
#include <optional>

namespace millrace {

/// A chart whose horizontal axis zooms and pans, by mouse and by keys.
class ZoomChart : public ChartCard {
  Q_OBJECT

public:
  /// The ends of the horizontal axis.
  std::pair<double, double> shownExtent() const;
  /// In the coordinates of `surface`.
  double pixelOf(double coordinate) const;

signals:
  /// The id is one of the profile's.
  void stageChosen(const QString& id);

protected:
  /// Bars that grow from the left edge keep that edge in view.
  enum class Anchor : std::uint8_t { Pointer, LeftEdge };

  /// It zooms in until `narrowest` of the whole extent fills the axis.
  ZoomChart(const QString& name, double narrowest, Anchor anchor = Anchor::Pointer);

  /// All that there is to see. A zoom that lies within it stays.
  void setExtent(double from, double to);
  void zoomTo(double from, double to);
  void resetZoom();
  double coordinateAt(double pixel) const;

  /// The stage that a click there chooses, if any.
  virtual std::string stageAt(const QPoint& /*point*/) const { return {}; }
  /// The left button is dragged from one coordinate to another. Unless overridden, that pans.
  virtual void drag(double from, double to, bool isDone);
  virtual void scrollDown(int /*pixels*/) {}

private:
  void followMouse();
  void zoomBy(double factor, double around);
  void panBy(double distance);
  void applyZoom();

  double narrowest_;
  Anchor anchor_;
  std::pair<double, double> extent_{0, 1};
  std::optional<std::pair<double, double>> zoom_;
  QPoint pressedAt_;
  QPoint lastPoint_;
  double pressedCoordinate_ = 0;
  bool isDragging_ = false;
  bool isPanning_ = false;
};

} // namespace millrace
