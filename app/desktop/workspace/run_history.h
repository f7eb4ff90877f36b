#pragma once

#include "engine/profile/profile_file.h"
#include <QString>

namespace millrace {

struct KeptRun {
  /// "Run 3", "Run 4 (TF)" for one in TensorFlow, or the name of its file.
  QString title() const {
    return fileName.isEmpty() ? QString(run.profile->tensorflow ? "Run %1 (TF)" : "Run %1").arg(number) : fileName;
  }
  /// Such as "25 Dec 2026, 16:20 on AMD EPYC 7B13, 2 cores, 23 GiB, Linux 6.1".
  QString origin() const;

  ProfiledRun run;
  /// 0 while it is not in a history.
  int number = 0;
  /// Empty for a run that was made in this window.
  QString fileName;
  Diagnostics warnings;
  /// What differs from the run that came before it, as sentences.
  std::vector<std::string> changes;
  bool isTraceDropped = false;
};

/// The runs of one document, in bounded memory.
class RunHistory {
public:
  static constexpr std::size_t mostRuns = 20;
  static constexpr std::size_t mostTraces = 3;

  /// Numbers the run. The oldest runs lose their traces and then their places, unless they are pinned.
  const KeptRun& add(KeptRun run);
  /// Oldest first.
  const std::vector<KeptRun>& runs() const { return runs_; }
  const KeptRun* find(int number) const;
  /// 0 for none.
  int pinned() const { return pinned_; }
  void pin(int number) { pinned_ = number; }
  /// The pinned run, or else the one before; 0 stands for a run that comes after all. Null if there is none.
  const KeptRun* baselineFor(int number) const;

private:
  std::vector<KeptRun> runs_;
  int lastNumber_ = 0;
  int pinned_ = 0;
};

} // namespace millrace
