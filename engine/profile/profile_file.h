#pragma once

#include "engine/document/document.h"
#include "engine/profile/machine.h"
#include "engine/profile/profile.h"

namespace millrace {

constexpr int profileFormatVersion = 1;

/// A run with all that is needed to read it elsewhere.
struct ProfiledRun {
  std::shared_ptr<const Profile> profile;
  /// As it was measured.
  Document document;
  /// Where the document's relative paths start.
  std::filesystem::path baseDirectory;
  Machine machine = Machine::current();
  std::chrono::system_clock::time_point takenAt = std::chrono::system_clock::now();
};

/// By its name, or else by its first line.
bool holdsProfile(const std::filesystem::path& path);
/// Leaves any old file whole on failure.
void saveProfile(const ProfiledRun& run, const std::filesystem::path& path);
/// Reads captures too. Fails, naming the file, if it is damaged or from a newer version.
ProfiledRun loadProfile(const std::filesystem::path& path);
ProfiledRun parseProfile(std::string_view bytes, const std::filesystem::path& path);
/// From a capture's JSON. One of a run that has yet to end counts as stopped.
Profile parseCapturedProfile(std::string_view json, const std::string& fileName);

} // namespace millrace
