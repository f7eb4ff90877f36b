#pragma once

#include "engine/records/compression_trials.h"
#include <QWidget>

class QTableWidget;

namespace millrace {

class BarChart;

/// Size against read speed for each compression setting.
class CompressionView : public QWidget {
public:
  CompressionView();

  void setTrials(const std::vector<CompressionTrial>& trials);

private:
  QTableWidget* table_;
  BarChart* sizes_;
  BarChart* speeds_;
};

} // namespace millrace
