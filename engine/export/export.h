#pragma once

#include "engine/export/export_settings.h"
#include "engine/pipeline/plan.h"

namespace millrace {

/// The first line of each text file of an export.
constexpr std::string_view exportMarker = "# Exported by Millrace.";

struct ExportedFile {
  std::string name;
  std::string content;
};

struct Export {
  std::vector<ExportedFile> files;
  /// What the user must be told: what is left out or out of range, and what will not work as the document says.
  std::vector<std::string> notes;
};

/// The text of pipeline.py for a folder at `directory`. `plan` must be the document's, made with `baseDirectory`.
/// A stage that only TensorFlow can run is exported as it is. Fails if the stages are not wired up or do not parse.
std::string exportPython(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                         const std::filesystem::path& directory, const ExportSettings& settings = {});

/// pipeline.py, options.pb, options.pbtxt, run_options.pb and run_options.pbtxt, then the files that the settings and a
/// service stage add. The last line of each text file holds its checksum.
Export makeExport(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                  const std::filesystem::path& directory, const ExportSettings& settings = {});
inline std::vector<ExportedFile> exportFiles(const Document& document, const Plan& plan,
                                             const std::filesystem::path& baseDirectory,
                                             const std::filesystem::path& directory,
                                             const ExportSettings& settings = {}) {
  return makeExport(document, plan, baseDirectory, directory, settings).files;
}

/// Those of an export's notes that follow from the document alone.
std::vector<std::string> exportNotes(const Document& document, const ExportSettings& settings = {});

/// The names of the files in `directory` that an export would replace, but that are read-only or not as an export wrote
/// them.
std::vector<std::string> filesToSpare(const std::vector<ExportedFile>& files, const std::filesystem::path& directory);

/// Creates the folder if need be. Each file is replaced whole, and only once all have been written.
void writeExport(const std::vector<ExportedFile>& files, const std::filesystem::path& directory);

} // namespace millrace
