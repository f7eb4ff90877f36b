#include "engine/checks/mistake_search.h"

#include "engine/core/text.h"
#include "engine/runtime/thread_set.h"
#include "engine/script/outside_code.h"
#include "engine/stages/transforms/element_wise.h"
#include <cmath>
#include <re2/re2.h>

namespace millrace {

MistakeSearch::MistakeSearch(const Plan& checked, const Environment& environment, const MistakeRequest& asked)
    : StageGraph(checked), plan(checked), request(asked), sizes(checked, environment, asked.stop) {}

void MistakeSearch::reportReordering(std::string kind, const Dataset& stage, std::string text, Remedy fix,
                                     const Dataset* dependent) {
  if (dependent != nullptr) {
    text += fmt::format(R"( (by hand, since "{}" depends on the order))", dependent->identity().name);
    fix = {};
  }
  report(std::move(kind), stage, std::move(text), std::move(fix));
}

void MistakeSearch::report(std::string kind, const Dataset& stage, std::string text, Remedy fix) {
  const StageIdentity& identity = stage.identity();
  if (std::ranges::none_of(
          mistakes, [&](const Diagnostic& other) { return other.kind == kind && other.stageId == identity.id; })) {
    mistakes.push_back(about(stage, {.kind = std::move(kind), .text = std::move(text), .remedy = std::move(fix)}));
  }
}

bool MistakeSearch::isHeldOut(const Dataset& stage) const {
  bool isRead = false;
  for (const auto& [name, id] : plan.outputs) {
    const PlannedStage* output = plan.findStage(id);
    const auto isOutput = [&](const Dataset& later) { return output != nullptr && &later == output->dataset.get(); };
    if (isOutput(stage) || findReader(stage, isOutput) != nullptr) {
      // A script's variables also hold the steps on the way.
      if (!isHeldOutName(name) && (output->dataset == plan.output || !hasReaders(*output->dataset))) {
        return false;
      }
      isRead = isRead || isHeldOutName(name);
    }
  }
  return isRead;
}

double MistakeSearch::memoryBytes() const {
  return static_cast<double>(request.memoryBytes.value_or(availableMemory()));
}

std::vector<bool> targetsOf(const ElementSpec& spec) {
  const Structure& structure = spec.structure;
  const bool isPair = structure.kind == Structure::Kind::Tuple && structure.keys.empty() &&
                      (structure.children.size() == 2 || structure.children.size() == 3);
  std::vector<bool> targets;
  for (std::size_t child = 0; child < structure.children.size(); ++child) {
    const bool isTarget =
        isPair
            ? child == 1
            : !structure.keys.empty() &&
                  isAmong(asciiLower(structure.keys[child]),
                          "label labels target targets y class mask masks segmentation segmentation_mask annotation");
    targets.insert(targets.end(), structure.children[child].leafCount(), isTarget);
  }
  targets.resize(spec.leaves.size());
  return targets;
}

bool isHeldOutName(std::string_view name) {
  static const RE2 wordStart("([a-z])([A-Z])");
  static const RE2 heldOut("(^|[^a-z])((val|dev|test|eval)(ds|set|data|dataset)?|valid[a-z]*|testing|evaluation|"
                           "held(out)?|holdout|hold_out)($|[^a-z])");
  std::string words(name);
  RE2::GlobalReplace(&words, wordStart, R"(\1_\2)");
  words = asciiLower(words);
  return RE2::PartialMatch(words, heldOut) && words.find("train") == std::string::npos;
}

bool augmentsAtRandom(const Dataset& stage) {
  if (!callsRandomFunction(stage)) {
    return false;
  }
  const Function& function = elementFunction(stage);
  const auto isParameter = [&](const NodeInput& input) {
    return input.slot >= 0 && input.slot < function.parameterCount;
  };
  return !function.statefulOps.empty() &&
         (flowOf(stage).count == Count::Drops || std::ranges::any_of(function.results, isParameter) ||
          std::ranges::any_of(function.nodes,
                              [&](const Node& node) { return std::ranges::any_of(node.inputs, isParameter); }));
}

std::vector<DatasetPtr> chainBefore(const Dataset& stage, const MistakeSearch::Test& passes) {
  std::vector<DatasetPtr> chain = {stage.inputs().front()};
  while (chain.back()->inputs().size() == 1 && passes(*chain.back())) {
    chain.push_back(chain.back()->inputs().front());
  }
  return chain;
}

std::string describeCount(const Dataset& stage, double count) {
  const double unit = std::pow(10, std::floor(std::log10(std::max(count, 10.0))) - 1);
  return stage.cardinality() >= 0 ? formatQuantity(count) : "about " + formatQuantity(std::round(count / unit) * unit);
}

bool reshuffles(const Dataset& stage) {
  const std::int64_t count = stage.cardinality();
  return flowOf(stage).order == Order::Shuffles && stage.flag("reshuffle_each_iteration", true) &&
         stage.integerOr("buffer_size", 0) != 1 && count != 0 && count != 1;
}

} // namespace millrace
