#include "engine/exchange/verify.h"

#include "engine/core/text.h"
#include "engine/exchange/element_difference.h"
#include "engine/exchange/export.h"
#include "engine/exchange/json.h"
#include "engine/exchange/tensorflow_reader.h"
#include "engine/pipeline/bypass.h"
#include "engine/pipeline/document_edits.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

bool isUnseeded(const Dataset& stage) { return stage.has("seed") && stage.tensor("seed").integers() == std::vector<std::int64_t>{0, 0}; }

/// Takes chance out of the order, so that the elements can be compared one by one.
Document withFixedOrder(Document document, const Plan& plan, std::vector<std::string>& findings) {
  std::set<std::string> seeded;
  std::set<std::string> ordered;
  for (const DatasetPtr& part : stagesOf(plan.requireOutput())) {
    const proto::Stage* stage = findDocumentStage(document, part->identity().id);
    for (const StageParameter& parameter : stage != nullptr ? stageNamed(stage->op()).parameters : std::vector<StageParameter>()) {
      if (parameter.name.ends_with("seed") && isUnseeded(*part)) {
        setArgument(document, stage->id(), parameter.name, "1");
        seeded.insert("“" + stage->name() + "”");
      } else if ((parameter.name == "deterministic" || parameter.name == "sloppy") && !part->flag("deterministic", true)) {
        setArgument(document, stage->id(), parameter.name, "");
        ordered.insert("“" + stage->name() + "”");
      }
    }
  }
  if (document.options().has_deterministic() && !document.options().deterministic()) {
    document.mutable_options()->clear_deterministic();
    ordered.insert("the options");
  }
  if (!seeded.empty()) { findings.push_back(fmt::format("For the comparison, {} got a seed.", joined({seeded.begin(), seeded.end()}))); }
  if (!ordered.empty()) { findings.push_back(fmt::format("For the comparison, deterministic=False was dropped from {}.", joined({ordered.begin(), ordered.end()}))); }
  return document;
}

/// Why the values cannot be expected to agree; empty if they can.
std::string chanceIn(const DatasetPtr& dataset) {
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    for (const StageArgument& argument : stage->arguments()) {
      if (argument.function && !argument.function->statefulOps.empty()) { return fmt::format("“{}” calls {}, whose draws differ from TensorFlow's", stage->identity().name, argument.function->statefulOps.front()); }
    }
    if (isUnseeded(*stage) || !stage->flag("deterministic", true)) { return fmt::format("the order of “{}” is left to chance", stage->identity().name); }
  }
  return "";
}

void flattenInto(const ElementSpec& spec, const Element& element, Run& run, std::vector<std::pair<std::string, Tensor>>& parts) {
  const std::vector<std::string> paths = spec.leafPaths();
  for (std::size_t i = 0; i < spec.leaves.size(); ++i) {
    const Tensor& tensor = element.components[i];
    if (spec.leaves[i].element) {
      const IteratorPtr nested = run.openNested(tensor);
      Element member;
      for (int count = 0; count < longestNestedDataset && nested->next(member); ++count) { flattenInto(*spec.leaves[i].element, member, run, parts); }
      continue;
    }
    for (const Tensor& part : spec.leaves[i].isPlainTensor() ? std::vector{tensor} : tensor.as<Composite>().parts) { parts.emplace_back(paths[i], part); }
  }
}

struct StageCheck {
  std::string difference;
  std::string chance;
  std::int64_t elements = 0;
  bool reachedEnd = false;
  /// Where chance plays a part, the parts whose values differed.
  std::set<std::string> randomParts;
};

class Verifier {
public:
  Verifier(const Document& document, Environment& environment, const VerifyRequest& request) : document_(document), environment_(environment), request_(request), tensorFlow_(request.python) {}

  const std::string& version() const { return tensorFlow_.version(); }

