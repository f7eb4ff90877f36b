#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/function_text.h"
#include "engine/tuning/proposals.h"

namespace millrace {

void proposeHoisting(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* stage : subject.costlyStages()) {
    if (!subject.is(stage, ops::map) && !subject.is(stage, ops::filter)) {
      continue;
    }
    succeeds(subject, [&] {
      const char* argument = functionArgumentOf(*stage);
      const auto [source, names] = withConstantsHoisted(findArgument(*stage, argument)->source());
      if (names.empty()) {
        return;
      }
      Advice advice{.title = fmt::format("Compute {} once, outside {}", joined(names), quoted(*stage)),
                    .evidence = "That does not depend on the element. TensorFlow computes it again for each one if it "
                                "reads a file, or is too large to be kept as a constant.",
                    .stageIds = {stage->id()},
                    .document = subject.document};
      setArgument(advice.document, stage->id(), argument, source);
      proposals.push_back({std::move(advice)});
    });
  }
}

} // namespace millrace
