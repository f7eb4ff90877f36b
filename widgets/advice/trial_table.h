#pragma once

#include "engine/tuning/tuner.h"
#include <QTableWidget>
#include <mutex>

namespace millrace {

QTableWidget* makeTrialTable();
void showTrials(QTableWidget& table, const std::vector<Trial>& trials);
/// A fix is meant to change the elements and is not timed, so it has no class and no rates.
void setTrialsAreFixes(QTableWidget& table, bool areFixes);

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
