#include "app/cli/pipeline_file.h"

#include "engine/capture/settling.h"
#include "engine/document/document_edits.h"
#include "engine/io/atomic_file.h"
#include "engine/profile/profile_file.h"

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

std::vector<PathMapping> pathMappingsOf(const CommandLine& line, const std::filesystem::path& baseDirectory) {
  std::vector<PathMapping> mappings;
  for (const std::string& given : line.pathMappings) {
    const std::size_t sign = given.rfind('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == given.size()) {
      invalid("--map-path takes PREFIX=LOCAL, such as gs://bucket/train=sample, not {}", excerpt(given));
    }
    const std::filesystem::path local = given.substr(sign + 1);
    if (std::error_code ignored; !std::filesystem::exists(local, ignored)) {
      fail(ErrorCode::NotFound, "the local sample {} does not exist", local.string());
    }
    mappings.push_back(
        {given.substr(0, sign), local.is_absolute() ? local : std::filesystem::proximate(local, baseDirectory / ".")});
  }
  return mappings;
}

PipelineFile::PipelineFile(const CommandLine& line) : line_(line), isScript_(asciiLower(line.file).ends_with(".py")) {
  if (asciiLower(line.file).ends_with(".ipynb")) {
    invalid("{0} is a notebook; make a document of it with: millrace-cli capture --output job.millrace {0}", line.file);
  }
  std::filesystem::path base;
  if (!isScript_) {
    if (holdsProfile(line.file)) {
      ProfiledRun run = loadProfile(line.file);
      document_ = std::move(run.document);
      base = run.baseDirectory;
    } else {
      document_ = openDocumentFile(line.file);
      base = baseDirectoryOf(document_, line.file);
    }
    storedFirst_ = outputsOf(document_).front().name();
    document_ = withOutputFirst(std::move(document_), line.dataset);
  }
  environment = std::make_shared<Environment>(
      base, [](const Diagnostic& warning) { printToErrors("warning: " + warning.describe()); }, printToErrors);
  for (const PathMapping& mapping :
       pathMappingsOf(line, std::filesystem::absolute(environment->baseDirectory() / "."))) {
    mapPath(document_, mapping.prefix, mapping.local);
  }
  environment->mapPaths(pathMappingsOf(document_));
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
  document = inStoredOrder(std::move(document));
  setBaseDirectory(document, environment->baseDirectory(), line_.output);
  const bool holdsEdits = !isScript_ && isInPlace(line_) && !isAsWritten(readTextFile(line_.file));
  writeFileAtomically(line_.output, holdsEdits ? printDocument(document) : withChecksumLine(printDocument(document)));
}

} // namespace millrace
