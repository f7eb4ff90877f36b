#pragma once

#include "widgets/charts/shown_run.h"
#include "widgets/charts/zoom_chart.h"

class QCPBars;

namespace millrace {

/// Each stage's work, in milliseconds per element that the whole pipeline gives. Its tooltip tells of the waiting.
class WorkChart : public ZoomChart {
  Q_OBJECT

public:
  struct Bar {
    QString stage;
    double work = 0;
    bool isBottleneck = false;
  };

  WorkChart();
  void setRun(const ShownRun& run);
  QString explanationAt(const QPoint& point) const override;
  /// What the plot holds, from top to bottom.
  QList<Bar> plottedBars() const;

protected:
  std::string stageAt(const QPoint& point) const override;
  void resizeEvent(QResizeEvent* event) override;

private:
  QCPBars* addBars(const QColor& color);
  void plotProfile();

  /// Kept because the height decides how many stages fit.
  ShownRun run_;

  QCPBars* work_;
  QCPBars* bottleneck_;
  QStringList stageIds_;
};

} // namespace millrace
