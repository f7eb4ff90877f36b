#include "app/cli/service_command.h"

#include "app/cli/commands.h"
#include "engine/core/text.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/service_estimate.h"
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

struct ServiceLine : CommandLine {
  ServiceDemand demand;
};

void reportService(ServiceLine& line) {
  line.demand.stepSeconds = *line.stepMilliseconds / 1000;
  const ServiceEstimate estimate = estimateService(*loadProfile(line.file).profile, line.demand);
  if (!line.asJson) {
    printLine(estimate.headline() + ".\n" + joined(estimate.details(), "\n"));
    return;
  }
  using Json = nlohmann::ordered_json;
  const Json json = {{"workers", estimate.workers},
                     {"workers_with_headroom", estimate.workersWithHeadroom},
                     {"worker_cores", estimate.demand.workerCores},
                     {"engine", estimate.isFromTensorFlow ? "tensorflow" : "builtin"},
                     {"measured", estimate.isMeasured},
                     {"needed_elements_per_second", estimate.neededPerSecond},
                     {"worker_elements_per_second", estimate.workerPerSecond},
                     {"bytes_per_second", estimate.bytesPerSecond > 0 ? Json(estimate.bytesPerSecond) : Json()},
                     {"caveats", estimate.caveats}};
  printLine(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

} // namespace

void declareServiceCommand(CLI::App& app) {
  const auto line = std::make_shared<ServiceLine>();
  CLI::App* command = app.add_subcommand("service", "Estimate the tf.data service workers that a training job needs");
  command->add_option("PROFILE", line->file, "A .millprof file")->required();
  command
      ->add_option("--accelerators", line->demand.accelerators, "How many there are; each takes one element in a step")
      ->required()
      ->check(CLI::Range(1, 1'000'000).description(""));
  command->add_option("--step-ms", line->stepMilliseconds, "The length of a training step")
      ->required()
      ->check(CLI::Range(1e-3, 3.6e6).description(""));
  command->add_option("--worker-cores", line->demand.workerCores, "The cores of one worker; as profiled if not given")
      ->check(CLI::Range(1, 4096).description(""));
  command->add_flag("--json", line->asJson, "Print JSON instead of sentences");
  command->callback([line] { reportService(*line); });
}

} // namespace millrace
