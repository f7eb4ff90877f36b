#include "engine/patching/patched_program.h"

#include "engine/capture/settling.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/import/import.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/patching/argument_writer.h"
#include "engine/patching/change_writer.h"
#include "engine/tuning/epochs.h"

namespace millrace {

namespace {

/// The same whichever output comes first.
std::string keyOf(const Document& document) {
  Document stages;
  *stages.mutable_stages() = document.stages();
  return document.definitions() + pipelineFingerprint(stages);
}

std::string opsOf(const Document& document) {
  std::vector<std::string> ops;
  for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
    ops.push_back(stage->op());
  }
  std::ranges::sort(ops);
  return joined(ops);
}

std::vector<PathMapping> layOut(const FileTexts& files, const ScratchDirectory& folder) {
  std::vector<PathMapping> copies;
  for (const auto& [name, text] : files) {
    writeFileAtomically(copies.emplace_back(name, folder.path() / fmt::format("patched-{}", copies.size())).local,
                        text);
  }
  return copies;
}

} // namespace

PatchedProgram::PatchedProgram(ProgramSource source)
    : source_(std::move(source)), baseDirectory_(source_.program.directory), original_(build({})) {}

std::filesystem::path PatchedProgram::documentPath() const {
  return source_.documentPath.empty() ? scratch_.path() / "job.millrace"
                                      : std::filesystem::absolute(source_.documentPath);
}

/// A script may lie outside the folder in which it runs.
std::filesystem::path PatchedProgram::codeFolder() const {
  return source_.script.starts_with("..") ? (baseDirectory_ / source_.script).lexically_normal().parent_path()
                                          : baseDirectory_;
}

std::string PatchedProgram::run(const FileTexts& files, std::vector<std::string> flags,
                                const ScratchDirectory& folder) const {
  flags.insert(flags.end(), {"--output", documentPath().string(), "--no-samples", "--pinned"});
  for (const PathMapping& copy : layOut(files, folder)) {
    flags.insert(flags.end(), {"--overlay", (codeFolder() / copy.prefix).string(), copy.local});
  }
  Program program = source_.program;
  program.words.insert(program.words.begin(), {"PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"});
  std::string output;
  program.onOutput = [&](std::string_view text) { output += text; };
  try {
    runUnderCapture(program, flags, folder);
  } catch (const Error& error) {
    if (error.code != ErrorCode::FailedPrecondition) {
      throw;
    }
    const std::string_view said = trimmed(output);
    fail(error.code, "{} fails{}: {}", commandText(source_.program.words), files.empty() ? "" : " with the change",
         trimmed(said.substr(said.rfind('\n') + 1)));
  }
  return readTextFile(folder.path() / "results.json");
}

Document PatchedProgram::build(const FileTexts& files) {
  const ScratchDirectory folder;
  const std::stop_token& stop = source_.program.python.stop;
  Document document;
  if (source_.script.empty()) {
    run(files, {}, folder);
    document = loadDocument(folder.path() / "capture.millrace");
    baseDirectory_ = baseDirectoryOf(document, documentPath());
    *document.mutable_command()->mutable_words() = {source_.program.words.begin(), source_.program.words.end()};
    document = withOutputFirst(settleCapture(std::move(document), baseDirectory_, stop), source_.dataset);
    arrangeStages(document);
  } else {
    Environment environment(baseDirectory_);
    std::vector<PathMapping> copies = layOut(files, folder);
    for (PathMapping& copy : copies) {
      copy.prefix = (codeFolder() / copy.prefix).lexically_proximate(baseDirectory_).string();
    }
    environment.mapPaths(copies);
    document = importScript({readTextFile(environment.resolve(source_.script)), source_.script, source_.dataset},
                            environment, stop);
    document.clear_path_mappings();
  }
  if (source_.epochs > 0) {
    document.mutable_training()->set_epochs(source_.epochs);
  }
  // Stages get other ids with each build, and outputs keep their names.
  const std::vector<Wire> wires = wiresOf(document);
  for (const proto::Stage& stage : document.stages()) {
    if (std::ranges::count(wires, stage.id(), &Wire::from) == 0) {
      addOutput(document, fmt::format("{}{}", looseBranchMark, document.other_outputs_size()), stage.id());
    }
  }
  const Document found = document;
  document = withNamedSettings(std::move(document), ProgramText(codeFolder(), files, found));
  files_[keyOf(document)] = files;
  return document;
}

const FileTexts& PatchedProgram::filesOf(const Document& built) const { return files_.at(keyOf(built)); }

FileTexts PatchedProgram::filesWith(const Document& before, const Document& after) const {
  ProgramText text(codeFolder(), filesOf(before), before);
  return writeChange(text, before, after);
}

CodeWriting PatchedProgram::writing() {
  return {[this](const Document& before, const Document& after) { filesWith(before, after); },
          [this](const Document& before, const Document& after) {
            const FileTexts files = filesWith(before, after);
            for (const auto& [name, text] : files) {
              untouched_.try_emplace(name, readWholeFile(Environment(codeFolder()), name).text());
            }
            const std::vector<proto::Output> outputs = outputsOf(before);
            Document built = build(files);
            // The outputs go back into the order that they had.
            built = withOutputFirst(std::move(built), outputs.front().name());
            std::sort(built.mutable_other_outputs()->begin(), built.mutable_other_outputs()->end(),
                      [&](const proto::Output& left, const proto::Output& right) {
                        return std::ranges::find(outputs, left.name(), &proto::Output::name) <
                               std::ranges::find(outputs, right.name(), &proto::Output::name);
                      });
            if (opsOf(built) != opsOf(after)) {
              invalid("the program would then build other stages than it should");
            }
            return built;
          }};
}

CodePatch PatchedProgram::patchFor(const Document& built) const {
  CodePatch patch{source_.script.empty() ? source_.program.directory : codeFolder()};
  for (const auto& [name, text] : filesOf(built)) {
    const std::string shown = std::filesystem::proximate(codeFolder() / name, patch.folder).string();
    patch.before[shown] = untouched_.at(name);
    patch.after[shown] = text;
  }
  return patch;
}

Document PatchedProgram::plain(Document built) {
  for (const proto::Output& output : outputsOf(built)) {
    if (output.name().starts_with(looseBranchMark)) {
      removeOutput(built, outputNodeId(output.name()));
    }
  }
  return withoutNamedSettings(std::move(built));
}

} // namespace millrace
