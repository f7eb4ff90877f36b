#include "engine/tensorflow/child_process.h"

#include "engine/core/error.h"
#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace millrace {

ChildProcess::ChildProcess(std::vector<std::string> words, const std::filesystem::path& output,
                           const std::filesystem::path& directory) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    failFromErrno("connect to", words.front());
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  if (!directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const int problem = ::posix_spawnp(&id, pointers.front(), &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (problem != 0) {
    ::close(ends[0]);
    fail(ErrorCode::NotFound, "cannot start {}: {}", words.front(), std::strerror(problem));
  }
  socket = ends[0];
}

ChildProcess::~ChildProcess() {
  end();
  ::close(socket);
}

bool ChildProcess::hasExited() const {
  siginfo_t exited{};
  return id == 0 || ::waitid(P_PID, id, &exited, WEXITED | WNOHANG | WNOWAIT) != 0 || exited.si_pid != 0;
}

int ChildProcess::end() {
  int status = 0;
  if (const pid_t leader = std::exchange(id, 0); leader != 0) {
    ::kill(-leader, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(leader, &status, 0));
  }
  return status;
}

ChildProcess guardOf(const ChildProcess& child, const std::filesystem::path& folder) {
  constexpr const char* script = R"(read -r _; kill -s KILL -- "-$0"; rm -rf -- "$1")";
  return {{"/bin/sh", "-c", script, std::to_string(child.id), folder.string()}, "/dev/null"};
}

std::string describeExit(int status) {
  return WIFSIGNALED(status) ? fmt::format("was ended by the signal \"{}\"", ::strsignal(WTERMSIG(status)))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

} // namespace millrace
