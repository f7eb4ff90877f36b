#include "app/cli/patch_output.h"

#include "app/cli/pipeline_file.h"
#include "engine/io/atomic_file.h"

namespace millrace {

ProgramSource programToPatch(const CommandLine& line, const PythonSettings& python) {
  const auto isProgram = [](const std::string& path) {
    return asciiLower(path).ends_with(".py") || asciiLower(path).ends_with(".ipynb");
  };
  if (isProgram(line.patch) || isProgram(line.output) || (line.patch == line.output && !line.patch.empty())) {
    invalid("give the patch a name that ends in .diff, and a document one that ends in .millrace");
  }
  if (!line.pathMappings.empty()) {
    unsupported("a patch is proved by running the program, which knows nothing of --map-path");
  }
  requireReplaceable(line, line.patch, OutputKind::Patch);
  requireReplaceable(line, line.output, OutputKind::WrittenDocument);
  ProgramSource source;
  if (isProgram(line.file)) {
    source = sourceOfFile(line.file, std::filesystem::current_path(), python);
  } else {
    const Document document = loadDocument(line.file);
    source = sourceOfDocument(document, baseDirectoryOf(document, line.file), python);
  }
  source.dataset = line.dataset;
  source.epochs = line.epochs;
  source.documentPath = line.output;
  return source;
}

void writeCodeChange(const CommandLine& line, const CodeChange& change) {
  writeFileAtomically(line.patch, change.patch.unifiedDiff());
  if (!line.output.empty()) {
    Document document = change.document;
    setBaseDirectory(document, change.baseDirectory, line.output);
    writeFileAtomically(line.output, withChecksumLine(printDocument(document)));
  }
  if (!change.patch.after.empty()) {
    printToErrors(fmt::format("To apply it, run in {}: patch -p1 < {}", change.patch.folder.string(),
                              commandText({std::filesystem::proximate(line.patch, change.patch.folder).string()})));
  }
}

} // namespace millrace