  StageCheck check(const std::string& stageId) {
    Document part = document_;
    part.set_output(stageId);
    const Plan plan = planDocument(part, environment_, request_.python.stop);
    StageCheck result{.chance = chanceIn(plan.requireOutput())};
    const TensorFlowReader::Opening opening = tensorFlow_.open(exportPython(part, plan, environment_.baseDirectory(), tensorFlow_.folder()));
    result.difference = !opening.error.empty() ? "TensorFlow cannot build it: " + opening.error : specDifference(specJson(*plan.output), opening.elementJson);
    Run run(plan, environment_, {.stop = request_.python.stop});
    while (result.difference.empty() && !result.reachedEnd && result.elements < request_.limit) { compareNext(run, result); }
    return result;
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
      if (hasOurs == theirs.isEnd && !mayDiffer) { result.difference = fmt::format("it ends after {} elements {}", result.elements, hasOurs ? "in TensorFlow, but not here" : "here, but not in TensorFlow"); }
      return;
    }
    std::vector<std::pair<std::string, Tensor>> ours;
    flattenInto(run.dataset().spec(), element, run, ours);
    for (std::size_t i = 0; i < std::max(ours.size(), theirs.tensors.size()) && result.difference.empty(); ++i) {
      const bool isInBoth = i < std::min(ours.size(), theirs.tensors.size());
      const std::string how = isInBoth ? tensorDifference(ours[i].second, theirs.tensors[i]) : "a nested dataset has another length";
      const std::string path = isInBoth ? ours[i].first : "";
      if (!how.empty() && !result.chance.empty()) {
        result.randomParts.insert(path.empty() ? "the element" : "part " + path);
      } else if (!how.empty()) {
        result.difference = fmt::format("in element {}{}, {}{}", result.elements, path.empty() ? "" : ", part " + path, how, element.origin.file != nullptr ? " (" + element.origin.toString() + ")" : "");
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
  const std::string extent = fmt::format("{} {} elements of “{}”", check.reachedEnd ? "all" : "the first", formatQuantity(static_cast<double>(check.elements)), stageName);
  if (check.randomParts.empty()) { return fmt::format("The spec and {} agree.", extent); }
  return fmt::format("The spec agrees, but in {} the values of {} cannot be compared: {}.", extent, joined({check.randomParts.begin(), check.randomParts.end()}), check.chance);
}

} // namespace

std::string Verification::headline() const {
  if (!agrees()) { return fmt::format("TensorFlow {} first differs at “{}”.", tensorFlowVersion, stageName); }
  return fmt::format("TensorFlow {} {}.", tensorFlowVersion, comparedAllValues ? "gives the same elements" : "agrees as far as a random pipeline can be compared");
}

Verification verifyExport(const Document& original, Environment& environment, const VerifyRequest& request) {
  Verification result;
  const Document active = withoutBypassedStages(original);
  const Document document = withFixedOrder(active, planDocument(active, environment, request.python.stop), result.findings);
  const Plan plan = planDocument(document, environment, request.python.stop);
  Verifier verifier(document, environment, request);
  result.tensorFlowVersion = verifier.version();

  const std::vector<const proto::Stage*> stages = stagesInOrder(document, document.output());
  const auto isFreeOfChance = [&](const proto::Stage* stage) { return chanceIn(plan.findStage(stage->id())->dataset).empty(); };
  std::vector<const proto::Stage*> targets = {stages.back()};
  if (const auto exact = std::find_if(stages.rbegin(), stages.rend(), isFreeOfChance); exact != stages.rbegin() && exact != stages.rend()) { targets.insert(targets.begin(), *exact); }
  for (const proto::Stage* target : targets) {
    const StageCheck check = verifier.check(target->id());
    if (check.difference.empty()) {
      result.findings.push_back(describeAgreement(target->name(), check));
      continue;
    }
    for (const proto::Stage* stage : stagesInOrder(document, target->id())) {
      result.difference = stage == target ? check.difference : verifier.check(stage->id()).difference;
      if (!result.agrees()) {
        result.stageId = stage->id();
        result.stageName = stage->name();
        return result;
      }
    }
  }
  return result;
}

} // namespace millrace
