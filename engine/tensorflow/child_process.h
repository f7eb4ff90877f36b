#pragma once

#include <filesystem>
#include <string>
#include <sys/types.h>
#include <vector>

namespace millrace {

/// A process that leads a group, with a socket as its standard input. Destruction ends the group.
class ChildProcess {
public:
  /// An empty `directory` is the working directory.
  ChildProcess(std::vector<std::string> words, const std::filesystem::path& output,
               const std::filesystem::path& directory = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  bool hasExited() const;
  /// Gives the status from waitpid.
  int end();

  pid_t id = 0;
  int socket = -1;
};

/// Ends the child's group and removes the folder if its own socket closes, which only the death of Millrace does.
ChildProcess guardOf(const ChildProcess& child, const std::filesystem::path& folder);
/// Such as "exited with status 1".
std::string describeExit(int status);

} // namespace millrace
