#include "engine/exchange/export.h"

#include "engine/core/text.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/pipeline/config_files.h"
#include "engine/pipeline/unknown_fields.h"
#include "engine/stages/option_fields.h"
#include "engine/stages/registry.h"
#include <list>

namespace millrace {

namespace {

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
  files.push_back({stem + ".pbtxt", fmt::format("{}\n{}{}", exportMarker, configText(config), comments)});
}

} // namespace

std::vector<std::string> exportNotes(const Document& document) {
  std::vector<std::string> notes;
  const auto note = [&](const std::string& text, const std::vector<std::string>& names) {
    if (!names.empty()) {
      notes.push_back(text + ": " + joined(names));
    }
  };
  std::vector<std::string> old;
  for (const FieldPath& path : settingsOf(document.options())) {
    if (isOnlyInVersion1(path)) {
      old.push_back(settingName(path));
    }
  }
  note("settings that only TensorFlow 1.15 has are left out, except from build_options_v1()", old);
  std::vector<std::string> oldStages;
  for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
    if (!stage->bypassed() && stageNamed(stage->op()).traits.isOnlyInVersion1) {
      oldStages.push_back(stage->name());
    }
  }
  note("stages that only TensorFlow 1.15 has are left out", oldStages);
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

std::vector<ExportedFile> exportFiles(const Document& document, const Plan& plan,
                                      const std::filesystem::path& baseDirectory,
                                      const std::filesystem::path& directory) {
  std::vector<ExportedFile> files = {{"pipeline.py", exportPython(document, plan, baseDirectory, directory)}};
  addConfig(files, "options", document.options());
  addConfig(files, "run_options", document.run_options());
  return files;
}

std::vector<std::string> foreignFilesInTheWay(const std::vector<ExportedFile>& files,
                                              const std::filesystem::path& directory) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const ExportedFile& file : files) {
    // A binary file cannot carry the marker, so its text twin speaks for it.
    const std::filesystem::path marked = directory / (file.name.ends_with(".pb") ? file.name + "txt" : file.name);
    const bool isOurs =
        std::filesystem::is_regular_file(marked, ignored) && readTextFile(marked).starts_with(exportMarker);
    if (!isOurs && std::filesystem::exists(directory / file.name, ignored)) {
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
