#pragma once

#include "engine/tuning/tuner.h"
#include <QTableWidget>
#include <mutex>

namespace millrace {

QTableWidget* makeTrialTable();
void showTrials(QTableWidget& table, const std::vector<Trial>& trials);

/// What a tuning thread last said.
struct TuneProgress {
  void note(const std::string& nowDoing, const std::vector<Trial>& soFar) {
    const std::scoped_lock lock(mutex);
    activity = nowDoing;
    trials = soFar;
  }

  std::mutex mutex;
  std::string activity = "Starting";
  std::vector<Trial> trials;
};

} // namespace millrace
