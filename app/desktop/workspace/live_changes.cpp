#include "app/desktop/workspace/live_changes.h"

#include "engine/document/document_edits.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

bool writeLiveArgument(Document& document, const std::string& id, ProfileEvent::Setting setting, std::int64_t value) {
  const proto::Stage* stage = findDocumentStage(document, id);
  const StageDescriptor* descriptor = stage != nullptr ? findStage(stage->op()) : nullptr;
  if (descriptor == nullptr) {
    return false;
  }
  for (const std::string& name :
       setting == ProfileEvent::Setting::Parallelism
           ? std::vector<std::string>{"num_parallel_calls", "num_parallel_reads"}
           : std::vector<std::string>{stage->op() == ops::prefetch ? "buffer_size" : "prefetch_buffer_size"}) {
    if (descriptor->findParameter(name) != nullptr) {
      setArgument(document, id, name, std::to_string(value));
      return true;
    }
  }
  return false;
}

} // namespace

LiveChanges liveChangesOf(const Profile& profile) {
  LiveChanges changes;
  for (const ProfileEvent& event : profile.recording.events) {
    if (event.isByUser && profile.findStage(event.stageId) != nullptr) {
      changes[{event.stageId, event.setting}] = static_cast<std::int64_t>(event.value);
    }
  }
  return changes;
}

std::vector<std::string> describeLiveChanges(const Profile& profile) {
  std::vector<std::string> sentences;
  for (const auto& [key, value] : liveChangesOf(profile)) {
    sentences.push_back(fmt::format("the {} of “{}” was set to {}.",
                                    key.second == ProfileEvent::Setting::Parallelism ? "parallelism" : "buffer size",
                                    profile.findStage(key.first)->name, value));
  }
  return sentences;
}

std::vector<std::string> writeLiveChanges(const Profile& profile, Document& document) {
  std::vector<std::string> leftOut;
  for (const auto& [key, value] : liveChangesOf(profile)) {
    const StageProfile& changed = *profile.findStage(key.first);
    bool isWritten = false;
    for (const StageProfile& stage : profile.stages) {
      if (stage.op == ops::map && stage.fusedInto == changed.name) {
        isWritten = writeLiveArgument(document, stage.id, key.second, value) || isWritten;
      }
    }
    // A batch that was fused with a map runs as many calls as the map asks for.
    if (!isWritten || changed.op != ops::batch) {
      isWritten = writeLiveArgument(document, changed.id, key.second, value) || isWritten;
    }
    if (!isWritten) {
      leftOut.push_back("“" + changed.name + "”");
    }
  }
  return leftOut;
}

} // namespace millrace
