#include "engine/tensorflow/comparable_elements.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/pipeline/inner_order.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

std::string randomCallIn(const std::vector<StageArgument>& arguments) {
  for (const StageArgument& argument : arguments) {
    if (argument.function && !argument.function->statefulOps.empty()) {
      return std::string(argument.function->statefulOps.front());
    }
  }
  return "";
}

} // namespace

Document withFixedOrder(Document document, const Plan& plan, std::vector<std::string>& notes) {
  std::set<std::string> seeded;
  std::set<std::string> ordered;
  for (const DatasetPtr& part : stagesOf(plan.requireOutput())) {
    const proto::Stage* stage = findDocumentStage(document, part->identity().id);
    for (const StageParameter& parameter :
         stage != nullptr ? stageNamed(stage->op()).parameters : std::vector<StageParameter>()) {
      if (parameter.type == ParameterType::Seed && isUnseeded(*part)) {
        // Two shuffles with one seed would stay in step, and hide a mix-up between them.
        seeded.insert("“" + stage->name() + "”");
        setArgument(document, stage->id(), parameter.name, std::to_string(seeded.size()));
      } else if ((parameter.name == "deterministic" || parameter.name == "sloppy") &&
                 !part->flag("deterministic", true)) {
        setArgument(document, stage->id(), parameter.name, "");
        ordered.insert("“" + stage->name() + "”");
      }
    }
  }
  if (document.options().has_deterministic() && !document.options().deterministic()) {
    document.mutable_options()->clear_deterministic();
    ordered.insert("the options");
  }
  if (!seeded.empty()) {
    notes.push_back(fmt::format("For the comparison, {} got a seed.", joined({seeded.begin(), seeded.end()})));
  }
  if (!ordered.empty()) {
    notes.push_back(fmt::format("For the comparison, deterministic=False was dropped from {}.",
                                joined({ordered.begin(), ordered.end()})));
  }
  return document;
}

std::string chanceIn(const DatasetPtr& dataset, const Plan& plan) {
  const bool keepsOrder = !plan.options.has_deterministic() || plan.options.deterministic();
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    const std::string& name = stage->identity().name;
    if (const std::string call = randomCallIn(stage->arguments()); !call.empty()) {
      return fmt::format("“{}” calls {}, whose draws differ from TensorFlow's", name, call);
    }
    if (isUnseeded(*stage) || !stage->flag("deterministic", keepsOrder || !stage->has("num_parallel_calls")) ||
        makesUnorderedDatasets(*stage, *plan.sites)) {
      return fmt::format("the order of “{}” is left to chance", name);
    }
  }
  return "";
}

void flattenInto(const ElementSpec& spec, const Element& element, Run& run,
                 std::vector<std::pair<std::string, Tensor>>& parts) {
  const std::vector<std::string> paths = spec.leafPaths();
  for (std::size_t i = 0; i < spec.leaves.size(); ++i) {
    const Tensor& tensor = element.components[i];
    if (spec.leaves[i].element) {
      const IteratorPtr nested = run.openNested(tensor);
      Element member;
      for (int count = 0; count < longestNestedDataset && nested->next(member); ++count) {
        flattenInto(*spec.leaves[i].element, member, run, parts);
      }
      continue;
    }
    for (const Tensor& part : spec.leaves[i].isPlainTensor() ? std::vector{tensor} : tensor.as<Composite>().parts) {
      parts.emplace_back(paths[i], part);
    }
  }
}

} // namespace millrace
