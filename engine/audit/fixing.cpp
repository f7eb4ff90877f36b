#include "engine/audit/fixing.h"

#include "engine/document/remedies.h"

namespace millrace {

std::string objectionToFix(const Plan& before, const Diagnostics& known, const Document& changed,
                           const std::filesystem::path& baseDirectory, const AuditRequest& request) {
  Environment quiet(baseDirectory);
  const Plan plan = planWithStandIns(changed, quiet, request.graph.stop);
  if (plan.problems.size() > before.problems.size()) {
    return plan.problems.back().message;
  }
  for (const Finding& finding : audit(plan, quiet, request).findings) {
    if (!finding.isRemark && std::ranges::count(known, finding.mistake.kind, &Diagnostic::kind) == 0) {
      return finding.hasFigures ? finding.evidence : finding.mistake.describe();
    }
  }
  return "";
}

Diagnostics fixMistakes(Document& document, const std::filesystem::path& baseDirectory, const AuditRequest& request,
                        const FixFilter& filter) {
  Environment quiet(baseDirectory);
  Diagnostics fixed;
  std::set<std::pair<std::string, std::string>> tried;
  for (bool hasChanged = true; hasChanged;) {
    const Plan plan = planWithStandIns(document, quiet, request.graph.stop);
    const Diagnostics left = audit(plan, quiet, request).mistakes();
    hasChanged = false;
    for (auto mistake = left.begin(); mistake != left.end() && !hasChanged; ++mistake) {
      if (!tried.emplace(mistake->kind, mistake->stageName).second || !canApplyRemedy(document, *mistake) ||
          isAcceptedIn(document, *mistake)) {
        continue;
      }
      Document changed = document;
      applyRemedy(changed, *mistake);
      hasChanged = (!filter || filter(document, changed, *mistake)) &&
                   objectionToFix(plan, left, changed, baseDirectory, request).empty();
      if (hasChanged) {
        fixed.push_back(*mistake);
        document = std::move(changed);
      }
    }
  }
  return fixed;
}

} // namespace millrace
