#pragma once

#include "app/desktop/workspace/advice_controller.h"
#include "app/desktop/workspace/audit_controller.h"
#include "app/desktop/workspace/file_repairs.h"
#include "app/desktop/workspace/preview_controller.h"
#include "app/desktop/workspace/sweep_controller.h"
#include "widgets/report/problem_list.h"

namespace millrace {

/// The open document and all that is known about it. Panels read from it and listen to its parts.
class Workspace : public QObject {
  Q_OBJECT

public:
  Workspace();

  /// From checking, the last run and the preview; errors first.
  const std::vector<ProblemEntry>& problems() const { return problems_; }
  /// The first error in that stage, or null.
  const ProblemEntry* problemOf(const QString& stageId) const;

  /// Makes the problem's fix, as one undo step or by repairing a data file. Does nothing while an edit is still being
  /// checked.
  void applyFix(const ProblemEntry& problem);
  /// Marks the finding as meant, in its stage's comment.
  void accept(const ProblemEntry& problem);

  OpenDocument document;
  CheckController checks{document};
  ProfileController profiles{document};
  AuditController audits{document, checks, profiles};
  SweepController sweeps{document, profiles};
  AdviceController advice{document, profiles, sweeps};
  PreviewController previews{document, checks, profiles};

signals:
  void problemsChanged();

private:
  void gatherProblems();
  /// The audit's or, until that is ready, those of the graph's rules without their fixes.
  std::vector<Finding> findings() const;

  std::vector<ProblemEntry> problems_;
  /// One for each problem.
  Diagnostics diagnostics_;
  /// The last run's warnings about files that have been repaired since.
  std::set<std::string> repaired_;
  FileRepairs repairs_;
};

} // namespace millrace
