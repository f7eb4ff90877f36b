#pragma once

#include "widgets/charts/chart_card.h"

class QCPErrorBars;

namespace millrace {

struct SpreadPoint {
  QString label;
  double least = 0;
  double median = 0;
  double most = 0;
  QString toolTip;
};

struct SpreadSeries {
  QString title;
  QList<SpreadPoint> points;
  /// Writes a value for the axis.
  std::string (*format)(double) = nullptr;
  /// The rate that the model needs, drawn if it is near the points; 0 for none.
  double needed = 0;
  /// Draws the line dashed.
  bool isEstimate = false;
};

/// A figure against the values of a setting, which stand evenly apart, with whiskers from the least to the most.
class SpreadChart : public ChartCard {
  Q_OBJECT

public:
  SpreadChart(const QString& name, const QColor& color);

  /// `hint` shows if there are no points. The point at `chosen` is ringed and labelled.
  void setSeries(const SpreadSeries& series, int chosen, const QString& hint);
  QString explanationAt(const QPoint& place) const override;
  /// What the plot holds.
  QList<SpreadPoint> plottedPoints() const;
  /// Where a point is drawn, in the coordinates of `surface`.
  QPoint placeOf(int point) const;

signals:
  void pointChosen(int point);

private:
  int pointUnder(const QPoint& place) const;

  QCPErrorBars* whiskers_;
  QList<SpreadPoint> points_;
};

} // namespace millrace
