#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <cmath>

namespace millrace {

namespace {

using ClassShares = std::map<std::string, double>;

/// Empty unless every row has a label, and there are few enough of them to be classes.
ClassShares classSharesOf(const Sample& sample) {
  constexpr std::size_t leastRowsInClass = 4;
  ClassShares shares;
  for (const SampledRow& row : sample.rows) {
    shares[row.label] += 1 / static_cast<double>(sample.rows.size());
  }
  return shares.contains("") || shares.size() * leastRowsInClass > sample.rows.size() ? ClassShares() : shares;
}

/// As for the real pictures of a GAN, or the normal cases of an anomaly detector.
bool mayMeanOneLabel(const Dataset& stage) {
  if (isOp(stage, ops::map) && stage.has("map_func")) {
    return std::ranges::any_of(stage.function("map_func").results,
                               [](const NodeInput& result) { return result.slot < 0; });
  }
  if (isOp(stage, ops::fromTensorSlices)) {
    return std::ranges::any_of(stage.tensors("values"), [](const Tensor& column) {
      return column.dtype() != DType::Variant && column.dim(0) > 1 &&
             column.rows(1, column.dim(0)) == column.rows(0, column.dim(0) - 1);
    });
  }
  return isOp(stage, ops::filter) || isOp(stage, ops::fromTensors);
}

void checkConstantLabel(Inspection& inspection, const InspectedOutput& train, const std::string& label) {
  constexpr std::size_t leastRows = 8;
  constexpr std::size_t leastSampled = 200;
  const bool isMixed =
      train.hasOwnOrder && anyStageOf(train.dataset, [](const Dataset& stage) {
        return isOp(stage, ops::shuffle) && stage.cardinality() >= static_cast<std::int64_t>(leastRows) &&
               (stage.integer("buffer_size") < 0 || stage.integer("buffer_size") >= stage.cardinality());
      });
  if (train.given.rows.size() < (train.given.isWhole ? leastRows : leastSampled) || !(train.given.isWhole || isMixed)) {
    return;
  }
  DatasetPtr maker = train.selection;
  for (const DatasetPtr& stage : stagesOf(train.dataset)) {
    const bool addsTarget = isOp(*stage, ops::map) && std::ranges::count(targetsOf(stage->spec()), true) > 0 &&
                            std::ranges::count(targetsOf(stage->input().spec()), true) == 0;
    maker = addsTarget ? stage : maker;
  }
  Finding& finding =
      inspection.found("constant_label", *maker,
                       "every example has the same label, so the model learns nothing; look at how the label is made",
                       fmt::format("all {} rows of {} have the label {}",
                                   formatQuantity(static_cast<double>(train.given.rows.size())), train.name, label));
  finding.examples = examplesAmong(train.given, [](const SampledRow&) { return true; });
  finding.isRemark = anyStageOf(train.dataset, mayMeanOneLabel);
}

void checkClassesInBatches(Inspection& inspection, const InspectedOutput& train, const ClassShares& shares) {
  constexpr std::int64_t leastBatch = 4;
  std::size_t batches = 0;
  std::size_t unmixed = 0;
  // How often two rows have one class: in a batch, and in the whole.
  double inBatches = 0;
  double byChance = 0;
  for (const auto& [label, share] : shares) {
    byChance += share * share;
  }
  auto row = train.given.rows.begin();
  for (const std::int64_t size : train.given.sizes) {
    std::map<std::string_view, std::int64_t> counts;
    std::int64_t alike = 0;
    for (const auto end = row + size; row != end; ++row) {
      alike += counts[row->label]++;
    }
    if (size >= leastBatch) {
      ++batches;
      unmixed += counts.size() == 1 ? 1 : 0;
      inBatches += 2 * static_cast<double>(alike) / static_cast<double>(size * (size - 1));
    }
  }
  inBatches /= static_cast<double>(std::max<std::size_t>(batches, 1));
  const bool isMeant =
      anyStageOf(train.dataset, [](const Dataset& stage) { return flowOf(stage).count == Count::Groups; });
  // Few rows can look sorted by chance.
  const double doubt = 4 * std::sqrt(byChance * (1 - byChance) / static_cast<double>(train.given.rows.size()));
  if (batches < 3 || inBatches - byChance < std::max(0.4 * (1 - byChance), doubt) || isMeant) {
    return;
  }
  DatasetPtr blamed = train.dataset;
  for (const DatasetPtr& stage : stagesOf(train.dataset)) {
    blamed =
        flowOf(*stage).order == Order::Shuffles || (isBatching(*stage) && blamed == train.dataset) ? stage : blamed;
  }
  inspection.found("one_class_batches", *blamed,
                   "the data is stored by class and is not mixed, so each step pulls the model towards one class; "
                   "shuffle all rows, or their names before they are loaded",
                   fmt::format("{} batches of {} hold one of its {} classes alone, and two rows of a batch share their "
                               "class {:.0f}% of the time, against {:.0f}% if mixed",
                               shareText(unmixed, batches), train.name, shares.size(), 100 * inBatches,
                               100 * byChance));
}

void checkClassesInSplit(Inspection& inspection, const InspectedOutput& train, const ClassShares& trained,
                         const InspectedOutput& held) {
  const std::vector<SampledRow>& rows = held.given.rows;
  if (rows.empty() || std::ranges::count(rows, "", &SampledRow::label) > 0) {
    return;
  }
  const auto isUnseen = [&](const SampledRow& row) { return !trained.contains(row.label); };
  const auto unseen = static_cast<std::size_t>(std::ranges::count_if(rows, isUnseen));
  ClassShares absent = trained;
  for (const SampledRow& row : rows) {
    absent.erase(row.label);
  }
  double missing = 0;
  for (const auto& [label, share] : absent) {
    missing += share;
  }
  const bool lacksClasses = missing >= 0.3 && std::pow(1 - std::min(missing, 1.0), rows.size()) < 1e-4;
  std::set<std::string> labels;
  std::ranges::transform(rows, std::inserter(labels, labels.end()), &SampledRow::label);
  if ((5 * unseen < rows.size() && !lacksClasses) || labels.size() * 4 > rows.size()) {
    return;
  }
  Finding& finding = inspection.found(
      "split_by_class", *held.selection,
      fmt::format(
          "{} and {} hold different classes, so the score says little; shuffle once, with a seed, before the split",
          train.name, held.name),
      unseen > 0
          ? fmt::format("{} {} rows have a class that is never trained on", shareText(unseen, rows.size()), held.name)
          : fmt::format("{} lacks {} classes, which make up {:.0f}% of {}", held.name,
                        shareText(absent.size(), trained.size()), 100 * missing, train.name));
  finding.examples = examplesAmong(held.given, isUnseen);
  // Faces or speakers are held out by class on purpose, and such data has many classes.
  constexpr std::size_t manyClasses = 50;
  finding.isRemark = trained.size() > manyClasses;
}

} // namespace

void checkLabels(Inspection& inspection) {
  const InspectedOutput* train = inspection.training();
  const ClassShares shares = train != nullptr ? classSharesOf(train->given) : ClassShares();
  if (shares.empty()) {
    return;
  }
  if (shares.size() == 1) {
    checkConstantLabel(inspection, *train, shares.begin()->first);
  } else if (train->hasOwnOrder) {
    checkClassesInBatches(inspection, *train, shares);
  }
  for (const InspectedOutput& held : inspection.outputs) {
    if (held.isHeldOut && held.given.isWhole && train->given.isWhole && inspection.plan.pathMappings.empty()) {
      checkClassesInSplit(inspection, *train, shares, held);
    }
  }
}

} // namespace millrace
