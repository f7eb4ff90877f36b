#include "engine/tensorflow/verify.h"

#include "engine/core/text.h"
#include "engine/document/bypass.h"
#include "engine/document/captured_document.h"
#include "engine/document/document_edits.h"
#include "engine/export/csv_faults.h"
#include "engine/export/export.h"
#include "engine/pipeline/element_json.h"
#include "engine/pipeline/inner_order.h"
#include "engine/pipeline/script_index.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/tensorflow/comparable_elements.h"
#include "engine/tensorflow/element_difference.h"
#include "engine/tensorflow/local_export.h"
#include "engine/tensorflow/script_comparison.h"

namespace millrace {

namespace {

struct StageCheck {
  std::string difference;
  std::string chance;
  std::int64_t elements = 0;
  bool reachedEnd = false;
  /// Where chance plays a part, the parts whose values differed.
  std::set<std::string> randomParts;
  std::set<std::size_t> randomPlaces;
  /// By stage id, how many elements went into those that were compared.
  std::map<std::string, std::int64_t> consumed;
};

class Verifier {
public:
  Verifier(const Document& original, const Document& document, Environment& environment, const VerifyRequest& request)
      : document_(document), environment_(environment), request_(request), tensorFlow_(request.python, original) {}

  const std::string& version() const { return tensorFlow_.version(); }
  TensorFlowReader& tensorFlow() { return tensorFlow_; }

  StageCheck check(const proto::Stage& stage, std::int64_t limit) {
    Document part = document_;
    part.set_output(stage.id());
    const Plan plan = planDocument(part, environment_, request_.python.stop);
    StageCheck result{.chance = chanceIn(plan.requireOutput(), plan)};
    if (result.chance.empty() && drawsWhileBuilding(part).drawn.contains(Generator::TensorFlow)) {
      result.chance = "building the pipeline calls tf.random, whose draws differ from TensorFlow's";
    }
    request_.onProgress(fmt::format("Building “{}” in TensorFlow…", stage.name()));
    const TensorFlowReader::Opening opening =
        tensorFlow_.open(exportPython(part, plan, environment_.baseDirectory(), tensorFlow_.folder()));
    result.difference = !opening.error.empty() ? "TensorFlow cannot build it: " + opening.error
                                               : specDifference(specJson(*plan.output), opening.elementJson);
    Run run(plan, environment_, {.stop = request_.python.stop});
    if (Element first; !opening.error.empty()) {
      // A pipeline that fails here as well has a fault of its own, and no difference.
      run.next(first);
    }
    while (result.difference.empty() && !result.reachedEnd && result.elements < limit) {
      request_.onProgress(fmt::format("Comparing element {} of “{}”…", result.elements + 1, stage.name()));
      compareNext(run, result);
    }
    run.close();
    for (const Counters* node : run.context().counters().nodes()) {
      std::int64_t& most = result.consumed[node->identity->id];
      // The end of the data counts as one more.
      most = std::max<std::int64_t>(most, node->elements + 1);
    }
    return result;
  }

  /// Goes up from a stage that differs until one's inputs all agree, on all the elements that it read from them.
  void blame(const proto::Stage& stage, StageCheck found, Verification& result) {
    for (const std::string& id : stage.inputs()) {
      const proto::Stage& input = *findDocumentStage(document_, id);
      if (StageCheck earlier = check(input, std::max(found.consumed[id], found.elements));
          !earlier.difference.empty()) {
        blame(input, std::move(earlier), result);
        return;
      }
    }
    result.stageId = stage.id();
    result.stageName = stage.name();
    result.difference = found.difference;
  }

private:
  void compareNext(Run& run, StageCheck& result) {
    Element element;
    const bool hasOurs = run.next(element);
    const FlatOutcome theirs = tensorFlow_.next();
    if (!theirs.error.empty()) {
      result.difference = fmt::format("element {} fails only in TensorFlow: {}", result.elements, theirs.error);
      return;
    }
    if (!hasOurs || theirs.isEnd) {
      result.reachedEnd = true;
      // A random filter keeps another number of elements on each side.
      const bool mayDiffer = !result.chance.empty() && run.dataset().cardinality() == unknownCardinality;
      if (hasOurs == theirs.isEnd && !mayDiffer) {
        result.difference = fmt::format("it ends after {} elements {}", result.elements,
                                        hasOurs ? "in TensorFlow, but not here" : "here, but not in TensorFlow");
      }
      return;
    }
    std::vector<std::pair<std::string, Tensor>> ours;
    flattenInto(run.dataset().spec(), element, run, ours);
    for (std::size_t i = 0; i < std::max(ours.size(), theirs.tensors.size()) && result.difference.empty(); ++i) {
      const bool isInBoth = i < std::min(ours.size(), theirs.tensors.size());
      const std::string how =
          isInBoth ? tensorDifference(ours[i].second, theirs.tensors[i]) : "a nested dataset has another length";
      const std::string path = isInBoth ? ours[i].first : "";
      if (!how.empty() && !result.chance.empty()) {
        result.randomParts.insert(path.empty() ? "the element" : "part " + path);
        result.randomPlaces.insert(i);
      } else if (!how.empty()) {
        result.difference =
            fmt::format("in element {}{}, {}{}", result.elements, path.empty() ? "" : ", part " + path, how,
                        element.origin.file != nullptr ? " (" + element.origin.toString() + ")" : "");
      }
    }
    ++result.elements;
  }

