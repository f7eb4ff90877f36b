#include "engine/exchange/export.h"

#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include <google/protobuf/text_format.h>
#include <list>

namespace millrace {

namespace {

void addConfig(std::vector<ExportedFile>& files, const std::string& stem, std::string_view type,
               const google::protobuf::Message& message) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(message, &text);
  files.push_back({stem + ".pb", message.SerializeAsString()});
  files.push_back({stem + ".pbtxt", fmt::format("{}\n# proto-message: {}\n{}", exportMarker, type, text)});
}

} // namespace

std::vector<ExportedFile> exportFiles(const Document& document, const Plan& plan,
                                      const std::filesystem::path& baseDirectory,
                                      const std::filesystem::path& directory) {
  std::vector<ExportedFile> files = {{"pipeline.py", exportPython(document, plan, baseDirectory, directory)}};
  addConfig(files, "options", "tensorflow.data.Options", document.options());
  addConfig(files, "run_options", "tensorflow.RunOptions", document.run_options());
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
