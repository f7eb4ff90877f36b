#include "engine/checks/mistake_search.h"

#include "engine/core/text.h"
#include <cmath>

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
