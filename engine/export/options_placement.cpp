#include "engine/export/options_placement.h"

#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"

namespace millrace {

const proto::Stage* prefetchForSlack(const Document& document) {
  const proto::Stage* stage = findDocumentStage(document, document.output());
  while (stage != nullptr && !stage->inputs().empty()) {
    if (!stage->bypassed() && stage->op() == ops::prefetch) {
      return stage;
    }
    if (!stage->bypassed() &&
        (!stageNamed(stage->op()).traits.passesSlackSearch || findArgument(*stage, "num_parallel_calls") != nullptr)) {
      break;
    }
    stage = findDocumentStage(document, stage->inputs(0));
  }
  return nullptr;
}

} // namespace millrace
