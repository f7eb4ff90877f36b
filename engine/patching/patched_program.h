#pragma once

#include "engine/capture/program_run.h"
#include "engine/patching/code_patch.h"
#include "engine/tuning/tuner.h"

namespace millrace {

struct ProgramSource {
  Program program;
  /// Set if the tracer can read the program, which is then this one script, relative to the program's folder.
  std::string script;
  /// The output that comes first; empty for the usual one.
  std::string dataset;
  /// 0 for the program's own.
  std::int64_t epochs = 0;
  /// Where a captured document is to be stored, so that its arrays stay; empty if nowhere.
  std::filesystem::path documentPath;
};

/// The user's program under one patch after another. None of its files is written.
class PatchedProgram {
public:
  /// Builds its document afresh, from the files as they are now.
  explicit PatchedProgram(ProgramSource source);

  const Document& original() const { return original_; }
  const std::filesystem::path& baseDirectory() const { return baseDirectory_; }
  /// For the original, and for the documents that `rebuild` has given. It must not outlive this.
  CodeWriting writing();
  const FileTexts& filesOf(const Document& built) const;
  CodePatch patchFor(const Document& built) const;
  /// Without what was added to it for patching.
  static Document plain(Document built);

  /// Runs the program under the helper with these flags, the files laid over its own, and its own draws fixed. Gives
  /// the helper's results.
  std::string run(const FileTexts& files, std::vector<std::string> flags, const ScratchDirectory& folder) const;

private:
  Document build(const FileTexts& files);
  FileTexts filesWith(const Document& before, const Document& after) const;
  std::filesystem::path documentPath() const;
  /// Where the stages' `source`s start.
  std::filesystem::path codeFolder() const;

  ProgramSource source_;
  ScratchDirectory scratch_;
  std::filesystem::path baseDirectory_;
  /// By what a document computes, the files that build it.
  std::map<std::string, FileTexts> files_;
  /// Each file as it was when it was first patched.
  FileTexts untouched_;
  Document original_;
};

} // namespace millrace
