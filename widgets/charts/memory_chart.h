#pragma once

#include "widgets/charts/time_chart.h"

namespace millrace {

/// The bytes in each stage's buffers over the run, stacked, with the resident size of the process.
class MemoryChart : public TimeChart {
  Q_OBJECT

public:
  MemoryChart();

protected:
  void plotRun() override;
  QString explainData(const QPoint& point) const override;
  std::string stageAt(const QPoint& point) const override;

private:
  struct Band {
    /// Empty for the band that sums the smallest stages.
    std::string stageId;
    QString name;
    /// One for each sample.
    QList<double> bytes;
  };

  void gatherBands();
  /// The position of the nearest sample.
  int sampleAt(const QPoint& point) const;

  QList<double> times_;
  /// From the bottom.
  std::vector<Band> bands_;
};

} // namespace millrace
