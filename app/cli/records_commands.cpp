#include "app/cli/records_commands.h"

#include "app/cli/pipeline_file.h"
#include "engine/options/record_options.h"
#include "engine/records/compression_trials.h"
#include "engine/records/record_scan.h"
#include "engine/records/stage_records.h"
#include <CLI/CLI.hpp>

namespace millrace {

namespace {

struct RecordsLine : CommandLine {
  std::vector<std::string> files;
  std::string stage;
  std::string salvageFolder;
  proto::TFRecordOptions options;
  int shards = 1;
};

/// A record's fault follows the path after a colon; the whole file's continues the sentence that the path begins.
std::string damageText(const ScannedFile& file, const RecordDamage& damage) {
  return fmt::format("{}{} {}", file.path, damage.record ? ":" : "", damage.describe());
}

std::string scanTable(const RecordScan& scan) {
  std::string text = describeScan(scan);
  for (const auto& [name, feature] : scan.total.features) {
    text += fmt::format("\n  {:<24} {:<8} {}", pythonQuoted(name), featureTypeNames(feature),
                        describeFeatureLengths(feature, scan.total));
  }
  for (const ScannedFile& file : scan.files) {
    for (const RecordDamage& damage : file.damage) {
      text += '\n' + damageText(file, damage);
      text += damage.record ? fmt::format(" ({} bytes skipped)", damage.skippedBytes) : "";
    }
    if (!file.salvagedTo.empty()) {
      text += fmt::format("\n{}: its {} good records are in {}", file.path, file.records, file.salvagedTo);
    }
  }
  return text;
}

void inspectRecordsCommand(const RecordsLine& line) {
  RecordScan scan = scanRecords(recordFilesAt(line.files));
  if (!line.salvageFolder.empty()) {
    salvageRecords(scan, line.salvageFolder);
  }
  printLine(line.asJson ? recordScanJson(scan) : scanTable(scan));
  for (const ScannedFile& file : scan.files) {
    if (file.records == 0 && file.damage.empty()) {
      printToErrors("warning: " + file.path + " is empty");
    }
  }
  for (const std::string& fault : scan.shardFaults) {
    printToErrors("warning: " + fault);
  }
  const auto lost = std::ranges::find_if(
      scan.files, [](const ScannedFile& file) { return !file.damage.empty() && file.salvagedTo.empty(); });
  if (lost != scan.files.end()) {
    fail(ErrorCode::DataLoss, "{} ({}{})", damageText(*lost, lost->damage.front()), describeScanDamage(scan),
         lost->records > 0 ? "; --salvage FOLDER keeps the good records" : "");
  }
}

std::string trialsTable(const CompressionTrials& result) {
  std::string text =
      fmt::format("{} {} records, on one thread of this engine\n{:<14} {:>10} {:>8} {:>12} {:>12}",
                  result.isSample ? "The first" : "All", result.records, "setting", "size", "of none", "read", "write");
  for (const CompressionTrial& trial : result.trials) {
    const auto bytes = static_cast<double>(trial.fileBytes);
    text += fmt::format("\n{:<14} {:>10} {:>7.1f}% {:>10}/s {:>10}/s", trial.label, formatBytes(bytes),
                        100 * bytes / static_cast<double>(result.trials.front().fileBytes), formatBytes(trial.readRate),
                        formatBytes(trial.writeRate));
  }
  return text;
}

void declareRecordOptions(CLI::App& command, RecordsLine& line) {
  const auto flags = [](const std::string& field) {
    return fmt::format("--{},--{}", replacedAll(field, "_", "-"), field);
  };
  command
      .add_option_function<std::string>(
          flags("compression_type"), [&line](const std::string& name) { line.options.set_compression_type(name); },
          std::string(recordOptionHelp("compression_type")))
      ->transform(CLI::IsMember({"", "GZIP", "ZLIB"}, CLI::ignore_case).description(""));
  for (const std::string& field : numericRecordOptions()) {
    command.add_option_function<std::int64_t>(
        flags(field), [&line, field](std::int64_t value) { setRecordOption(line.options, field, value); },
        std::string(recordOptionHelp(field)));
  }
}

void declareRecordTarget(CLI::App& command, RecordsLine& line) {
  command.add_option("-o,--output", line.output, "The file to write, or the start of the shards' names")->required();
  command.add_option("--shards", line.shards, "Deal the records out to this many files")->check(CLI::Range(1, 1000));
  declareRecordOptions(*withForce(&command, line), line);
}

std::string idOfStageNamed(const Plan& plan, const std::string& name) {
  std::vector<std::string> names;
  for (const PlannedStage& stage : plan.stages) {
    if (names.emplace_back(stage.name) == name) {
      return stage.id;
    }
  }
  fail(ErrorCode::NotFound, "there is no stage {} among {}", excerpt(name), joined(names));
}

void writeRecordsCommand(const RecordsLine& line) {
  const PipelineFile file(line);
  const Plan plan = file.plan();
  proto::TFRecordOptions options =
      asciiLower(line.file).ends_with(".py") ? proto::TFRecordOptions() : file.document().record_options();
  options.MergeFrom(line.options);
  const WrittenRecords written =
      writeStageRecords(plan, *file.environment, line.stage.empty() ? "" : idOfStageNamed(plan, line.stage), line.limit,
                        {line.output, line.shards, recordOptionsFrom(options), line.force});
  if (written.records == 0) {
    file.environment->warn({.kind = "no_elements", .text = "the stage gave no elements"});
  }
  printLine(joined(written.files, "\n"));
}

} // namespace

void declareRecordsCommands(CLI::App& app) {
  const auto line = std::make_shared<RecordsLine>();
  CLI::App* records = app.add_subcommand("records", "Inspect, write or rewrite TFRecord files")->require_subcommand(1);

  CLI::App* inspect = records->add_subcommand("inspect", "Check every record, and list the features and any damage");
  inspect->add_option("FILE", line->files, "TFRecord files, folders of them, or patterns")->required();
  inspect->add_flag("--json", line->asJson, "Print JSON instead of a table");
  inspect->add_option("--salvage", line->salvageFolder, "Write the good records of each damaged file to this folder");
  inspect->callback([line] { inspectRecordsCommand(*line); });

  CLI::App* convert = records->add_subcommand("convert", "Recompress or reshard");
  convert->add_option("IN", line->files, "TFRecord files, of any compression")->required();
  declareRecordTarget(*convert, *line);
  convert->callback([line] {
    printLine(joined(convertRecords(recordFilesAt(line->files),
                                    {line->output, line->shards, recordOptionsFrom(line->options), line->force})
                         .files,
                     "\n"));
  });

  CLI::App* write = records->add_subcommand("write", "Write the elements of a pipeline, or of one of its stages");
  addPipelineFileOptions(*write, *line);
  write->add_option("--stage", line->stage, "The stage's name; the pipeline's output if left out");
  write->add_option("--limit", line->limit, "Stop after this many elements")
      ->check(CLI::Range(std::int64_t{0}, std::numeric_limits<std::int64_t>::max()).description(""));
  declareRecordTarget(*write, *line);
  write->callback([line] { writeRecordsCommand(*line); });

  CLI::App* compare = records->add_subcommand("compare", "Measure size and speed under several compression settings");
  compare->add_option("FILE", line->file, "A TFRecord file")->required();
  declareRecordOptions(*compare, *line);
  compare->callback(
      [line] { printLine(trialsTable(compareCompression(line->file, recordOptionsFrom(line->options)))); });
}

} // namespace millrace
