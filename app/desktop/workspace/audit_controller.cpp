#include "app/desktop/workspace/audit_controller.h"

#include "engine/audit/fixing.h"
#include "engine/document/remedies.h"

namespace millrace {

namespace {

AuditReport auditWithFixes(const Document& document, const Plan& plan, const DocumentSource& source,
                           const std::stop_token& stop) {
  const std::filesystem::path& base = source.baseDirectory;
  AuditRequest request;
  request.graph.stop = stop;
  request.files = filesBehind(plan, {base / document.command().directory(), source.scriptPath.parent_path()});
  AuditReport report = audit(plan, Environment(base), request);
  const Diagnostics known = report.mistakes();
  for (Finding& finding : report.findings) {
    if (canApplyRemedy(document, finding.mistake)) {
      Document changed = document;
      applyRemedy(changed, finding.mistake);
      if (const std::string objection = objectionToFix(plan, known, changed, base, request); !objection.empty()) {
        finding.mistake.text +=
            fmt::format(" (by hand, since after “{}”, {})", finding.mistake.remedy.title, objection);
        finding.mistake.remedy = {};
      }
    }
  }
  return report;
}

} // namespace

AuditController::AuditController(OpenDocument& document, CheckController& checks, ProfileController& profiles)
    : document_(&document), checks_(&checks), profiles_(&profiles) {
  pause_.setSingleShot(true);
  pause_.setInterval(300);
  connect(&pause_, &QTimer::timeout, this, &AuditController::start);
  const auto forget = [this] {
    pause_.stop();
    job_.cancel();
    report_.reset();
  };
  connect(&document, &OpenDocument::replaced, this, forget);
  connect(&document, &OpenDocument::pipelineChanged, this, forget);
  connect(&checks, &CheckController::checked, this, [this, forget] {
    forget();
    pause_.start();
  });
  // It would take cores from what is being measured.
  connect(&profiles, &ProfileController::started, this, [this] {
    if (job_.isBusy()) {
      job_.cancel();
      pause_.start();
    }
  });
}

void AuditController::start() {
  if (profiles_->isRunning()) {
    pause_.start();
    return;
  }
  const auto deliver = [this](const AuditReport& report) {
    report_ = report;
    emit updated();
  };
  job_.start(
      [deliver, document = document_->document(), plan = checks_->result().checked,
       source = document_->source()](const std::stop_token& stop) {
        return [deliver, report = auditWithFixes(document, *plan, source, stop)] { deliver(report); };
      },
      [deliver, known = checks_->result().mistakes](const Error& error) {
        AuditReport report{.notes = {"the audit failed: " + error.describe()}};
        for (const Diagnostic& mistake : known) {
          report.findings.push_back({.mistake = mistake, .hasFigures = false});
        }
        deliver(report);
      });
}

} // namespace millrace
