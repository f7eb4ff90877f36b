#include "engine/export/options_placement.h"

#include <set>

namespace millrace {

const proto::Stage* prefetchForSlack(const Document& document) {
  static const std::set<std::string_view> passed = {"cache",   "filter", "map",  "repeat", "shard",
                                                    "shuffle", "skip",   "take", "zip"};
  const proto::Stage* stage = findDocumentStage(document, document.output());
  while (stage != nullptr && !stage->inputs().empty()) {
    if (!stage->bypassed() && stage->op() == "prefetch") {
      return stage;
    }
    if (!stage->bypassed() &&
        (!passed.contains(stage->op()) || findArgument(*stage, "num_parallel_calls") != nullptr)) {
      break;
    }
    stage = findDocumentStage(document, stage->inputs(0));
  }
  return nullptr;
}

} // namespace millrace
