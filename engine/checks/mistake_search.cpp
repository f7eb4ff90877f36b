#include "engine/checks/mistake_search.h"

#include "engine/core/text.h"
#include <cmath>

namespace millrace {

MistakeSearch::MistakeSearch(const Plan& checked, const Environment& environment, const MistakeRequest& asked)
    : plan(checked), request(asked), sizes(checked, environment, asked.stop) {
  for (const PlannedStage& stage : plan.stages) {
    if (stage.dataset) {
      addWithInputs(stage.dataset);
    }
  }
}

void MistakeSearch::addWithInputs(const DatasetPtr& stage) {
  if (!readers_.try_emplace(stage.get()).second) {
    return;
  }
  for (const DatasetPtr& input : stage->inputs()) {
    addWithInputs(input);
    readers_[input.get()].push_back(stage.get());
  }
  stages.push_back(stage);
}

bool MistakeSearch::leadsTo(const DatasetPtr& stage, const Test& test) const {
  std::set<const Dataset*> seen;
  for (std::vector<const Dataset*> pending = readers_.at(stage.get()); !pending.empty();) {
    const Dataset* reader = pending.back();
    pending.pop_back();
    if (!seen.insert(reader).second) {
      continue;
    }
    if (test(*reader)) {
      return true;
    }
    pending.insert(pending.end(), readers_.at(reader).begin(), readers_.at(reader).end());
  }
  return false;
}

bool MistakeSearch::feedsOutput(const DatasetPtr& stage) const {
  return stage == plan.output || leadsTo(stage, [&](const Dataset& reader) { return &reader == plan.output.get(); });
}

bool MistakeSearch::isPeek(const Dataset& stage) const {
  constexpr std::int64_t mostPeeked = 10;
  return flowOf(stage).count == Count::Cuts && statedSizeOf(stage).value_or(mostPeeked + 1) <= mostPeeked &&
         &stage != plan.output.get() && readers_.at(&stage).empty();
}

bool MistakeSearch::isUnbranched(std::span<const DatasetPtr> chain) const {
  const auto isBranch = [&](const Dataset* reader) { return !isPeek(*reader); };
  return std::ranges::all_of(chain, [&](const DatasetPtr& stage) {
    return std::ranges::count_if(readers_.at(stage.get()), isBranch) + (stage == plan.output ? 1 : 0) == 1;
  });
}

void MistakeSearch::report(std::string kind, const Dataset& stage, std::string text, Remedy fix) {
  const StageIdentity& identity = stage.identity();
  if (std::ranges::none_of(
          mistakes, [&](const Diagnostic& other) { return other.kind == kind && other.stageId == identity.id; })) {
    mistakes.push_back(about(stage, {.kind = std::move(kind), .text = std::move(text), .remedy = std::move(fix)}));
  }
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
