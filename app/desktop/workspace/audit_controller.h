#pragma once

#include "app/desktop/workspace/check_controller.h"
#include "app/desktop/workspace/profile_controller.h"
#include "engine/audit/audit.h"

namespace millrace {

/// Audits the document in the background, once it has been checked and left alone for a moment, and then each fix.
class AuditController : public QObject {
  Q_OBJECT

public:
  AuditController(OpenDocument& document, CheckController& checks, ProfileController& profiles);

  /// Of the document as it is now, with only the fixes that passed an audit; nothing while that is under way.
  const std::optional<AuditReport>& report() const { return report_; }

signals:
  void updated();

private:
  void start();

  OpenDocument* document_;
  CheckController* checks_;
  ProfileController* profiles_;
  std::optional<AuditReport> report_;
  QTimer pause_;
  BackgroundJob job_;
};

} // namespace millrace
