#pragma once

#include "widgets/charts/time_chart.h"

namespace millrace {

/// Elements per second over the run, beside the previous run and the rate that the model needs.
class ThroughputChart : public TimeChart {
  Q_OBJECT

public:
  ThroughputChart();
  /// `previous` may be null.
  void setRuns(const ShownRun& run, const Profile* previous, bool isBaseline = false);

  /// What the plot holds: seconds and elements per second.
  QList<QPointF> plottedRun() const { return pointsOf(1); }
  QList<QPointF> plottedPreviousRun() const { return pointsOf(0); }

protected:
  void plotRun() override;
  QString explainData(const QPoint& point) const override;

private:
  QList<QPointF> pointsOf(int graph) const;
  /// Gives the highest rate that was needed.
  double plotNeededRate();

  std::optional<double> previousRate_;
  QPointF previousExtent_;
  bool isBaseline_ = false;
};

} // namespace millrace