  const Document& document_;
  Environment& environment_;
  const VerifyRequest& request_;
  TensorFlowReader tensorFlow_;
};

std::string describeAgreement(const std::string& stageName, const StageCheck& check) {
  if (check.elements == 0) {
    return fmt::format("The spec of “{}” agrees{}.", stageName,
                       check.reachedEnd && check.chance.empty() ? ", and it is empty on both sides" : "");
  }
  const std::string extent =
      check.elements == 1 ? fmt::format("the {} element", check.reachedEnd ? "only" : "first")
                          : fmt::format("{} {} elements", check.reachedEnd ? "all" : "the first", check.elements);
  if (check.randomParts.empty()) {
    return fmt::format("The spec and {} of “{}” agree.", extent, stageName);
  }
  return fmt::format("The spec of “{}” agrees, and TensorFlow gives {}, but the values of {} cannot be compared: {}.",
                     stageName, extent, joined({check.randomParts.begin(), check.randomParts.end()}), check.chance);
}

/// So that the built-in engine neither reads a stale cache file nor leaves one.
Document withCachesInMemory(Document document) {
  for (const proto::Stage& stage : document.stages()) {
    if (stage.op() == ops::cache) {
      setArgument(document, stage.id(), "filename", "");
    }
  }
  return document;
}

/// The last stages whose values can be compared, then the output if it is not one of them.
std::vector<const proto::Stage*> stagesToCompare(const Document& document, const Plan& plan) {
  const auto isRandom = [&](const std::string& id) { return !chanceIn(plan.findStage(id)->dataset, plan).empty(); };
  std::vector<const proto::Stage*> targets;
  for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
    for (const std::string& id : stage->inputs()) {
      const proto::Stage* input = findDocumentStage(document, id);
      if (isRandom(stage->id()) && !isRandom(id) && std::ranges::count(targets, input) == 0) {
        targets.push_back(input);
      }
    }
  }
  targets.push_back(findDocumentStage(document, document.output()));
  return targets;
}

} // namespace

std::string Verification::headline() const {
  if (script == ScriptOutcome::Differs) {
    return fmt::format("In TensorFlow {} the script differs from its export and from the built-in engine.",
                       tensorFlowVersion);
  }
  if (!agrees()) {
    return fmt::format("TensorFlow {} first differs at “{}”.", tensorFlowVersion, stageName);
  }
  return fmt::format("TensorFlow {} {}{}.", tensorFlowVersion,
                     comparedAllValues ? "gives the same elements"
                                       : "agrees as far as a random pipeline can be compared",
                     script == ScriptOutcome::None || script == ScriptOutcome::Agrees
                         ? ""
                         : " for the export, but the script was not compared");
}

Verification verifyExport(const Document& original, const std::filesystem::path& baseDirectory,
                          const VerifyRequest& request) {
  if (isCaptured(original)) {
    fail(ErrorCode::FailedPrecondition, "{}", whyCapturesCannotRun);
  }
  Environment environment(baseDirectory);
  Verification result;
  std::vector<std::string> notes;
  const Document local = withCachesInMemory(withoutBypassedStages(withLocalData(original, baseDirectory)));
  const Plan localPlan = planDocument(local, environment, request.python.stop);
  Document document = withFixedOrder(local, localPlan, notes);
  const Draws draws = drawsWhileBuilding(local);
  if (draws.isUnseeded(Generator::Python)) {
    document.set_definitions("import random as seeded_random\nseeded_random.seed(1)\n" + document.definitions());
    notes.emplace_back("For the comparison, Python's random module got a seed.");
  }
  const Plan plan = planDocument(document, environment, request.python.stop);
  plan.requireOutput();
  request.onProgress("Loading TensorFlow…");
  Verifier verifier(original, document, environment, request);
  result.tensorFlowVersion = verifier.version();
  if (const std::optional<Error> fault = findCsvFault(plan, baseDirectory, request.python.stop)) {
    result.stageId = fault->stageId;
    result.stageName = fault->stageName;
    result.difference = fault->message;
    return result;
  }
  KnownChance chance;
  for (const proto::Stage* target : stagesToCompare(document, plan)) {
    const StageCheck check = verifier.check(*target, request.limit);
    if (!check.difference.empty()) {
      verifier.blame(*target, check, result);
      break;
    }
    result.comparedAllValues = check.randomParts.empty();
    result.findings.push_back(describeAgreement(target->name(), check));
    const bool isOrderUnknown = std::ranges::any_of(
        stagesOf(plan.output), [&](const DatasetPtr& stage) { return makesUnorderedDatasets(*stage, *plan.sites); });
    chance = {check.randomPlaces, draws.anyUnseeded() || isOrderUnknown,
              (!check.chance.empty() || draws.anyUnseeded()) && plan.output->cardinality() == unknownCardinality};
  }
  if (request.script && !original.path_mappings().empty()) {
    result.script = Verification::ScriptOutcome::NotCompared;
    result.findings.emplace_back("The script was not compared, because it would read the data that is elsewhere.");
  } else if (request.script && result.agrees()) {
    compareScript(*request.script, exportPython(local, localPlan, baseDirectory, verifier.tensorFlow().folder()), plan,
                  baseDirectory, chance, verifier.tensorFlow(), request, result);
  }
  result.findings.insert(result.findings.end(), notes.begin(), notes.end());
  return result;
}

} // namespace millrace
