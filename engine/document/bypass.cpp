#include "engine/document/bypass.h"

#include "engine/document/document_edits.h"
#include "engine/stages/registry.h"

namespace millrace {

std::optional<std::string> bypassRefusal(const proto::Stage& stage) {
  const StageDescriptor* descriptor = findStage(stage.op());
  if (descriptor != nullptr && inputCountOf(*descriptor).least == 0) {
    return fmt::format("“{}” is a source, so it has no elements to pass through.", stage.name());
  }
  if (stage.inputs().empty()) {
    return fmt::format("“{}” has no input to pass through.", stage.name());
  }
  return std::nullopt;
}

Document withoutBypassedStages(Document document) {
  std::vector<std::string> ids;
  for (const proto::Stage& stage : document.stages()) {
    if (stage.bypassed()) {
      ids.push_back(stage.id());
    }
  }
  for (const std::string& id : ids) {
    removeStage(document, id);
  }
  return document;
}

} // namespace millrace
