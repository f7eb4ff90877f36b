#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include <unordered_map>
#include <unordered_set>

namespace millrace {

namespace {

using RowKey = std::size_t (*)(const SampledRow&);

std::size_t contentOfRow(const SampledRow& row) { return row.content; }
std::size_t placeOfRow(const SampledRow& row) {
  return (std::hash<const void*>()(row.origin.file) * 1'000'000'007) + static_cast<std::size_t>(row.origin.record);
}

double repeatedShare(const Sample& sample, RowKey key) {
  std::unordered_set<std::size_t> distinct;
  for (const SampledRow& row : sample.rows) {
    distinct.insert(key(row));
  }
  return 1 - (static_cast<double>(distinct.size()) / static_cast<double>(std::max<std::size_t>(sample.rows.size(), 1)));
}

/// False where many different rows are cut from one file or one row of a source.
bool placesTellRowsApart(const Sample& sample) {
  std::unordered_map<std::size_t, std::size_t> contents;
  bool isConsistent = true;
  for (const SampledRow& row : sample.rows) {
    if (row.origin.file == nullptr) {
      return false;
    }
    isConsistent = isConsistent && contents.emplace(placeOfRow(row), row.content).first->second == row.content;
  }
  return isConsistent || repeatedShare(sample, placeOfRow) < 0.1;
}

/// Indices or bare names, which the maps after them may look up in different data.
bool givesMereKeys(const InspectedOutput& output) {
  const auto isMap = [](const Dataset& stage) { return isOp(stage, ops::map); };
  const std::vector<DatasetPtr> before = stagesOf(output.selection);
  const bool isMappedLater = std::ranges::any_of(stagesOf(output.dataset), [&](const DatasetPtr& stage) {
    return isMap(*stage) && std::ranges::count(before, stage) == 0;
  });
  const std::vector<SampledRow>& rows = output.selected[0].rows;
  return isMappedLater && !anyStageOf(output.selection, readsFiles) &&
         std::ranges::all_of(output.selection->spec().leaves,
                             [](const LeafSpec& leaf) { return !isFloating(leaf.dtype) && leaf.shape.rank() == 0; }) &&
         (rows.empty() || rows.front().summary.find('/') == std::string::npos);
}

class LeakCheck {
public:
  LeakCheck(Inspection& inspection, const InspectedOutput& first, const InspectedOutput& second)
      : inspection_(inspection), first_(first), second_(second) {}

  void run() {
    const bool areReal = inspection_.canRead(first_.selection) && inspection_.canRead(second_.selection);
    if (first_.selected[0].rows.empty() || second_.selected[0].rows.empty()) {
      note("could not be compared");
      return;
    }
    if (first_.selection == second_.selection) {
      // Their maps may take different parts of each row.
      compareContents({&first_.given, 1}, second_.given);
      return;
    }
    if (shareSource(first_.dataset, second_.dataset) && placesTellRowsApart(second_.selected[0]) &&
        second_.selection->spec().structure == first_.selection->spec().structure) {
      compare(first_.selected, second_.selected[0], placeOfRow, 0);
    } else if (!areReal) {
      note("could not be compared, as only Python can make their rows");
    } else if (!givesMereKeys(first_) && !givesMereKeys(second_)) {
      compareContents(first_.selected, second_.selected[0]);
    } else if (!placesTellRowsApart(second_.given) || !compare({&first_.given, 1}, second_.given, placeOfRow, 0)) {
      compareContents({&first_.given, 1}, second_.given);
    }
  }

private:
  void note(const std::string& text) {
    inspection_.report.notes.push_back(fmt::format("{} and {} {}", first_.name, second_.name, text));
  }

  /// Rows that are equal by chance, or twice in the data, are as common within one output as between two.
  void compareContents(std::span<const Sample> passes, const Sample& held) {
    if (const double chance = repeatedShare(passes.front(), contentOfRow); repeatedShare(held, contentOfRow) < 0.1) {
      compare(passes, held, contentOfRow, chance > 0 ? (3 * chance) + 0.05 : 0);
    }
  }

  bool compare(std::span<const Sample> passes, const Sample& held, RowKey key, double chance) {
    std::unordered_set<std::size_t> trained;
    for (const Sample& pass : passes) {
      for (const SampledRow& row : pass.rows) {
        trained.insert(key(row));
      }
    }
    const auto isShared = [&](const SampledRow& row) { return trained.contains(key(row)); };
    const auto shared = static_cast<std::size_t>(std::ranges::count_if(held.rows, isShared));
    if (shared == 0) {
      if (!passes.front().isWhole || !held.isWhole) {
        note(fmt::format("were compared on their first {} and {} rows",
                         formatQuantity(static_cast<double>(passes.front().rows.size())),
                         formatQuantity(static_cast<double>(held.rows.size()))));
      }
      return false;
    }
    const auto [cause, reason] = causeOfOverlap();
    Finding& finding =
        inspection_.found("split_leak", *cause,
                          fmt::format("{} and {} hold the same rows, so a score on {} is too good; {}", first_.name,
                                      second_.name, second_.name, reason),
                          fmt::format("{} {} rows are also {}", shareText(shared, held.rows.size()), second_.name,
                                      first_.isHeldOut ? "in " + first_.name : "trained on"));
    finding.examples = examplesAmong(held, isShared);
    finding.isRemark =
        !second_.isHeldOut || static_cast<double>(shared) <= chance * static_cast<double>(held.rows.size());
    return true;
  }

  std::pair<DatasetPtr, std::string> causeOfOverlap() const {
    const auto isPicked = [&](const DatasetPtr& stage) {
      return inspection_.leadsTo(stage, [](const Dataset& later) { return flowOf(later).dependsOnPosition; });
    };
    for (const DatasetPtr& stage : stagesOf(second_.selection)) {
      if (isPicked(stage) && (reshuffles(*stage) || (!isOp(*stage, ops::map) && drawsOnEachPass(*stage)))) {
        return {stage, "it gives another order on each pass before the split: split first, or keep one seeded order"};
      }
      if (isPicked(stage) && drawsWithoutSeed(*stage) && std::ranges::count(stagesOf(first_.dataset), stage) == 0) {
        return {stage, "each part is cut from an order of its own: shuffle once for both, or with one seed"};
      }
      if (isPicked(stage) && isOp(*stage, ops::random)) {
        return {stage, "it has no seed, so each part is cut from other draws: give it one, or split first"};
      }
      if (callsRandomFunction(*stage) && isOp(*second_.selection, ops::filter)) {
        return {stage, "it draws anew on each pass which part a row is in: decide by a hash of the row"};
      }
      if (isPicked(stage) && repeats(*stage)) {
        return {stage, "it repeats the data before the split: repeat only the part that is trained on"};
      }
    }
    return {second_.selection, "split the data so that the parts do not overlap"};
  }

  Inspection& inspection_;
  const InspectedOutput& first_;
  const InspectedOutput& second_;
};

} // namespace

void checkLeaks(Inspection& inspection) {
  if (inspection.outputs.size() > 1 && !inspection.plan.pathMappings.empty()) {
    inspection.report.notes.emplace_back("the outputs were not compared, as a local sample stands for their data");
    return;
  }
  for (const InspectedOutput& first : inspection.outputs) {
    for (const InspectedOutput& second : inspection.outputs) {
      // Many programs test on their validation data, and say so.
      const bool areHeldApart = first.isHeldOut && second.isHeldOut && &first < &second &&
                                first.selection != second.selection && shareSource(first.dataset, second.dataset);
      const bool isPeek = !second.isHeldOut && inspection.isPeek(*second.selection);
      if (&first == inspection.training() ? &second != &first && !isPeek : areHeldApart) {
        LeakCheck(inspection, first, second).run();
      }
    }
  }
}

} // namespace millrace
