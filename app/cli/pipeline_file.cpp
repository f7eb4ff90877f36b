#include "app/cli/pipeline_file.h"

#include "engine/io/atomic_file.h"

namespace millrace {

namespace {

bool isInPlace(const CommandLine& line) {
  std::error_code ignored;
  return std::filesystem::equivalent(line.file, line.output, ignored);
}

} // namespace

void requireReplaceable(const CommandLine& line, const std::string& path, OutputKind kind,
                        std::vector<std::filesystem::path> inputs) {
  inputs.emplace_back(line.file);
  if (!line.force && !path.empty()) {
    refuseToReplace(path, reasonToSpare(path, kind, inputs));
  }
}

void PipelineFile::requireDocumentOutput() const {
  if (asciiLower(line_.output).ends_with(".py")) {
    invalid("{} would be taken for a script; give the document a name that ends in .millrace", line_.output);
  }
  // A document that is changed in place loses nothing but what was asked for.
  if (isScript_ || !isInPlace(line_)) {
    requireReplaceable(line_, line_.output, OutputKind::WrittenDocument);
  } else if (!line_.force) {
    refuseToReplace(line_.output, reasonToSpare(line_.output, OutputKind::Document));
  }
}

void PipelineFile::writeDocument(Document document) const {
  requireDocumentOutput();
  setBaseDirectory(document, environment->baseDirectory(), line_.output);
  const bool holdsEdits = !isScript_ && isInPlace(line_) && !isAsWritten(readTextFile(line_.file));
  writeFileAtomically(line_.output, holdsEdits ? printDocument(document) : withChecksumLine(printDocument(document)));
}

} // namespace millrace
