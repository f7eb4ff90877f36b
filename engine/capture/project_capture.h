#pragma once

#include "engine/capture/program_run.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/profiler.h"

namespace millrace {

struct CaptureRequest {
  Program program;
  /// Where the document is to be stored. Its arrays are written beside that place.
  std::filesystem::path documentPath;
  /// Real training steps to run and time.
  std::int64_t steps = 0;
  /// Also profiles the first output in TensorFlow.
  bool wantsProfile = false;
  std::vector<PathMapping> pathMappings;
};

struct CapturedProject {
  /// Settled and laid out, and not yet stored.
  Document document;
  std::filesystem::path baseDirectory;
  std::optional<ProfiledRun> run;
  /// As sentences: what was captured, what runs on the engine, and what was compared.
  std::vector<std::string> findings;
  /// Empty unless the engine's first elements differ from the program's.
  std::string difference;
};

/// Runs the program until it would train. Fails, having written nothing, if the program fails or makes no dataset.
CapturedProject captureProject(const CaptureRequest& request);

/// With no interpreter chosen, a trusted document's own is taken, if it is on this machine.
PythonSettings pythonFor(const Document& document, PythonSettings python);
/// Whether a profile of the first output in TensorFlow has to run the document's command, since only Python can run one
/// of its stages.
bool needsProgramToProfile(const Document& document);
/// The program that the document was captured from.
Program programOf(const Document& document, const std::filesystem::path& baseDirectory, const PythonSettings& python);
/// Runs the document's command again, which needs trust, and profiles the document's first output there. Fails if the
/// program no longer builds the document's stages.
std::shared_ptr<const Profile> profileByProgram(const Document& document, const std::filesystem::path& baseDirectory,
                                                const ProfileRequest& request, const Program& program);

} // namespace millrace
