#include "engine/audit/draw_flow.h"
#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"

namespace millrace {

namespace {

constexpr const char* movedApartText =
    "a picture and its mask are moved by different draws, so they no longer fit; join them for the move, or give both "
    "stateless calls one seed";

bool isSpatial(const LeafSpec& leaf, bool isBatch) {
  return leaf.isPlainTensor() && (leaf.shape.rank() < 0 || leaf.shape.rank() >= (isBatch ? 3 : 2));
}

bool mayCoverEachOther(const Shape& picture, const Shape& mask, int firstSide) {
  for (int side = firstSide; picture.rank() >= 0 && mask.rank() >= 0 && side < firstSide + 2; ++side) {
    // A list of boxes has four columns.
    if (mask[side] != unknownDim && mask[side] != picture[side]) {
      return false;
    }
  }
  return true;
}

void checkMovesInMap(Inspection& inspection, const Dataset& map) {
  const std::vector<TermPtr> results = resultTermsOf(map);
  const std::vector<bool> targets = targetsOf(map.spec());
  const std::vector<LeafSpec>& leaves = map.spec().leaves;
  const bool isBatch = givesBatches(map);
  for (std::size_t mask = 0; mask < results.size(); ++mask) {
    for (std::size_t picture = 0; picture < results.size() && targets[mask]; ++picture) {
      if (targets[picture] || !isSpatial(leaves[picture], isBatch) || !isSpatial(leaves[mask], isBatch) ||
          !mayCoverEachOther(leaves[picture].shape, leaves[mask].shape, isBatch ? 1 : 0)) {
        continue;
      }
      const std::set<std::string> ofPicture = movingDrawsOf(results[picture]);
      const std::set<std::string> ofMask = movingDrawsOf(results[mask]);
      // Two views of one picture differ on purpose.
      if (ofPicture != ofMask && picturesBehind(results[picture]) != picturesBehind(results[mask])) {
        inspection.found("augmented_apart", map, movedApartText,
                         ofMask.empty() || ofPicture.empty() ? "only one of the two is flipped, turned or cropped"
                                                             : "each of the two has a draw of its own");
      }
    }
  }
}

/// Two listings name the same things, but not row by row.
void checkNamesInRows(Inspection& inspection, const Dataset& blamed, const std::vector<Tensor>& columns) {
  std::vector<std::vector<std::string>> stems;
  for (const Tensor& column : columns) {
    if (column.dtype() == DType::String && column.rank() == 1 && column.size() > 1 &&
        column.texts()[0].find('/') != std::string_view::npos) {
      std::ranges::transform(column.texts(), std::back_inserter(stems.emplace_back()),
                             [](std::string_view path) { return std::filesystem::path(path).stem().string(); });
    }
  }
  if (stems.size() != 2 || stems[0] == stems[1] ||
      std::multiset(stems[0].begin(), stems[0].end()) != std::multiset(stems[1].begin(), stems[1].end()) ||
      std::filesystem::path(columns[0].dtype() == DType::String ? columns[0].texts()[0] : "").parent_path() ==
          std::filesystem::path(columns.back().dtype() == DType::String ? columns.back().texts()[0] : "")
              .parent_path()) {
    return;
  }
  std::vector<std::string> examples;
  for (std::size_t row = 0; row < stems[0].size(); ++row) {
    if (stems[0][row] != stems[1][row]) {
      examples.push_back(stems[0][row] + " with " + stems[1][row]);
    }
  }
  Finding& finding =
      inspection.found("unsorted_listings", blamed,
                       "two lists of files are in different orders, so files meet the wrong partner; sort both",
                       shareText(examples.size(), stems[0].size()) + " rows pair files of different names");
  examples.resize(std::min<std::size_t>(examples.size(), 3));
  finding.examples = examples;
}

/// Equal for two inputs of a zip only if their shuffles keep in step. `reader` tells the inputs apart.
std::vector<std::string> orderOf(const DatasetPtr& input, const DatasetPtr& other, int reader) {
  std::vector<std::string> shuffles;
  for (const DatasetPtr& stage : stagesOf(input)) {
    if (flowOf(*stage).order != Order::Shuffles || stage->cardinality() == 1) {
      continue;
    }
    const bool isShared = std::ranges::count(stagesOf(other), stage) > 0;
    // A cache that both read holds the order of whichever came first.
    const bool isOwn = isShared ? reshuffles(*stage) : drawsWithoutSeed(*stage);
    const std::int64_t buffer = stage->integer("buffer_size");
    const std::int64_t count = stage->cardinality();
    const std::vector<std::int64_t> seed = stage->tensor("seed").integers();
    shuffles.push_back(isOwn ? fmt::format("own {}", reader)
                             : fmt::format("{} {} {} {}", seed.front(), seed.back(), reshuffles(*stage),
                                           count >= 0 && (buffer < 0 || buffer > count) ? count : buffer));
  }
  return shuffles;
}

std::vector<int> linesOfMaps(const DatasetPtr& input) {
  std::vector<int> places;
  for (const DatasetPtr& stage : stagesOf(input)) {
    for (const TermPtr& result : resultTermsOf(*stage)) {
      places.push_back(result->is(Term::Kind::Parameter) || result->is(Term::Kind::Item)
                           ? static_cast<int>(std::hash<std::string>()(result->name) % 1000)
                           : static_cast<int>(ancestryOf(result).size()));
    }
  }
  return places;
}

/// Whole examples, as for mixup, or two unpaired domains.
bool areIndependent(const DatasetPtr& first, const DatasetPtr& second) {
  const auto hasParts = [](const DatasetPtr& input) { return input->spec().leaves.size() > 1; };
  if (first->spec().toString() != second->spec().toString()) {
    return hasParts(first) && hasParts(second);
  }
  const Shape& shape = first->spec().leaves.front().shape;
  return hasParts(first) || (shareSource(first, second) ? linesOfMaps(first) == linesOfMaps(second)
                                                        : shape.rank() >= 3 && shape[shape.rank() - 1] == 3);
}

void checkZipOfTwo(Inspection& inspection, const Dataset& zip, const DatasetPtr& first, const DatasetPtr& second) {
  const auto isCounter = [](const DatasetPtr& input) {
    return sourcesOf(input).empty() || (input->inputs().empty() && isOp(*input, ops::range));
  };
  if (sourcesOf(first).empty() || sourcesOf(second).empty() || areIndependent(first, second)) {
    return;
  }
  const std::optional<std::int64_t> firstCount = inspection.countOf(first);
  const std::optional<std::int64_t> secondCount = inspection.countOf(second);
  const std::vector<std::string> order = orderOf(first, second, 0);
  const bool isInStep = order == orderOf(second, first, 1);
  const std::optional<double> rows = firstCount ? std::optional<double>(*firstCount) : inspection.sizes.count(first);
  if (!isInStep && rows && !isCounter(first) && !isCounter(second) &&
      rows == (secondCount ? std::optional<double>(*secondCount) : inspection.sizes.count(second))) {
    inspection.found(
        "shuffled_apart", zip,
        "its inputs are shuffled one by one, so each row meets another row's partner; zip first, and shuffle the pairs",
        fmt::format(R"("{}" and "{}" give their {} elements in different orders)", nameOfStage(first),
                    nameOfStage(second), formatQuantity(*rows)));
  }
  if (isInStep && firstCount && secondCount && firstCount != secondCount && inspection.plan.pathMappings.empty()) {
    const auto isCut = [](const DatasetPtr& input) {
      return anyStageOf(input, [](const Dataset& stage) { return selectsByPosition(stage) || repeats(stage); });
    };
    inspection
        .found("zip_lengths_differ", zip,
               "it ends with its shorter input, and from a missing row on all pairs are wrong; find the gap, or filter "
               "after the zip",
               fmt::format(R"("{}" has {} elements and "{}" has {})", nameOfStage(first), *firstCount,
                           nameOfStage(second), *secondCount))
        // A series is zipped with its own future, and numbers with whatever they count.
        .isRemark = isCounter(*firstCount > *secondCount ? first : second) ||
                    (shareSource(first, second) && (isCut(first) || isCut(second))) ||
                    anyStageOf(first, [](const Dataset& stage) { return flowOf(stage).count == Count::Groups; });
  }
  const auto movesOf = [](const DatasetPtr& input) {
    std::set<std::string> draws;
    for (const DatasetPtr& stage : stagesOf(input)) {
      for (const TermPtr& result : resultTermsOf(*stage)) {
        draws.merge(movingDrawsOf(result));
      }
    }
    return draws;
  };
  const LeafSpec& mask = second->spec().leaves.front();
  if (isInStep && firstCount == secondCount && isSpatial(mask, givesBatches(*second)) &&
      mayCoverEachOther(first->spec().leaves.front().shape, mask.shape, givesBatches(*second) ? 1 : 0) &&
      movesOf(first) != movesOf(second)) {
    inspection.found("augmented_apart", zip, movedApartText, "its inputs are flipped, turned or cropped by themselves");
  }
}

} // namespace

void checkPairs(Inspection& inspection) {
  for (const InspectedOutput& output : inspection.outputs) {
    for (const DatasetPtr& stage : stagesOf(output.dataset)) {
      checkMovesInMap(inspection, *stage);
      if (isOp(*stage, ops::fromTensorSlices)) {
        checkNamesInRows(inspection, *stage, stage->tensors("values"));
      }
      for (std::size_t i = 1; isOp(*stage, ops::zip) && standsAlone(*stage) && i < stage->inputs().size(); ++i) {
        checkZipOfTwo(inspection, *stage, stage->inputs().front(), stage->inputs()[i]);
      }
    }
  }
}

} // namespace millrace
