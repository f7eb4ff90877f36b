#include "engine/tuning/epochs.h"

#include "engine/checks/size_estimate.h"
#include "engine/document/document_edits.h"
#include "engine/runtime/op_names.h"
#include <cmath>

namespace millrace {

std::int64_t epochsOf(const Subject& subject) {
  const std::vector<proto::Output> outputs = outputsOf(subject.document);
  const std::string& name = outputs.front().name();
  const bool isThird =
      name != "train" && name != "validation" && std::ranges::count(outputs, "validation", &proto::Output::name) > 0;
  return isThird ? 1 : std::max<std::int64_t>(subject.document.training().epochs(), 1);
}

double passesOver(const Subject& subject, const proto::Stage& stage) {
  auto passes = static_cast<double>(epochsOf(subject));
  for (const proto::Stage* later : subject.stages()) {
    if (subject.is(later, repeats) &&
        std::ranges::count(stagesInOrder(subject.document, later->inputs(0)), &stage) > 0) {
      const std::int64_t count = subject.datasetOf(*later).integerOr("count", -1);
      passes = count < 0 ? std::max(passes, assumedPasses) : passes * static_cast<double>(count);
    }
  }
  return passes;
}

std::vector<Phase> phasesOf(const Subject& subject) {
  Document first = subject.document;
  Document later = subject.document;
  SizeEstimator sizes(*subject.plan, *subject.environment, subject.stop);
  double passes = 0;
  for (const proto::Stage* stage : subject.stages()) {
    if (!subject.is(stage, ops::cache) || neverEnds(subject.datasetOf(*stage))) {
      continue;
    }
    passes = std::max(passes, passesOver(subject, *stage));
    std::ranges::find(*first.mutable_stages(), stage->id(), &proto::Stage::id)->set_bypassed(true);
    const bool isFiltered =
        subject.leadsTo(*stage, [](const Dataset& reader) { return flowOf(reader).count == Count::Drops; });
    const int held = isFiltered ? 256 : givesBatches(subject.datasetOf(*stage)) ? 1 : 16;
    const double count = sizes.count(subject.plan->findStage(stage->id())->dataset).value_or(1000.0 * held);
    moveStageBefore(later, insertStageAfter(later, stage->id(), ops::take, {{"count", std::to_string(held)}}),
                    stage->id());
    insertStageAfter(later, stage->id(), ops::repeat,
                     {{"count", std::to_string(std::llround(std::ceil(count / held)))}});
    setArgument(later, stage->id(), "filename", "");
  }
  if (passes == 0) {
    return {{1, subject}};
  }
  for (proto::Stage& stage : *later.mutable_stages()) {
    stage.set_bypassed(stage.bypassed() || stage.op() == ops::assertCardinality);
  }
  passes = passes > 1 ? passes : assumedPasses;
  return {{1 / passes, subject.with(std::move(first))}, {1 - (1 / passes), subject.with(std::move(later))}};
}

double elementsInTraining(const Subject& subject) {
  constexpr double guess = 100;
  const std::int64_t steps = subject.document.training().steps_per_epoch();
  const std::int64_t known = subject.plan->output->cardinality();
  const double count = known >= 0 ? static_cast<double>(known)
                       : steps > 0 && neverEnds(*subject.plan->output)
                           ? static_cast<double>(steps)
                           : SizeEstimator(*subject.plan, *subject.environment, subject.stop)
                                 .count(subject.plan->output)
                                 .value_or(guess);
  return count * static_cast<double>(epochsOf(subject));
}

std::vector<std::string> outputsToTune(const Document& document) {
  std::vector<std::string> names;
  for (const proto::Output& output : outputsOf(document)) {
    if (names.empty() || (!output.stage().empty() && !output.name().starts_with(looseBranchMark))) {
      names.push_back(output.name());
    }
  }
  return names;
}

} // namespace millrace
