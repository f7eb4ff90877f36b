#include "app/cli/commands.h"

#include "app/cli/pipeline_file.h"

#include "engine/core/text.h"
#include "engine/export/csv_faults.h"
#include "engine/export/export.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"
#include "engine/pipeline/element_json.h"
#include "engine/pipeline/external_state.h"
#include "engine/pipeline/graph_text.h"
#include "engine/pipeline/iterators.h"
#include "engine/pipeline/rewrite_report.h"
#include "engine/profile/worker_simulation.h"

namespace millrace {

void warnIfEmpty(std::int64_t elements, Environment& environment) {
  if (elements == 0) {
    environment.warn({.kind = "no_elements", .text = "the pipeline gave no elements"});
  }
}

void printLine(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fputc('\n', stdout) == EOF) {
    failFromErrno("write to", "standard output");
  }
}

void runCommand(const CommandLine& line) {
  requireReplaceable(line, line.checkpointTo, OutputKind::Checkpoint);
  const PipelineFile file(line);
  const auto plan = std::make_shared<const Plan>(file.plan());
  DatasetIterator iterator = makeOneShotIterator(plan, file.environment, {.shard = file.shard()});
  if (!line.restoreFrom.empty()) {
    iterator.restoreCheckpoint(line.restoreFrom);
  }
  if (!line.checkpointTo.empty()) {
    // A refusal is of more use before a long run than after it.
    iterator.withRun([&](Run& run) {
      checkExternalState(run.datasetPointer(), plan->options, StateUse::Checkpointing, *file.environment);
    });
  }
  std::int64_t count = 0;
  for (Element element; count != line.limit && iterator.next(element); ++count) {
    iterator.withRun([&](Run& run) { printLine(elementJson(iterator.elementSpec(), element, run)); });
  }
  if (!line.checkpointTo.empty()) {
    // The position must not pass elements that were never delivered.
    if (std::fflush(stdout) != 0) {
      failFromErrno("write to", "standard output");
    }
    iterator.saveCheckpoint(line.checkpointTo);
  }
  if (line.limit != 0 && line.restoreFrom.empty()) {
    warnIfEmpty(count, *file.environment);
  }
}

void specCommand(const CommandLine& line) {
  const PipelineFile file(line);
  printLine(specJson(*datasetToRun(file.plan(), {.shard = file.shard()}, *file.environment)));
}

void graphCommand(const CommandLine& line) {
  const PipelineFile file(line);
  if (line.serialize) {
    printLine(serializeGraph(file.plan(), *file.environment));
    return;
  }
  const RewriteReport report = describeRewrites(file.plan());
  for (int position = 0; const RewrittenStage& stage : report.graph) {
    std::vector<std::string> inputs;
    for (const int input : stage.inputs) {
      inputs.push_back(std::to_string(input + 1));
    }
    printLine(fmt::format("{:>3}  {} = {}({}){}", ++position, stage.name, stage.op, joined(inputs),
                          stage.detail.empty() ? "" : "  " + stage.detail));
  }
  printLine("");
  for (const RewritePassReport& pass : report.passes) {
    printLine(fmt::format("{}: {}", pass.name,
                          !pass.enabled          ? "off"
                          : pass.changes.empty() ? "nothing to change"
                                                 : "on"));
    for (const RewriteChange& change : pass.changes) {
      printLine("  " + change.text);
    }
  }
}

void simulateCommand(const CommandLine& line) {
  const PipelineFile file(line);
  SimulationRequest request{*line.workers, line.stepMilliseconds.value_or(0) / 1000};
  request.seconds = line.seconds.value_or(request.seconds);
  const std::vector<SimulatedWorker> workers = simulateWorkers(file.plan(), *file.environment, request);
  printLine(describeStraggler(workers) + "\n\nworker      steps       time  for input  for peers");
  for (int index = 0; const SimulatedWorker& worker : workers) {
    printLine(fmt::format("{:>6} {:>10} {:>10} {:>10} {:>10}", index++, worker.steps, formatDuration(worker.seconds),
                          formatDuration(worker.inputWaitSeconds), formatDuration(worker.peerWaitSeconds)));
  }
}

void importCommand(const CommandLine& line) {
  const PipelineFile file(line);
  file.requireDocumentOutput();
  Document document = file.document();
  for (const Error& problem : file.plan().problems) {
    file.environment->warn(
        {.kind = "marked_stage", .text = "a stage is marked and cannot run here: " + problem.describe()});
  }
  file.writeDocument(std::move(document));
}

void exportCommand(const CommandLine& line) {
  const PipelineFile file(line);
  const Document document = file.document();
  const Plan plan = file.planQuietly(document);
  // What only TensorFlow can run, or what needs data that is not on this machine, is still worth exporting.
  if (const auto& problem = plan.outputProblem) {
    if (problem->code != ErrorCode::Unimplemented && problem->code != ErrorCode::NotFound) {
      file.plan().requireOutput();
      throw Error(*problem);
    }
    file.environment->warn(
        {.kind = "marked_stage", .text = "the export is unchecked from this stage on: " + problem->describe()});
  }
  requireSoundCsvFiles(plan, file.environment->baseDirectory());
  const auto [files, notes] =
      makeExport(document, plan, file.environment->baseDirectory(), line.output,
                 {.target = line.target == "1.15" ? ExportTarget::Version1 : ExportTarget::Version2,
                  .isMultiWorker = line.isMultiWorker,
                  .usesService = true,
                  .hasJobs = line.hasJobs,
                  .usesEngine = line.target == "engine"});
  if (const auto foreign = filesToSpare(files, line.output); !foreign.empty() && !line.force) {
    fail(ErrorCode::AlreadyExists,
         "{} already holds {}, which may hold your own work: only writable files that are still as an export wrote "
         "them are replaced; choose another folder, or pass --force",
         line.output, joined(foreign));
  }
  writeExport(files, line.output);
  for (const std::string& note : notes) {
    file.environment->warn({.kind = "export_note", .text = note});
  }
  for (const ExportedFile& written : files) {
    printLine((std::filesystem::path(line.output) / written.name).string());
  }
}

} // namespace millrace
