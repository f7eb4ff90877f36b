#pragma once

#include "engine/analysis/profile.h"
#include "widgets/charts/chart_card.h"

class QCPBars;

namespace millrace {

/// How long one stage takes for each element, on a logarithmic axis, with its p50 and p99.
class LatencyChart : public ChartCard {
  Q_OBJECT

public:
  LatencyChart();
  /// Null shows `hint` instead.
  void setStage(const StageProfile* stage, const QString& hint);
  /// The sum of the bars in the plot.
  double plottedElements() const;

private:
  void markPercentile(const QString& name, double seconds, double height);

  QCPBars* bars_;
};

} // namespace millrace
