#include "app/cli/records_commands.h"

#include "app/cli/commands.h"
#include "engine/core/text.h"
#include "engine/exchange/json.h"
#include "engine/exchange/record_files.h"
#include <CLI/CLI.hpp>

namespace millrace {

namespace {

struct RecordsLine {
  std::vector<std::string> files;
  std::string output;
  std::string compression;
  RecordOptions options;
  int shards = 1;
  bool asJson = false;
};

std::string summaryTable(const RecordFileSummary& summary) {
  const SizeRange& bytes = summary.recordBytes;
  std::string text =
      fmt::format("{} records, {}", formatQuantity(static_cast<double>(bytes.count)),
                  summary.compression == Compression::None ? "not compressed" : compressionName(summary.compression));
  if (bytes.count > 0) {
    text += fmt::format("; {} to {} each, {} in all", formatBytes(static_cast<double>(bytes.least)),
                        formatBytes(static_cast<double>(bytes.most)), formatBytes(static_cast<double>(bytes.total)));
  }
  for (const auto& [name, feature] : summary.features) {
    const SizeRange& lengths = feature.lengths;
    text += fmt::format("\n  {:<24} {:<8} {} {}{}", pythonQuoted(name), featureTypeNames(feature),
                        lengths.least == lengths.most ? std::to_string(lengths.most)
                                                      : fmt::format("{} to {}", lengths.least, lengths.most),
                        feature.isList      ? "steps"
                        : lengths.most == 1 ? "value"
                                            : "values",
                        lengths.count < bytes.count ? fmt::format(", in {} of the records", lengths.count) : "");
  }
  return text;
}

void declareRecordOptions(CLI::App& command, RecordsLine& line) {
  const auto add = [&](const std::string& field, auto& value, const char* help) {
    return command.add_option(fmt::format("--{}{}", replacedAll(field, "_", "-"), ",--" + field), value, help);
  };
  add("compression_type", line.compression, "GZIP or ZLIB; none if left out")
      ->check(CLI::IsMember({"", "GZIP", "ZLIB"}, CLI::ignore_case).description(""));
  add("flush_mode", line.options.flushMode, "zlib's flush mode, used when the input buffer fills");
  add("input_buffer_size", line.options.inputBufferSize, "Bytes to collect before compressing");
  add("output_buffer_size", line.options.outputBufferSize, "Bytes to compress before writing");
  add("window_bits", line.options.windowBits, "9 to 15 for ZLIB, 25 to 31 for GZIP");
  add("compression_level", line.options.compressionLevel, "0 to 9");
  add("compression_method", line.options.compressionMethod, "8, the only one that zlib has");
  add("mem_level", line.options.memLevel, "1 to 9");
  add("compression_strategy", line.options.compressionStrategy, "0 to 4");
}

} // namespace

void declareRecordsCommands(CLI::App& app) {
  const auto line = std::make_shared<RecordsLine>();
  CLI::App* records = app.add_subcommand("records", "Inspect or rewrite TFRecord files")->require_subcommand(1);

  CLI::App* inspect = records->add_subcommand("inspect", "Check every record, and list the compression and features");
  inspect->add_option("FILE", line->files, "A TFRecord file")->required()->expected(1);
  inspect->add_flag("--json", line->asJson, "Print JSON instead of a table");
  inspect->callback([line] {
    const RecordFileSummary summary = inspectRecords(line->files.front());
    printLine(line->asJson ? recordSummaryJson(summary) : summaryTable(summary));
  });

  CLI::App* convert = records->add_subcommand("convert", "Recompress or reshard");
  convert->add_option("IN", line->files, "TFRecord files, of any compression")->required();
  convert->add_option("-o,--output", line->output, "The file to write, or the start of the shards' names")->required();
  convert->add_option("--shards", line->shards, "Deal the records out to this many files")->check(CLI::Range(1, 1000));
  declareRecordOptions(*convert, *line);
  convert->callback([line] {
    line->options.compression = line->compression.empty()                 ? Compression::None
                                : asciiLower(line->compression) == "gzip" ? Compression::Gzip
                                                                          : Compression::Zlib;
    printLine(joined(convertRecords(line->files, line->output, line->shards, line->options), "\n"));
  });
}

} // namespace millrace
