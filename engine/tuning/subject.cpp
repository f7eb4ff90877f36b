#include "engine/tuning/subject.h"

#include "engine/checks/mistakes.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/function/listing.h"
#include "engine/listings/listing_facts.h"
#include "engine/listings/written_constants.h"
#include "engine/profile/profiler.h"
#include "engine/profile/tensorflow_estimate.h"
#include "engine/rewrites/rewrites.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/marks.h"
#include "engine/stages/registry.h"
#include "engine/stages/transforms/element_wise.h"
#include "engine/tuning/epochs.h"
#include "engine/tuning/function_text.h"
#include "engine/tuning/varying_arguments.h"

namespace millrace {

namespace {
constexpr double shortestProfileSeconds = 0.6;
constexpr double longestProfileSeconds = 40;
constexpr std::int64_t enoughElements = 4;

/// A finite repeat opens one pass too many, and so skips a seeded order, unless TensorFlow fuses it with the shuffle.
std::vector<bool> shufflesFusedIn(const DatasetPtr& output, const proto::Options& options) {
  std::vector<bool> areFused;
  for (const DatasetPtr& stage : stagesOf(applyRewrites(withoutOptionsStages(output), options).dataset)) {
    if (repeats(*stage) && stage->integerOr("count", -1) >= 0) {
      areFused.push_back(stage->flag(marks::fused) && drawsOnEachPass(stage->input()) &&
                         !drawsWithoutSeed(stage->input()));
    }
  }
  return areFused;
}

} // namespace

Subject::Subject(Document pipeline, const std::filesystem::path& baseDirectory, std::stop_token stopToken,
                 bool usesStandIns)
    : document(std::move(pipeline)), environment(std::make_shared<Environment>(baseDirectory)),
      stop(std::move(stopToken)),
      plan(std::make_shared<const Plan>(usesStandIns ? planWithStandIns(document, *environment, stop)
                                                     : planDocument(document, *environment, stop))),
      graph_(std::make_shared<StageGraph>(*plan)) {
  plan->requireOutput();
}

Subject Subject::with(Document changed) const {
  Subject other(std::move(changed), environment->baseDirectory(), stop, !plan->standIns.empty());
  other.isForCode = isForCode;
  return other;
}

std::vector<const proto::Stage*> Subject::costlyStages() const {
  std::vector<const proto::Stage*> all = stages();
  if (leastShare == 0) {
    return all;
  }
  std::map<std::string, double> upTo;
  double total = 0;
  for (const StageEstimate& stage : estimateTensorFlow(*plan, profile()).stages) {
    upTo[stage.id] = stage.seconds;
    total += stage.seconds;
  }
  for (const proto::Stage* stage : all) {
    // Waiting for storage takes time too, but no work.
    const StageProfile* measured = profile().findStage(stage->id());
    upTo[stage->id()] +=
        measured != nullptr && profile().seconds > 0 ? total * measured->storageWaitSeconds / profile().seconds : 0;
    for (const std::string& input : stage->inputs()) {
      upTo[stage->id()] += upTo[input];
    }
  }
  std::erase_if(all, [&](const proto::Stage* stage) { return upTo[stage->id()] < leastShare * total; });
  return all;
}

bool Subject::is(const proto::Stage* stage, std::string_view op) const {
  return stage != nullptr && stage->op() == op && !stage->bypassed() && plan->findStage(stage->id())->dataset &&
         isOp(datasetOf(*stage), op);
}

bool Subject::is(const proto::Stage* stage, const Test& test) const {
  return stage != nullptr && is(stage, stage->op()) && test(datasetOf(*stage));
}

const proto::Stage* Subject::before(const proto::Stage& stage) const {
  const proto::Stage* input = stage.inputs_size() == 1 ? findDocumentStage(document, stage.inputs(0)) : nullptr;
  return input != nullptr && after(*input) == &stage ? input : nullptr;
}

const proto::Stage* Subject::after(const proto::Stage& stage) const {
  std::vector<Wire> wires = wiresOf(document);
  std::erase_if(wires, [&](const Wire& wire) { return wire.from != stage.id(); });
  return wires.size() == 1 ? findDocumentStage(document, wires.front().to) : nullptr;
}

bool Subject::mayWorkAhead(const proto::Stage& stage) const {
  const auto endsEarly = [](const Dataset& later) {
    const Count count = flowOf(later).count;
    return count == Count::Cuts || count == Count::Pairs || count == Count::Chooses;
  };
  const auto canFail = [](const DatasetPtr& part) {
    return anyPartOf(*part, [](const StageDescriptor& kind) { return kind.flow.canFail; }) ||
           std::ranges::any_of(part->arguments(), [](const StageArgument& argument) {
             return argument.function && (!argument.function->listing || mayFail(*argument.function->listing));
           });
  };
  return !leadsTo(stage, endsEarly) || std::ranges::none_of(stagesOf(plan->findStage(stage.id())->dataset), canFail);
}

std::string Subject::lastStageOf(const std::string& branch) const {
  const std::vector<Wire> wires = wiresOf(document);
  return isOutputNode(branch) ? std::ranges::find(wires, branch, &Wire::to)->from : branch;
}

Subject Subject::branchAt(const std::string& id) const {
  Document branch = document;
  branch.set_output(lastStageOf(id));
  return with(std::move(branch));
}

std::vector<std::string> Subject::branchesChangedIn(const Subject& changed) const {
  const auto recipeOf = [](const Document& whole, const std::string& id) {
    Document branch;
    for (const proto::Stage* stage : stagesInOrder(whole, id)) {
      *branch.add_stages() = *stage;
    }
    return pipelineFingerprint(branch);
  };
  const std::vector<Wire> wires = wiresOf(document);
  std::vector<std::string> ids;
  for (const proto::Stage& stage : document.stages()) {
    if (std::ranges::count(wires, stage.id(), &Wire::from) == 0 && plan->findStage(stage.id())->dataset &&
        recipeOf(document, stage.id()) != recipeOf(changed.document, stage.id())) {
      ids.push_back(stage.id());
    }
  }
  for (int i = 0; i < document.other_outputs_size(); ++i) {
    const proto::Output& output = document.other_outputs(i);
    const PlannedStage* last = plan->findStage(output.stage());
    if (last != nullptr && last->dataset &&
        recipeOf(document, output.stage()) != recipeOf(changed.document, changed.document.other_outputs(i).stage())) {
      ids.push_back(outputNodeId(output.name()));
    }
  }
  return ids;
}

void Subject::requireSameCounts(const Subject& after) const {
  const auto requireSame = [&](const DatasetPtr& was, const DatasetPtr& is) {
    if (!is || was->cardinality() != is->cardinality()) {
      unsupported("TensorFlow could no longer count the elements");
    }
    if (shufflesFusedIn(was, plan->options) != shufflesFusedIn(is, plan->options)) {
      unsupported("a seeded shuffle would give other orders from the second pass on");
    }
  };
  requireSame(plan->output, after.plan->output);
  for (const std::string& id : branchesChangedIn(after)) {
    requireSame(plan->findStage(lastStageOf(id))->dataset, after.plan->findStage(after.lastStageOf(id))->dataset);
  }
}

void Subject::requireGeneralFunctions(const Document& changed) const {
  const auto functionOf = [](const proto::Stage* stage) {
    const proto::Argument* argument = stage != nullptr ? findArgument(*stage, functionArgumentOf(*stage)) : nullptr;
    return argument != nullptr ? argument->source() : "";
  };
  const auto changedIn = [&](const Document& one, const Document& other) {
    std::vector<const proto::Stage*> found = stagesInOrder(one);
    std::erase_if(found, [&](const proto::Stage* stage) {
      const proto::Stage* counterpart = findDocumentStage(other, stage->id());
      return counterpart != nullptr && counterpart->op() == stage->op() && functionOf(counterpart) == functionOf(stage);
    });
    return found;
  };
  const std::vector<const proto::Stage*> old = changedIn(document, changed);
  bool mayVary = isForCode;
  bool readsShapes = false;
  for (const proto::Stage* stage : old) {
    if (is(stage, ops::map) || is(stage, ops::filter)) {
      // A filter may take in the function before it.
      mayVary = mayVary || !isSettled(*stage) ||
                (before(*stage) != nullptr && stage->op() == ops::filter && hasVaryingArguments(*before(*stage)));
      readsShapes = readsShapes || listingOf(*stage).dependsOnShapes;
    }
  }
  if (mayVary) {
    requireNoSpeltValues(
        old, changedIn(changed, document),
        changed.definitions().substr(std::min(document.definitions().size(), changed.definitions().size())),
        readsShapes);
  }
}

Subject Subject::rewrittenAs(Document changed) const {
  requireGeneralFunctions(changed);
  Subject after = with(std::move(changed));
  requireSameCounts(after);
  for (const auto& [id, reason] : plan->standIns) {
    const auto callOf = [&key = id](const Subject& subject) {
      const proto::Stage& stage = *findDocumentStage(subject.document, key);
      std::string text;
      for (const proto::Argument& argument : stage.arguments()) {
        text += argument.SerializeAsString();
      }
      for (const std::string& input : stage.inputs()) {
        text += subject.plan->findStage(input)->dataset->spec().toString();
      }
      return text;
    };
    if (!after.plan->standIns.contains(id) || callOf(*this) != callOf(after)) {
      unsupported("what only Python can run must get the same elements in the same way");
    }
  }
  return after;
}

bool Subject::hasVaryingArguments(const proto::Stage& stage) const {
  if (!varying_) {
    varying_ = stagesWithVaryingArguments(document);
  }
  return varying_->contains(stage.id());
}

bool Subject::hasOneShape(const proto::Stage& stage) const {
  const ElementSpec& spec = datasetOf(stage).spec();
  if (spec.leaves.empty() || !std::ranges::all_of(spec.leaves, &LeafSpec::isPlainTensor)) {
    return false;
  }
  if (std::ranges::all_of(spec.leaves, [](const LeafSpec& leaf) { return leaf.shape.isFullyKnown(); })) {
    return true;
  }
  const bool keeps = is(&stage, isBlindToValues) || is(&stage, ops::filter) || is(&stage, ops::cache) ||
                     (is(&stage, ops::map) && !plan->standIns.contains(stage.id()) && keepsOneShape(listingOf(stage)));
  return keeps && hasOneShape(*findDocumentStage(document, stage.inputs(0)));
}

bool Subject::hasOneLength(const proto::Stage& stage) const {
  if (is(&stage, isBlindToValues) || is(&stage, ops::filter) || is(&stage, ops::cache)) {
    return hasOneLength(*findDocumentStage(document, stage.inputs(0)));
  }
  const StageSite& site = datasetOf(stage).site();
  // The size of an inner reader's records is taken not to follow from the file's name.
  return !stage.bypassed() && (site.innerSites.size() == 1 && flowOf(datasetOf(stage)).count == Count::Expands
                                   ? site.innerSites.front()->descriptor->op
                                   : stage.op()) == "fixed_length_records";
}

bool Subject::isSettled(const proto::Stage& stage) const {
  std::set<std::string> seen;
  std::vector<const proto::Stage*> open = {&stage};
  while (!open.empty()) {
    const proto::Stage& next = *open.back();
    open.pop_back();
    const ElementSpec& spec = datasetOf(next).spec();
    const bool isPlain = spec.structure.keys.empty() && std::ranges::all_of(spec.leaves, [](const LeafSpec& leaf) {
                           return leaf.isPlainTensor() && leaf.shape.isScalar();
                         });
    // Nothing that comes before mere scalars can change their shape.
    if (!seen.insert(next.id()).second || (isPlain && &next != &stage)) {
      continue;
    }
    if (hasVaryingArguments(next) && (&next == &stage || stageNamed(next.op()).flow.handling == Handling::Changes)) {
      return false;
    }
    for (const std::string& id : next.inputs()) {
      open.push_back(findDocumentStage(document, id));
    }
  }
  return true;
}

const Listing& Subject::listingOf(const proto::Stage& stage) const {
  if (plan->standIns.contains(stage.id())) {
    unsupported("only Python can run {}", quoted(stage));
  }
  if (!listings_.contains(stage.id())) {
    const char* argument = functionArgumentOf(stage);
    listings_[stage.id()] =
        withWrittenConstants(*elementFunction(datasetOf(stage)).listing, sourceNameOf(stage, argument),
                             findArgument(stage, argument)->source());
  }
  return listings_.at(stage.id());
}

bool Subject::isRandom(const proto::Stage& stage) const {
  return !elementFunction(datasetOf(stage)).statefulOps.empty();
}

bool Subject::usesGlobalSeed(const proto::Stage& map) const {
  return isRandom(map) && (plan->globalSeed || !map.global_seed().empty());
}

bool Subject::hasSeededDraws(const proto::Stage& map) const {
  return usesGlobalSeed(map) || ownSeedsOf(datasetOf(map)) > 0;
}

Fidelity Subject::fidelityOfReordering(const proto::Stage& map) const {
  // Draws without a seed differ from run to run anyway.
  if (!hasSeededDraws(map)) {
    return Fidelity::Exact;
  }
  std::int64_t ownSeeds = 0;
  std::int64_t drawingStages = 0;
  for (const DatasetPtr& stage : graph_->stages) {
    ownSeeds += ownSeedsOf(*stage);
    drawingStages += callsRandomFunction(*stage) ? 1 : 0;
  }
  if (ownSeeds > 1 || (usesGlobalSeed(map) && drawingStages > 1)) {
    unsupported("draws that share a seed would fall out of step");
  }
  return Fidelity::Values;
}

const Diagnostics& Subject::mistakes() const {
  if (!mistakes_) {
    mistakes_ = findMistakes(*plan, *environment, {.stop = stop});
  }
  return *mistakes_;
}

const std::vector<Phase>& Subject::phases() const {
  if (!phases_) {
    phases_ = std::make_shared<std::vector<Phase>>(phasesOf(*this));
  }
  return *phases_;
}

void Subject::shareProfileOf(const Subject& other) {
  for (std::size_t i = 0; i < phases().size() && phases().size() == other.phases().size(); ++i) {
    other.phases()[i].subject.profile();
    (*phases_)[i].subject.profile_ = other.phases()[i].subject.profile_;
  }
}

const Profile& Subject::profile() const {
  // Filling a large shuffle buffer can take longer than a short run.
  for (double seconds = shortestProfileSeconds; !profile_; seconds *= 4) {
    const auto whole = profileToEnd(plan, environment, {.seconds = seconds}, stop);
    if (whole->elements >= enoughElements || whole->runSeconds() < seconds || (whole->elements > 0 && seconds > 2)) {
      profile_ = std::make_shared<const Profile>(steadyPartOf(*whole));
    } else if (4 * seconds > longestProfileSeconds) {
      fail(ErrorCode::DeadlineExceeded,
           "the pipeline gives no element in {}, which is too slow to try changes on; start with a smaller shuffle "
           "buffer or batch",
           formatDuration(seconds));
    }
  }
  return *profile_;
}

} // namespace millrace
