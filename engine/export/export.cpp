#include "engine/export/export.h"

#include "engine/checks/shard_hazards.h"
#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/export/export_python.h"
#include "engine/export/job_python.h"
#include "engine/export/options_placement.h"
#include "engine/export/options_python.h"
#include "engine/export/sharding_python.h"
#include "engine/formats/spared_files.h"
#include "engine/formats/tfrecord.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/options/config_files.h"
#include "engine/options/option_fields.h"
#include "engine/options/unknown_fields.h"
#include "engine/stages/registry.h"
#include <list>

namespace millrace {

namespace {

bool isBinary(const ExportedFile& file) { return file.name.ends_with(".pb"); }

/// A binary file cannot carry its checksum, so its text twin does.
std::string twinLine(const std::string& name, std::string_view content) {
  return fmt::format("# {} has the checksum {:08x}.\n", name, maskedCrc32c(content));
}

/// Takes a copy, from which it removes what would keep TensorFlow 2.19 from loading the files.
template <class Config> void addConfig(std::vector<ExportedFile>& files, const std::string& stem, Config config) {
  for (const FieldPath& path : settingsOf(config)) {
    if (isOnlyInVersion1(path)) {
      clearSetting(config, path);
    }
  }
  std::string comments;
  for (const std::string& field : takeNamedFields(config)) {
    comments += "# Unknown to Millrace: " + field + "\n";
  }
  files.push_back({stem + ".pb", config.SerializeAsString()});
  files.push_back({stem + ".pbtxt", fmt::format("{}\n{}{}{}", exportMarker, configText(config), comments,
                                                twinLine(files.back().name, files.back().content))});
}

void addDistributionNotes(std::vector<std::string>& notes, const Document& document,
                          const std::optional<ServiceUse>& service, bool isMultiWorker) {
  if (service && service->policy == "OFF") {
    notes.push_back(fmt::format("under the sharding policy OFF of {}, every service worker gives all the elements",
                                excerpt(service->stageName)));
  }
  if (service && isMultiWorker && !service->hasJobName) {
    notes.push_back(
        fmt::format("{} has no job_name, so every training worker gets all the elements", excerpt(service->stageName)));
  }
  if (!service && isMultiWorker &&
      document.options().distribute_options().auto_shard_policy() == proto::DistributeOptions::OFF) {
    notes.emplace_back("auto_shard_policy is OFF, so every worker gets all the elements");
  }
}

void addShardHazards(std::vector<std::string>& notes, const Document& document, const Plan& plan) {
  const ShardPolicy policy = plan.options.distribute_options().auto_shard_policy();
  if (!plan.output || policy == proto::DistributeOptions::OFF) {
    return;
  }
  if (const std::string obstacle = sharedOrderFor(document, plan).obstacle; !obstacle.empty()) {
    fail(ErrorCode::FailedPrecondition, "{}", obstacle);
  }
  try {
    for (const Diagnostic& hazard :
         shardHazards(plan.output, insertShards(plan.output, {2, 0, policy}), policy, plan.options)) {
      // build_dataset gives all workers one order, or refuses.
      if (hazard.kind != "unseeded_shuffle" && hazard.kind != "nondeterministic_order") {
        notes.push_back(hazard.text);
      }
    }
  } catch (const Error& error) {
    notes.push_back(error.message);
  }
}

} // namespace

std::vector<std::string> exportNotes(const Document& document, const ExportSettings& settings) {
  std::vector<std::string> notes;
  const auto note = [&](const std::string& text, const std::vector<std::string>& names) {
    if (!names.empty()) {
      notes.push_back(text + ": " + joined(names));
    }
  };
  std::vector<std::string> lacking;
  for (const FieldPath& path :
       settings.isVersion1() ? settingsAfterVersion1(document.options()) : settingsOf(document.options())) {
    if (settings.isVersion1() || isOnlyInVersion1(path)) {
      lacking.push_back(settingName(path));
    }
  }
  if (settings.isVersion1() && document.run_options().experimental().has_run_handler_pool_options()) {
    lacking.emplace_back("experimental.run_handler_pool_options");
  }
  note(settings.isVersion1() ? "settings that TensorFlow 1.15 lacks are left out"
                             : "settings that only TensorFlow 1.15 has are left out, except from build_options_v1()",
       lacking);
  std::vector<std::string> lackingStages;
  const std::vector<const proto::Stage*> exported = stagesOfOutputs(document);
  std::vector<std::string> looseStages;
  for (const proto::Stage& stage : document.stages()) {
    if (std::ranges::count(exported, &stage) == 0) {
      looseStages.push_back(stage.name());
    }
  }
  note("stages that feed no output are left out", looseStages);
  for (const proto::Stage* stage : exported) {
    if (!stage->bypassed() && isLeftOutOfExport(*stage, settings.target)) {
      lackingStages.push_back(stage->name());
    }
  }
  note(settings.isVersion1() ? "stages that TensorFlow 1.15 lacks are left out"
                             : "stages that only TensorFlow 1.15 has are left out",
       lackingStages);
  if (document.options().slack() && prefetchForSlack(document) == nullptr) {
    notes.emplace_back("slack has no effect, because the pipeline does not end in a prefetch");
  }
  Document copy = document;
  note("unknown fields from a text file are only comments in options.pbtxt", takeNamedFields(*copy.mutable_options()));
  note("unknown fields from a text file are only comments in run_options.pbtxt",
       takeNamedFields(*copy.mutable_run_options()));
  note("unknown fields are in options.pb, but build_options() cannot set them", unknownFieldNames(copy.options()));
  for (const auto& problems : {rangeProblems(copy.options()), rangeProblems(copy.run_options())}) {
    for (const Error& problem : problems) {
      notes.push_back(problem.message);
    }
  }
  return notes;
}

Export makeExport(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                  const std::filesystem::path& directory, const ExportSettings& settings) {
  if (settings.isVersion1() && settings.isMultiWorker) {
    invalid("the export for MultiWorkerMirroredStrategy needs TensorFlow 2; in 1.15, give build_dataset() num_workers "
            "and worker_index");
  }
  if (settings.usesEngine && settings.isMultiWorker) {
    invalid("MultiWorkerMirroredStrategy splits the files of TensorFlow's own readers; export for TensorFlow 2.19");
  }
  const PythonListing listing = listPython(document, plan, baseDirectory, directory, settings);
  Export result{{{"pipeline.py", listing.text}}, exportNotes(document, settings)};
  result.notes.insert(result.notes.end(), listing.notes.begin(), listing.notes.end());
  addConfig(result.files, "options", document.options());
  addConfig(result.files, "run_options", runOptionsFor(document.run_options(), settings.target));
  const auto addPython = [&](const char* name, const std::string& text) {
    result.files.push_back({name, fmt::format("{}\n{}", exportMarker, text)});
  };
  const std::optional<ServiceUse> service = settings.usesService ? findServiceUse(document, plan) : std::nullopt;
  if (service) {
    addPython("data_service.py", dataServicePython(*service));
  }
  if (settings.isMultiWorker) {
    addPython("multi_worker.py", multiWorkerPython(service.has_value()));
  }
  if (settings.hasJobs) {
    addPython("keras_job.py", kerasJobPython(settings, document));
    addPython("session_job.py", sessionJobPython());
  }
  addDistributionNotes(result.notes, document, service, settings.isMultiWorker);
  if (settings.isMultiWorker && !service) {
    addShardHazards(result.notes, document, plan);
  }
  for (ExportedFile& file : result.files) {
    file.content = isBinary(file) ? file.content : withChecksumLine(file.content);
  }
  return result;
}

std::vector<std::string> filesToSpare(const std::vector<ExportedFile>& files, const std::filesystem::path& directory) {
  const auto contentOf = [&](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(directory / name, ignored) ? std::optional(readTextFile(directory / name))
                                                                       : std::nullopt;
  };
  std::vector<std::string> names;
  for (const ExportedFile& file : files) {
    const std::optional<std::string> old = contentOf(file.name);
    const std::string text = isBinary(file) ? contentOf(file.name + "txt").value_or("") : old.value_or("");
    const bool isAsExported = old && isAsWritten(text) && text.starts_with(exportMarker) &&
                              (!isBinary(file) || text.find(twinLine(file.name, *old)) != std::string::npos);
    if (old && (isReadOnly(directory / file.name) || (!isAsExported && *old != file.content))) {
      names.push_back(file.name);
    }
  }
  return names;
}

void writeExport(const std::vector<ExportedFile>& files, const std::filesystem::path& directory) {
  std::error_code problem;
  std::filesystem::create_directories(directory, problem);
  if (problem) {
    errno = problem.value();
    failFromErrno("create the folder", directory.string());
  }
  std::list<AtomicFile> pending;
  for (const ExportedFile& file : files) {
    pending.emplace_back(directory / file.name).write(file.content);
  }
  for (AtomicFile& file : pending) {
    file.flush();
  }
  for (AtomicFile& file : pending) {
    file.commit();
  }
}

} // namespace millrace
