#pragma once

#include "engine/analysis/profile.h"
#include "widgets/charts/chart_card.h"

namespace millrace {

/// Elements per second over the run, beside the previous run and the rate that the model needs.
class ThroughputChart : public ChartCard {
  Q_OBJECT

public:
  ThroughputChart();
  /// Either may be null.
  void setProfiles(const Profile* profile, const Profile* previous);
  /// What the plot holds: seconds and elements per second.
  QList<QPointF> plottedRun() const { return pointsOf(1); }
  QList<QPointF> plottedPreviousRun() const { return pointsOf(0); }

private:
  QList<QPointF> pointsOf(int graph) const;
};

} // namespace millrace
