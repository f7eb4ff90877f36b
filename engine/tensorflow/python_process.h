#pragma once

#include "engine/io/scratch_directory.h"
#include "engine/tensorflow/child_process.h"
#include <stop_token>

namespace millrace {

struct PythonSettings {
  /// MILLRACE_PYTHON; empty if it is not set.
  static std::string interpreterFromEnvironment();

  std::string program() const { return interpreter.empty() ? "python3" : interpreter; }

  /// A path, or a name to look up in PATH. Empty stands for python3.
  std::string interpreter = interpreterFromEnvironment();
  /// A longer silence counts as a hang.
  double patienceSeconds = 120;
  std::stop_token stop;
  /// How messages end that tell the user to change the interpreter, or the patience.
  std::string howToChoose = "name the Python that has TensorFlow 2 with --python or MILLRACE_PYTHON";
  std::string howToWait = "allow more with --timeout";
  /// Lets it run the code of a document that Millrace has not found harmless.
  bool isTrusted = false;
  std::string howToTrust = "pass --trust if Python may run it";
};

/// A Python program in a process group of its own, with a socket as its standard input. A crash, a hang or a wrong
/// interpreter fails with the remedy. The group and the folder go with this object, or with Millrace if that is killed.
class PythonProcess {
public:
  PythonProcess(PythonSettings settings, std::string_view program);
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess();

  /// For files that it is to read or write. The program lies there too.
  const std::filesystem::path& folder() const { return folder_.path(); }
  void sendLine(const std::string& line);
  /// Eight little-endian bytes of length, then the content. `workSeconds` is silence that the request itself asks for.
  std::string receiveFrame(double workSeconds = 0);
  /// Receives the program's first frame, `{"version": …}` or `{"missing": why}`, and gives TensorFlow's version. Fails
  /// unless that is 2 or later.
  std::string receiveTensorFlowVersion();

private:
  ChildProcess startPython(std::string_view program) const;
  std::string receive(std::size_t size, double patienceSeconds);
  [[noreturn]] void failOnExit();

  PythonSettings settings_;
  ScratchDirectory folder_;
  ChildProcess python_;
  ChildProcess guard_;
  bool hasSpoken_ = false;
};

} // namespace millrace
