#include "engine/checks/fixing.h"

#include "engine/document/remedies.h"

namespace millrace {

const Diagnostic* newMistakeIn(const Diagnostics& after, const Diagnostics& before) {
  const auto found = std::ranges::find_if(after, [&](const Diagnostic& mistake) {
    return std::ranges::count(before, mistake.kind, &Diagnostic::kind) == 0;
  });
  return found != after.end() ? &*found : nullptr;
}

Diagnostics fixMistakes(Document& document, const std::filesystem::path& baseDirectory, const MistakeRequest& request,
                        const FixFilter& filter) {
  Environment quiet(baseDirectory);
  const Plan original = planWithStandIns(document, quiet, request.stop);
  Diagnostics left = findMistakes(original, quiet, request);
  Diagnostics fixed;
  std::set<std::pair<std::string, std::string>> tried;
  while (true) {
    const auto next = std::ranges::find_if(left, [&](const Diagnostic& mistake) {
      return tried.emplace(mistake.kind, mistake.stageName).second && canApplyRemedy(document, mistake);
    });
    if (next == left.end()) {
      return fixed;
    }
    Document changed = document;
    applyRemedy(changed, *next);
    if (filter && !filter(document, changed, *next)) {
      continue;
    }
    const Plan plan = planWithStandIns(changed, quiet, request.stop);
    Diagnostics found = findMistakes(plan, quiet, request);
    if (plan.problems.size() <= original.problems.size() && newMistakeIn(found, left) == nullptr) {
      fixed.push_back(*next);
      document = std::move(changed);
      left = std::move(found);
    }
  }
}

} // namespace millrace
