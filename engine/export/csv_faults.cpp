#include "engine/export/csv_faults.h"

#include "engine/pipeline/run.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/runtime/stage_facts.h"

namespace millrace {

namespace {

std::optional<Diagnostic> firstFaultIn(const Plan& onePass, const std::filesystem::path& baseDirectory,
                                       bool allowsBlankLines, const std::stop_token& stop) {
  std::optional<Diagnostic> fault;
  std::stop_source done;
  const std::stop_callback onStop(stop, [&] { done.request_stop(); });
  Environment environment(baseDirectory, [&](const Diagnostic& warning) {
    if ((warning.kind == "byte_order_mark" || (warning.kind == "blank_lines" && !allowsBlankLines)) &&
        done.request_stop()) {
      fault = warning;
    }
  });
  try {
    Run run(onePass, environment, {.stop = done.get_token()});
    for (Element row; run.next(row);) {
    }
  } catch (const Error&) {
    // Any other fault is the same in both engines.
    checkStop(stop);
  }
  return fault;
}

} // namespace

std::optional<Error> findCsvFault(const Plan& plan, const std::filesystem::path& baseDirectory,
                                  const std::stop_token& stop) {
  const std::vector<DatasetPtr> stages = plan.output ? stagesOf(plan.output) : std::vector<DatasetPtr>();
  const bool allowsBlankLines = std::ranges::any_of(stages, [](const DatasetPtr& stage) {
    return anyPartOf(*stage, [](const StageDescriptor& part) { return part.flow.dropsErrors; });
  });
  for (const DatasetPtr& stage : stages) {
    if (!anyPartOf(*stage, [](const StageDescriptor& part) { return part.op == ops::csv; })) {
      continue;
    }
    const Plan onePass{
        .output =
            rewriteStages(stage, [](const DatasetPtr& part) { return repeats(*part) ? part->inputs().front() : part; }),
        .sites = plan.sites};
    const auto repeatsInside = [](const DatasetPtr& part) {
      return anyPartOf(*part, [](const StageDescriptor& inner) { return inner.flow.count == Count::Repeats; });
    };
    if (endingOf(*onePass.output) != Ending::Ends || std::ranges::any_of(stagesOf(onePass.output), repeatsInside)) {
      continue;
    }
    if (const auto fault = firstFaultIn(onePass, baseDirectory, allowsBlankLines, stop)) {
      Error error(ErrorCode::FailedPrecondition, fault->text);
      error.stageId = stage->identity().id;
      error.stageName = stage->identity().name;
      error.remedy = fault->remedy;
      return error;
    }
  }
  return std::nullopt;
}

void requireSoundCsvFiles(const Plan& plan, const std::filesystem::path& baseDirectory, const std::stop_token& stop) {
  if (const std::optional<Error> fault = findCsvFault(plan, baseDirectory, stop)) {
    throw Error(*fault);
  }
}

} // namespace millrace
