#pragma once

#include "widgets/charts/shown_run.h"
#include "widgets/charts/zoom_chart.h"

class QCPBars;

namespace millrace {

/// How long one stage takes for each element, on a logarithmic axis, with its p50, p90, p99 and maximum.
class LatencyChart : public ZoomChart {
  Q_OBJECT

public:
  LatencyChart();
  /// Shows the stage in focus.
  void setRun(const ShownRun& run);
  QString explanationAt(const QPoint& point) const override;
  /// The sum of the bars in the plot.
  double plottedElements() const;

private:
  void plotStage(const StageProfile& stage);
  void markPercentiles(const StageProfile& stage, double top);

  QCPBars* bars_;
  std::string stageId_;
  std::vector<LatencyHistogram::Bucket> buckets_;
};

} // namespace millrace
