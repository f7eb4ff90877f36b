#pragma once

#include "app/desktop/workspace/background_job.h"
#include "app/desktop/workspace/open_document.h"
#include "engine/checks/mistakes.h"
#include "engine/pipeline/rewrite_report.h"
#include <QTimer>

namespace millrace {

/// What checking one version of the document found.
struct CheckResult {
  std::shared_ptr<const Plan> plan = std::make_shared<Plan>();
  /// The same with stand-ins for what only Python can run. It gives types and counts, and is never run for its
  /// elements.
  std::shared_ptr<const Plan> checked = plan;
  Diagnostics warnings;
  Diagnostics mistakes;
  /// Null if the pipeline cannot run.
  std::shared_ptr<const RewriteReport> rewrites;
};

/// Checks the document in the background after each edit.
class CheckController : public QObject {
  Q_OBJECT

public:
  explicit CheckController(OpenDocument& document);

  /// The latest result, which stays until the next is ready.
  const CheckResult& result() const { return result_; }
  /// True if the result is that of the document as it is now.
  bool isCurrent() const { return !pause_.isActive() && !job_.isBusy(); }
  /// Files may have changed although the document has not.
  void checkNow();

signals:
  void checked();

private:
  void accept(CheckResult result);

  OpenDocument* document_;
  CheckResult result_;
  QTimer pause_;
  BackgroundJob job_;
};

} // namespace millrace
