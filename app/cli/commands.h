#pragma once

#include "engine/pipeline/run.h"

namespace millrace {

struct CommandLine {
  std::string file;
  /// An output of a document, or a variable of a script.
  std::string dataset;
  /// Each is PREFIX=LOCAL.
  std::vector<std::string> pathMappings;
  std::string output;
  std::string patch;
  /// 0 for the document's.
  std::int64_t epochs = 0;
  std::string restoreFrom;
  std::string checkpointTo;
  std::string target;
  std::optional<std::int64_t> limit;
  std::optional<double> seconds;
  std::optional<double> stepMilliseconds;
  std::optional<std::int64_t> workers;
  std::int64_t workerIndex = 0;
  bool asJson = false;
  bool force = false;
  bool isMultiWorker = false;
  bool hasJobs = false;
  bool serialize = false;
};

/// Each prints its result to standard output and its warnings to standard error, and throws its failure.
void runCommand(const CommandLine& line);
void specCommand(const CommandLine& line);
void graphCommand(const CommandLine& line);
void simulateCommand(const CommandLine& line);
void importCommand(const CommandLine& line);

void exportCommand(const CommandLine& line);

void warnIfEmpty(std::int64_t elements, Environment& environment);
void printLine(std::string_view text);

} // namespace millrace
