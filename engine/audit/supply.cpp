#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/io/input_stream.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/thread_set.h"

namespace millrace {

namespace {

void checkSteps(Inspection& inspection, const InspectedOutput& train) {
  const std::int64_t steps = inspection.plan.training.steps_per_epoch();
  const std::int64_t epochs = std::max<std::int64_t>(inspection.plan.training.epochs(), 1);
  const auto count =
      steps > 0 && inspection.plan.pathMappings.empty() ? inspection.countOf(train.dataset) : std::nullopt;
  if (!count || *count >= steps * epochs || *count == steps) {
    return;
  }
  Finding& finding = inspection.found(
      "data_runs_out", *train.dataset,
      "the data ends before fit does, so epochs are cut short or left out; repeat it, or leave steps_per_epoch out",
      fmt::format("{} has {} batches, and fit asks for {} in each of {} epochs", train.name, *count, steps, epochs));
  finding.mistake.remedy = {"Repeat it", {edits::InsertAfter{"", ops::repeat}}};
  // Recent releases of Keras start again at an end that falls between two epochs.
  finding.isRemark = *count > steps && *count % steps == 0 && !anyStageOf(train.dataset, repeats);
}

void checkEndlessBranch(Inspection& inspection, const DatasetPtr& stage) {
  const std::int64_t cycle = isOp(*stage, ops::flatMap) ? 1 : stage->integerOr("cycle_length", autotune);
  const double open = static_cast<double>(cycle == autotune ? availableCores() : cycle);
  const DatasetPtr& input = stage->inputs().front();
  const double branches = inspection.sizes.count(input).value_or(0);
  if (branches <= open ||
      !anyPartOf(*stage, [](const StageDescriptor& part) { return part.flow.count == Count::Repeats; })) {
    return;
  }
  std::optional<Element> first = inspection.canRead(stage) ? inspection.sampler.firstOf(input) : std::nullopt;
  if (!first) {
    return;
  }
  const auto function =
      std::ranges::find_if(stage->arguments(), [](const StageArgument& one) { return one.function != nullptr; });
  Evaluation evaluation{&inspection.quiet, &inspection.request.graph.stop};
  Evaluator(*function->function, function->values).transform(first->components, evaluation);
  if (neverEnds(*Dataset::fromTensor(first->components.front()))) {
    inspection.found(
        "endless_branch", *stage,
        "the datasets that it opens never end, so it never opens the rest; repeat after it, and not inside",
        fmt::format("only {} of its {} inputs are ever read{}", open, formatQuantity(branches),
                    cycle == autotune ? " on this machine" : ""));
  }
}

void checkSecondBatch(Inspection& inspection, const DatasetPtr& batch) {
  const std::vector<DatasetPtr> chain = chainBefore(*batch, [](const Dataset& stage) {
    return flowOf(stage).count == Count::Keeps || repeats(stage) || selectsByPosition(stage);
  });
  const DatasetPtr& inner = chain.back();
  const bool isUndone = inspection.leadsTo(batch, [](const Dataset& stage) {
    return flowOf(stage).count == Count::Splits || flowOf(stage).count == Count::Expands;
  });
  if (!isBatching(*inner) || isUndone) {
    return;
  }
  const auto leading = [](const DatasetPtr& stage) { return stage->spec().leaves.front().shape; };
  // The steps of a sequence come in their order, and in equal numbers.
  const bool holdsExamples = !standsAlone(*inner) || anyStageOf(inner, reshuffles) ||
                             (inner->spec().leaves.size() > 1 && !inner->flag("drop_remainder"));
  if (holdsExamples && leading(chain.front()).rank() >= leading(inner).rank() && !inspection.makesSequences(*batch)) {
    Finding& finding =
        inspection.found("batched_twice", *batch,
                         fmt::format(R"("{}" gives batches already, so the model gets batches of batches; batch once)",
                                     nameOfStage(inner)),
                         "its elements are " + batch->spec().toString());
    finding.mistake.remedy = {"Remove this batch", {edits::Remove{}}};
    // Steps that add up gradients, and the episodes of few-shot learning, are made so.
    finding.isRemark = standsAlone(*inner) && inner->flag("drop_remainder") && batch->flag("drop_remainder");
  }
}

std::vector<std::string> firstLinesOf(const Environment& environment, const std::string& path) {
  constexpr std::int64_t mostBytes = 1 << 15;
  std::string text(mostBytes, '\0');
  text.resize(openFile(environment, path)->read(text.data(), mostBytes));
  std::vector<std::string> lines;
  for (const std::string_view line : splitText(text, '\n')) {
    lines.emplace_back(trimmed(line));
  }
  lines.pop_back();
  return lines;
}

/// A column that has numbers in all other lines has a word here, and no field here is a number.
bool headsColumns(const std::vector<std::string>& lines) {
  const auto isNumber = [](std::string_view field) { return parseDouble(field).has_value(); };
  return lines.size() > 3 && std::ranges::any_of(std::string_view(",;\t"), [&](char separator) {
           const std::vector<std::string_view> heads = splitText(lines[0], separator);
           const auto hasNumber = [&](const std::string& line) {
             return std::ranges::any_of(splitText(line, separator), isNumber);
           };
           return heads.size() > 1 && !hasNumber(lines[0]) && std::all_of(lines.begin() + 1, lines.end(), hasNumber);
         });
}

void checkHeaders(Inspection& inspection, const InspectedOutput& output) {
  constexpr std::size_t mostFiles = 50;
  std::map<const std::string*, std::vector<std::string>> starts;
  for (const SampledRow& row : output.given.rows) {
    if (row.origin.isLine && starts.size() < mostFiles && !starts.contains(row.origin.file)) {
      starts[row.origin.file] = firstLinesOf(inspection.quiet, *row.origin.file);
    }
  }
  std::set<const std::string*> headed;
  for (const auto& [file, lines] : starts) {
    const bool startsAll = starts.size() > 1 && !lines.empty() && std::ranges::count(lines, lines[0]) == 1 &&
                           std::ranges::all_of(starts, [&first = lines](const auto& other) {
                             return other.second.size() > 1 && other.second[0] == first[0] &&
                                    (&other.second == &first || other.second != first);
                           });
    if (startsAll || headsColumns(lines)) {
      headed.insert(file);
    }
  }
  const auto isHeader = [&](const SampledRow& row) {
    return row.origin.record == 0 && headed.contains(row.origin.file);
  };
  const auto headers = static_cast<std::size_t>(std::ranges::count_if(output.given.rows, isHeader));
  const std::vector<DatasetPtr> stages = stagesOf(output.dataset);
  const auto reader = std::ranges::find_if(stages, [](const DatasetPtr& stage) { return readsFiles(*stage); });
  if (headers > 0 && reader != stages.end()) {
    inspection
        .found("header_as_data", **reader,
               "the first line of a file names its columns, and is read as an example; skip it in each file",
               fmt::format("{} rows of {} are headers", shareText(headers, output.given.rows.size()), output.name))
        .examples = examplesAmong(output.given, isHeader);
  }
}

} // namespace

void checkSupply(Inspection& inspection) {
  if (inspection.training() != nullptr) {
    checkSteps(inspection, *inspection.training());
  }
  for (const InspectedOutput& output : inspection.outputs) {
    inspection.attempt("the first lines of " + output.name, [&] { checkHeaders(inspection, output); });
    for (const DatasetPtr& stage : stagesOf(output.dataset)) {
      if (isOp(*stage, ops::interleave) || isOp(*stage, ops::flatMap)) {
        inspection.attempt(nameOfStage(stage), [&] { checkEndlessBranch(inspection, stage); });
      } else if (isOp(*stage, ops::concatenate) && neverEnds(stage->input())) {
        inspection.found("endless_branch", *stage,
                         "its first input never ends, so the second is never read; repeat after it, and not before",
                         fmt::format(R"("{}" gives no row)", nameOfStage(stage->inputs().back())));
      } else if (flowOf(*stage).count == Count::Gathers) {
        checkSecondBatch(inspection, stage);
      }
    }
  }
}

} // namespace millrace
