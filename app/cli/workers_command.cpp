#include "app/cli/workers_command.h"

#include "app/cli/pipeline_file.h"
#include "engine/checks/workers.h"
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace millrace {

namespace {

std::string workersJson(const WorkersReport& report) {
  using Json = nlohmann::ordered_json;
  Json json = {{"policy", proto::DistributeOptions::AutoShardPolicy_Name(report.policy)},
               {"applied", proto::DistributeOptions::AutoShardPolicy_Name(report.applied)},
               {"shards", Json::array()},
               {"blocker", report.blockerName.empty() ? Json() : Json(report.blockerName)},
               {"one_epoch", report.isOneEpoch},
               {"workers", Json::array()},
               {"imbalance", report.imbalance() ? Json(*report.imbalance()) : Json()},
               {"coverage", nullptr},
               {"warnings", Json::array()}};
  for (const ShardPlace& place : report.places) {
    json["shards"].push_back({{"by", place.isByFile ? "file" : "data"}, {"stage", place.stageName}});
  }
  for (const WorkerShare& share : report.workers) {
    json["workers"].push_back({{"files", share.files},
                               {"elements", share.elements},
                               {"examples", share.examples},
                               {"complete", share.isComplete},
                               {"error", share.error.empty() ? Json() : Json(share.error)}});
  }
  if (const auto& coverage = report.coverage) {
    json["coverage"] = {{"exactly_once", coverage->isExact()},
                        {"expected", coverage->expected},
                        {"missing", coverage->missing},
                        {"extra", coverage->extra}};
  } else {
    json["coverage_problem"] = report.coverageProblem;
  }
  for (const Diagnostic& warning : report.warnings) {
    json["warnings"].push_back({{"kind", warning.kind}, {"text", warning.text}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string workersTable(const WorkersReport& report) {
  constexpr std::size_t shownFiles = 4;
  std::string text = report.describePlaces() + "\n\nworker   elements   examples  files\n";
  for (int index = 0; const WorkerShare& share : report.workers) {
    std::vector<std::string> files(share.files.begin(), share.files.begin() + std::min(shownFiles, share.files.size()));
    if (share.files.size() > shownFiles) {
      files.push_back(fmt::format("and {} more", share.files.size() - shownFiles));
    }
    const std::string atLeast = share.isComplete ? "" : ">";
    text += fmt::format("{:>6} {:>10} {:>10}  {}\n", index++, atLeast + std::to_string(share.elements),
                        atLeast + std::to_string(share.examples), joined(files));
    text += share.error.empty() ? "" : fmt::format("       fails with {}\n", share.error);
  }
  text +=
      report.imbalance() ? fmt::format("\nThe largest share is {:.2f} times the mean.\n", *report.imbalance()) : "\n";
  return text + report.describeCoverage();
}

struct WorkersLine : CommandLine {
  WorkersRequest request;
  std::string policy;
};

void reportWorkers(WorkersLine& line) {
  const PipelineFile file(line);
  if (ShardPolicy policy{}; proto::DistributeOptions::AutoShardPolicy_Parse(line.policy, &policy)) {
    line.request.policy = policy;
  }
  const bool showsProgress = ::isatty(STDERR_FILENO) != 0;
  const WorkersReport report =
      analyseWorkers(file.plan(), *file.environment, line.request, [&](const WorkersReport& soFar) {
        if (showsProgress) {
          fmt::print(stderr, "{} of {} workers read\r",
                     std::ranges::count(soFar.workers, true, &WorkerShare::isComplete), soFar.workers.size());
        }
      });
  if (showsProgress) {
    fmt::print(stderr, "\x1b[K");
  }
  printLine(line.asJson ? workersJson(report) : workersTable(report));
  for (const Diagnostic& warning : report.warnings) {
    file.environment->warn(warning);
  }
}

} // namespace

void declareWorkersCommand(CLI::App& app) {
  const auto line = std::make_shared<WorkersLine>();
  CLI::App* command = app.add_subcommand("workers", "Show how auto-sharding splits the data among workers");
  addPipelineFileOptions(*command, *line);
  command->add_option("--workers", line->request.workers, "The number of workers")
      ->required()
      ->check(CLI::Range(1, 1024));
  command->add_option("--policy", line->policy, "Instead of the policy in the pipeline's options")
      ->transform(CLI::IsMember({"OFF", "AUTO", "FILE", "DATA", "HINT"}, CLI::ignore_case));
  command->add_option("--limit", line->request.limit, "End each pass after this many examples")
      ->capture_default_str()
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  command->add_flag("--json", line->asJson, "Print JSON instead of a table");
  command->callback([line] { reportWorkers(*line); });
}

} // namespace millrace
