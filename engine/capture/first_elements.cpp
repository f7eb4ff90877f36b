#include "engine/capture/first_elements.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/formats/array_formats.h"
#include "engine/io/input_stream.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "engine/tensorflow/comparable_elements.h"
#include "engine/tensorflow/element_difference.h"

namespace millrace {

namespace {

struct SampleOutcome {
  std::int64_t elements = 0;
  /// Why the values need not be equal; empty if they must.
  std::string chance;
  std::set<std::string> randomParts;
  std::size_t parts = 0;
  std::string difference;
  /// Why the comparison could not be made.
  std::string obstacle;
};

void compareElement(Run& run, const std::vector<std::filesystem::path>& files, SampleOutcome& outcome) {
  Element element;
  if (!run.next(element)) {
    const bool mayDiffer = !outcome.chance.empty() && run.dataset().cardinality() == unknownCardinality;
    outcome.difference =
        mayDiffer ? "" : fmt::format("it ends after {} elements here, but not in TensorFlow", outcome.elements);
    return;
  }
  std::vector<std::pair<std::string, Tensor>> ours;
  flattenInto(run.dataset().spec(), element, run, ours);
  outcome.parts = ours.size();
  for (std::size_t i = 0; i < ours.size() && outcome.difference.empty(); ++i) {
    const auto& [path, tensor] = ours[i];
    const std::string how =
        ours.size() != files.size()
            ? "a nested dataset has another length"
            : tensorDifference(tensor, decodeTensorProto(readWholeFile(Environment(), files[i].string()).text()));
    if (!how.empty() && !outcome.chance.empty()) {
      outcome.randomParts.insert(path.empty() ? "the element" : "part " + path);
    } else if (!how.empty()) {
      outcome.difference =
          fmt::format("in element {}{}, {}", outcome.elements, path.empty() ? "" : ", part " + path, how);
    }
  }
  ++outcome.elements;
}

SampleOutcome compareStage(const Plan& plan, Environment& environment, const ElementSamples& samples,
                           const std::stop_token& stop) {
  SampleOutcome outcome{.chance = samples.caveat.empty() ? chanceIn(plan.findStage(samples.stageId)->dataset, plan)
                                                         : samples.caveat};
  try {
    Run run(plan, environment, {.stageId = samples.stageId, .stop = stop});
    for (std::size_t i = 0; i < samples.elements.size() && outcome.difference.empty(); ++i) {
      compareElement(run, samples.elements[i], outcome);
    }
    if (Element extra; samples.isWhole && outcome.chance.empty() && outcome.difference.empty() && run.next(extra)) {
      outcome.difference = fmt::format("it ends after {} elements in TensorFlow, but not here", outcome.elements);
    }
  } catch (const Error& error) {
    checkStop(stop);
    outcome.obstacle = error.describe();
  }
  return outcome;
}

std::string describeOutcome(const SampleOutcome& outcome) {
  if (!outcome.obstacle.empty()) {
    return "fails on the built-in engine, but not in TensorFlow: " + outcome.obstacle;
  }
  const std::string extent = outcome.elements == 0   ? "no elements"
                             : outcome.elements == 1 ? "the same first element"
                                                     : fmt::format("the same first {} elements", outcome.elements);
  if (outcome.parts > 0 && outcome.randomParts.size() == outcome.parts) {
    return "runs on the built-in engine, but its values cannot be compared: " + outcome.chance;
  }
  return fmt::format("gives {} here and in your program{}", extent,
                     outcome.randomParts.empty()
                         ? ""
                         : fmt::format(", but for {}, which cannot be compared: {}",
                                       joined({outcome.randomParts.begin(), outcome.randomParts.end()}),
                                       outcome.chance));
}

} // namespace

FirstElements compareFirstElements(Document document, const std::filesystem::path& baseDirectory,
                                   const std::map<std::string, std::int64_t>& seeds,
                                   const std::vector<ElementSamples>& samples, const std::stop_token& stop) {
  for (const proto::Stage& stage : document.stages()) {
    for (const StageParameter& parameter : stageNamed(stage.op()).parameters) {
      if (parameter.type == ParameterType::Seed && seeds.contains(stage.id())) {
        setArgument(document, stage.id(), parameter.name, std::to_string(seeds.at(stage.id())));
      } else if (stage.op() == ops::cache) {
        setArgument(document, stage.id(), "filename", "");
      }
    }
  }
  Environment quiet(baseDirectory);
  const Plan plan = planDocument(document, quiet, stop);
  FirstElements result;
  for (const auto& [id, reason] : planWithStandIns(document, quiet, stop, true).standIns) {
    const PlannedStage& stage = *plan.findStage(id);
    result.findings.push_back(
        fmt::format("“{}” ({}) does not run on the built-in engine: {}.", stage.name, stage.source, reason.message));
  }
  std::map<std::string, std::string> compared;
  for (const ElementSamples& each : samples) {
    const PlannedStage* stage = plan.findStage(each.stageId);
    if (stage == nullptr || !stage->dataset) {
      continue;
    }
    if (!each.error.empty() && each.elements.empty()) {
      compared[each.stageId] = "fails in your program's TensorFlow: " + each.error;
      continue;
    }
    const SampleOutcome outcome = compareStage(plan, quiet, each, stop);
    if (!outcome.difference.empty()) {
      result.difference =
          fmt::format("“{}” ({}) differs from your program: {}", stage->name, stage->source, outcome.difference);
      return result;
    }
    compared[each.stageId] = describeOutcome(outcome);
  }
  for (const proto::Output& output : outputsOf(document)) {
    const PlannedStage& last = *plan.findStage(output.stage());
    std::string text = compared.contains(last.id) ? compared.at(last.id)
                       : last.dataset             ? "runs on the built-in engine, but was not compared to its end"
                       : last.problem->stageId.empty() || result.findings.empty()
                           ? "cannot run here: " + last.problem->describe()
                           : "cannot run here from “" + last.problem->stageName + "” on";
    // What comes before chance, or before the stage that cannot run, has been compared too.
    const std::vector<const proto::Stage*> stages = stagesInOrder(document, last.id);
    const auto earlier = std::find_if(stages.rbegin(), stages.rend(), [&](const proto::Stage* stage) {
      return compared.contains(stage->id()) && compared.at(stage->id()).ends_with("program");
    });
    if (earlier != stages.rend() && (*earlier)->id() != last.id) {
      text += fmt::format(". Before it, “{}” {}", (*earlier)->name(), compared.at((*earlier)->id()));
    }
    result.findings.push_back(fmt::format("{} {}.", output.name(), text));
  }
  return result;
}

} // namespace millrace
