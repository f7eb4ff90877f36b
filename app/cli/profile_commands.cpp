#include "app/cli/profile_commands.h"

#include "app/cli/pipeline_file.h"
#include "app/cli/profile_table.h"
#include "app/cli/progress_line.h"
#include "app/cli/verify_command.h"
#include "engine/capture/project_capture.h"
#include "engine/io/atomic_file.h"
#include "engine/profile/comparison.h"
#include "engine/profile/profile_export.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/sweep.h"
#include "engine/profile/throughput_model.h"
#include "engine/profile/verdict.h"
#include "engine/tensorflow/profile_in_tensorflow.h"
#include <CLI/CLI.hpp>

namespace millrace {

namespace {

struct ProfileLine : CommandLine {
  std::optional<double> storageLatencyMs;
  std::optional<double> storageMegabytesPerSecond;
  std::string traceFile;
  std::string csvFile;
  std::string baselineFile;
  std::optional<double> tolerancePercent;
  std::string engine = "builtin";
  PythonSettings python;
  int whatIfCores = 0;
  std::string stage;
  SweepRequest sweep;
};

ProfileRequest requestFor(const ProfileLine& line, const PipelineFile& file) {
  proto::Simulation simulation = file.simulation();
  simulation.set_seconds(line.seconds.value_or(simulation.seconds()));
  simulation.set_step_ms(line.stepMilliseconds.value_or(simulation.step_ms()));
  simulation.set_storage_latency_ms(line.storageLatencyMs.value_or(simulation.storage_latency_ms()));
  simulation.set_storage_megabytes_per_second(
      line.storageMegabytesPerSecond.value_or(simulation.storage_megabytes_per_second()));
  ProfileRequest request = requestFrom(simulation);
  request.shard = file.shard();
  return request;
}

void printSideBySide(const Comparison& comparison) {
  const auto printRow = [](const std::string& name, const std::string& before, const std::string& after) {
    printLine(fmt::format("  {:<28} {:>11} {:>11}", name, before, after));
  };
  printRow("work per output element", comparison.baselineTitle, comparison.currentTitle);
  for (const StageDifference& stage : comparison.stages) {
    printRow(stage.name, stage.isInBaseline ? formatDuration(stage.work.before) : "-",
             stage.isInCurrent ? formatDuration(stage.work.after) : "-");
  }
}

void judgeAgainst(const ProfiledRun& baseline, const ProfiledRun& run, const ProfileLine& line) {
  const Comparison comparison =
      compareProfiles(*baseline.profile, *run.profile, matchStages(baseline.document, run.document));
  for (const std::string& caveat : comparison.caveats) {
    printToErrors("warning: " + caveat);
  }
  if (!line.asJson) {
    printLine("\n" + comparison.headline);
    for (const std::string& change : describeChanges(baseline.document, run.document)) {
      printLine("  " + change);
    }
    if (comparison.isAcrossEngines) {
      printSideBySide(comparison);
    }
    for (const StageDifference& stage : comparison.stages) {
      if (!comparison.isAcrossEngines && !stage.work.isWithinNoise()) {
        printLine(fmt::format("  “{}” took {} for each output element, and takes {}.", stage.name,
                              formatDuration(stage.work.before), formatDuration(stage.work.after)));
      }
    }
  }
  const Difference& rate = comparison.elementsPerSecond;
  // That one engine is slower than the other is no regression.
  const double tolerance = line.tolerancePercent.value_or(comparison.isAcrossEngines ? 100 : 10);
  if (rate.after < rate.before * (1 - tolerance / 100)) {
    fail(ErrorCode::FailedPrecondition, "{} is {:.0f}% below the {} of the baseline {}, and the tolerance is {}%{}",
         rateUnitOf(*baseline.profile).brief(rate.after), -100 * *rate.change(), formatQuantity(rate.before),
         line.baselineFile, tolerance,
         rate.isWithinNoise() ? "; the runs are too noisy to be sure, so profile for longer" : "");
  }
}

std::optional<ProfiledRun> baselineOf(const ProfileLine& line) {
  return line.baselineFile.empty() ? std::nullopt : std::optional(loadProfile(line.baselineFile));
}

void requireReportOutputs(const ProfileLine& line) {
  std::set<std::filesystem::path> taken;
  for (const auto& [path, kind] :
       {std::pair(line.output, OutputKind::Profile), std::pair(line.traceFile, OutputKind::Trace),
        std::pair(line.csvFile, OutputKind::StageTable)}) {
    if (!path.empty() && !taken.insert(std::filesystem::absolute(path).lexically_normal()).second) {
      invalid("{} is given for two outputs", path);
    }
    requireReplaceable(line, path, kind, {line.baselineFile});
  }
}

void report(const ProfiledRun& run, const Plan& plan, const std::optional<ProfiledRun>& baseline,
            const ProfileLine& line, const std::vector<OutputTimes>& others = {}) {
  const Profile& profile = *run.profile;
  const TensorFlowEstimate inTensorFlow = estimateTensorFlow(plan, profile);
  printLine(line.asJson ? profileJson(profile, inTensorFlow, plan, run.document, others)
                        : profileTable(profile, verdictForTraining(profile, inTensorFlow), plan, run.document));
  for (const auto& [name, other] : line.asJson ? std::vector<OutputTimes>() : others) {
    printLine(fmt::format("{}: {} {} in {}, held back by “{}”.{}", name,
                          formatQuantity(static_cast<double>(other->elements)), rateUnitOf(*other).noun,
                          formatDuration(other->seconds), other->verdict.bottleneckName, describeEpochs(*other)));
  }
  if (!line.asJson && inTensorFlow.elementsPerSecond > 0) {
    printLine(describeEstimate(inTensorFlow) + ' ' + describeEngineGain(inTensorFlow));
  }
  if (line.whatIfCores > 0) {
    const Prediction estimate = predict(steadyPartOf(profile), {line.whatIfCores});
    printLine(fmt::format("\nOn {} cores: about {}, held back by “{}” (an estimate).", line.whatIfCores,
                          rateUnitOf(profile).brief(estimate.elementsPerSecond), estimate.bottleneckName));
  }
  if (!line.traceFile.empty()) {
    writeFileAtomically(line.traceFile, chromeTraceJson(profile));
  }
  if (!line.csvFile.empty()) {
    writeFileAtomically(line.csvFile, stagesCsv(profile));
  }
  if (baseline) {
    judgeAgainst(*baseline, run, line);
  }
}

/// Only an import finds a script's epochs and its other outputs.
bool hasTraining(const PipelineFile& file) {
  return file.isScript() && file.script().text.find(".fit(") != std::string::npos;
}

/// Flat out, since nothing says how long their steps take.
std::vector<OutputTimes> timeOtherOutputs(const Document& document, const PipelineFile& file, ProfileRequest request) {
  request.stepSeconds = 0;
  request.trace = {};
  std::vector<OutputTimes> others;
  for (const proto::Output& output : document.other_outputs()) {
    try {
      const auto quiet = std::make_shared<Environment>(file.environment->baseDirectory());
      others.push_back({output.name(), profileToEnd(std::make_shared<Plan>(
                                                        planDocument(withOutputFirst(document, output.name()), *quiet)),
                                                    quiet, request)});
    } catch (const Error& error) {
      printToErrors(fmt::format("warning: {} was not profiled: {}", output.name(), error.describe()));
    }
  }
  return others;
}

void profileCommand(const ProfileLine& line) {
  for (const char* extension : {".py", ".millrace"}) {
    if (asciiLower(line.output).ends_with(extension)) {
      invalid("{} would be taken for a pipeline; give the profile a name that ends in .millprof", line.output);
    }
  }
  requireReportOutputs(line);
  const PipelineFile file(line);
  const std::optional<ProfiledRun> baseline = baselineOf(line);
  // A kept profile refers to its stages by their ids in the document that is kept with it.
  const bool isInTensorFlow = line.engine == "tensorflow";
  const bool needsDocument =
      !file.isScript() || !line.output.empty() || baseline || isInTensorFlow || hasTraining(file);
  ProfiledRun run{.document = needsDocument ? file.document() : Document(),
                  .baseDirectory = file.environment->baseDirectory()};
  const auto plan = std::make_shared<Plan>(needsDocument ? planDocument(run.document, *file.environment) : file.plan());
  if (needsDocument) {
    warnOfSilentMistakes(*plan, *file.environment, {.workers = line.workers.value_or(1)});
  }
  if (needsDocument && plan->outputProblem && !(isInTensorFlow && needsProgramToProfile(run.document)) &&
      !(isInTensorFlow && plan->outputProblem->code == ErrorCode::Unimplemented)) {
    file.plan().requireOutput();
  }
  ProfileRequest request = requestFor(line, file);
  request.epochs = line.epochs > 0 ? line.epochs : std::max<std::int64_t>(run.document.training().epochs(), 1);
  request.stepsPerEpoch = run.document.training().steps_per_epoch();
  request.trace.stages = request.trace.storage = !line.output.empty() || !line.traceFile.empty();
  const ProgressLine progress;
  const auto onProgress = [&](const Profile& soFar) {
    progress.show(fmt::format("{} elements in {:.1f} s", soFar.elements, soFar.seconds));
  };
  if (isInTensorFlow && needsProgramToProfile(run.document)) {
    Program program = programOf(run.document, run.baseDirectory, line.python);
    program.onOutput = [](std::string_view text) { fmt::print(stderr, "{}", text); };
    run.profile = profileByProgram(run.document, run.baseDirectory, request, program);
  } else {
    run.profile = isInTensorFlow ? profileInTensorFlow(run.document, *plan, run.baseDirectory, request,
                                                       pythonFor(run.document, line.python), onProgress)
                                 : profileToEnd(plan, file.environment, request, {}, onProgress);
  }
  const std::vector<OutputTimes> others = isInTensorFlow || !line.dataset.empty()
                                              ? std::vector<OutputTimes>()
                                              : timeOtherOutputs(run.document, file, request);
  run.document = file.inStoredOrder(std::move(run.document));
  progress.erase();
  warnIfEmpty(run.profile->elements, *file.environment);
  if (!line.output.empty()) {
    saveProfile(run, line.output);
  }
  report(run, *plan, baseline, line, others);
}

void reportCommand(const ProfileLine& line) {
  requireReportOutputs(line);
  const ProfiledRun run = loadProfile(line.file);
  if (run.profile->error) {
    printToErrors("warning: the run failed with " + run.profile->error->describe());
  }
  if (!line.asJson) {
    printLine("Taken on " + run.machine.describe(run.profile->cores) + "\n");
  }
  Environment environment(run.baseDirectory);
  report(run, planDocument(run.document, environment), baselineOf(line), line);
}

void sweepCommand(ProfileLine& line) {
  const PipelineFile file(line);
  const Document document = file.document();
  const auto stage = std::ranges::find(document.stages(), line.stage, &proto::Stage::name);
  if (stage == document.stages().end()) {
    std::vector<std::string> names;
    for (const proto::Stage& other : document.stages()) {
      names.push_back(other.name());
    }
    fail(ErrorCode::NotFound, "no stage is named {}; the stages are: {}", excerpt(line.stage), joined(names));
  }
  line.sweep.stageId = stage->id();
  line.sweep.profile = requestFor(line, file);
  line.sweep.profile.seconds = line.seconds;
  const ProgressLine progress;
  int runs = 0;
  const std::vector<SweepPoint> points = runSweep(document, file.environment, line.sweep, [&](const auto&) {
    progress.show(fmt::format("{} of {} runs", ++runs, std::ssize(line.sweep.values) * line.sweep.repeats));
  });
  progress.erase();
  const auto spreadText = [](const Spread& spread, std::string (*format)(double)) {
    return fmt::format("{} ({} to {})", format(spread.median), format(spread.least), format(spread.most));
  };
  const auto printRow = [](const std::array<std::string, 4>& cells) {
    printLine(fmt::format("{:>20}  {:<36} {:<12} {}", cells[0], cells[1], cells[2], cells[3]));
  };
  printRow(
      {line.sweep.argument, points.empty() ? "" : points.front().unit.perSecond(), "output/s", "memory in buffers"});
  for (const SweepPoint& point : points) {
    printRow({std::to_string(point.value), spreadText(point.elementsPerSecond, formatQuantity),
              formatBytes(point.bytesPerSecond.median), spreadText(point.peakBytes, formatBytes)});
  }
}

void addRunOptions(CLI::App* command, ProfileLine& line, const char* secondsHelp) {
  addPipelineFileOptions(*command, line);
  withTiming(withSharding(command, line), line, secondsHelp);
  command->add_option("--storage-latency-ms", line.storageLatencyMs, "Simulate this wait before each file")
      ->check(CLI::Range(0.0, 3.6e6).description(""));
  command
      ->add_option("--storage-mb-per-s", line.storageMegabytesPerSecond,
                   "Simulate this bandwidth for each file; 0 for no limit")
      ->check(CLI::Range(0.0, 1e6).description(""));
}

void addReportOptions(CLI::App* command, ProfileLine& line) {
  CLI::Option* json = command->add_flag("--json", line.asJson, "Print JSON instead of a table");
  withForce(command, line)->add_option("--trace", line.traceFile, "Write a Chrome trace, for Perfetto");
  command->add_option("--csv", line.csvFile, "Write the stages' figures as CSV");
  command->add_option("--what-if-cores", line.whatIfCores, "Estimate the throughput on this many cores")
      ->check(CLI::Range(1, 4096).description(""))
      ->excludes(json);
  CLI::Option* baseline =
      command->add_option("--baseline", line.baselineFile, "Compare with this profile, and fail if slower");
  command
      ->add_option("--tolerance", line.tolerancePercent,
                   "The percentage by which it may be slower; 10 on the same engine")
      ->check(CLI::Range(0.0, 100.0).description(""))
      ->needs(baseline);
}

} // namespace

void declareProfileCommands(CLI::App& app) {
  const auto line = std::make_shared<ProfileLine>();
  CLI::App* profile = app.add_subcommand("profile", "Run the epochs and show where the time goes")->callback([line] {
    profileCommand(*line);
  });
  addRunOptions(profile, *line, "Stop after this long; 10 for an endless pipeline");
  profile->add_option("--engine", line->engine, "The engine to run on")
      ->check(CLI::IsMember({"builtin", "tensorflow"}));
  addPythonOptions(*withEpochs(profile, *line), line->python);
  profile->add_option("-o,--output", line->output, "Save the profile, with its document and a trace");
  addReportOptions(profile, *line);

  CLI::App* saved = app.add_subcommand("report", "Show a saved profile")->callback([line] { reportCommand(*line); });
  saved->add_option("PROFILE", line->file, "A .millprof file, saved or captured")->required();
  addReportOptions(saved, *line);

  CLI::App* sweep = app.add_subcommand("sweep", "Profile with each of several values of one setting")->callback([line] {
    sweepCommand(*line);
  });
  addRunOptions(sweep, *line, "Stop each run after this long; 1 if not given");
  sweep->add_option("--stage", line->stage, "The stage's name")->required();
  sweep->add_option("--argument", line->sweep.argument, "Such as num_parallel_calls")->required();
  sweep->add_option("--values", line->sweep.values, "Separated by commas; -1 is AUTOTUNE")->required()->delimiter(',');
  sweep->add_option("--repeats", line->sweep.repeats, "Runs for each value")
      ->capture_default_str()
      ->check(CLI::Range(1, 100).description(""));
}

} // namespace millrace
