#include "widgets/charts/shown_run.h"

#include "engine/core/text.h"

namespace millrace {

const StageProfile* ShownRun::stageInFocus() const {
  const bool isStage = !selectedId.empty();
  return part ? part->findStage(isStage ? selectedId : part->verdict.bottleneckId) : nullptr;
}

std::string outermostIdOf(const Profile& profile, std::string id) {
  // Bounded, since the stages of a damaged file may hold each other.
  for (std::size_t step = 0; step < profile.stages.size(); ++step) {
    const StageProfile* stage = profile.findStage(id);
    if (stage == nullptr || stage->enclosingId.empty()) {
      break;
    }
    id = stage->enclosingId;
  }
  return id;
}

std::string describeTimeOf(const Profile& part) {
  return fmt::format("{} to {}", part.startSeconds > 0 ? formatDuration(part.startSeconds) : "the start",
                     formatDuration(part.startSeconds + part.seconds));
}

} // namespace millrace
