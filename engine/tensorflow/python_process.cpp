#include "engine/tensorflow/python_process.h"

#include "engine/core/text.h"
#include "engine/formats/wire.h"
#include "engine/function/function.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include <chrono>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace millrace {

namespace {

constexpr int pollMilliseconds = 50;

} // namespace

std::string PythonSettings::interpreterFromEnvironment() {
  const char* chosen = std::getenv("MILLRACE_PYTHON");
  return chosen != nullptr ? chosen : "";
}

PythonProcess::PythonProcess(PythonSettings settings, std::string_view program)
    : settings_(std::move(settings)), python_(startPython(program)), guard_(guardOf(python_, folder())) {}

PythonProcess::~PythonProcess() = default;

ChildProcess PythonProcess::startPython(std::string_view program) const {
  const std::filesystem::path script = folder() / "millrace_program.py";
  writeFileAtomically(script, program);
  try {
    // A shell that was named by mistake refuses -X, and so does not run the program's lines as commands.
    return {{settings_.program(), "-B", "-X", "utf8", script.string()}, folder() / "output"};
  } catch (Error& error) {
    error.message += "; " + settings_.howToChoose;
    throw;
  }
}

void PythonProcess::failOnExit() {
  // Python closes the socket a moment before it exits, and killing it then would hide why it did.
  for (int tries = 0; tries < 40 && !python_.hasExited(); ++tries) {
    ::poll(nullptr, 0, pollMilliseconds);
  }
  guard_.end();
  const int status = python_.end();
  const std::string output = readTextFile(folder() / "output");
  std::string how = describeExit(status);
  if (!trimmed(output).empty()) {
    how += ", after printing " + pythonQuoted(splitText(trimmed(output), '\n').back().substr(0, 300));
  }
  if (!hasSpoken_) {
    fail(ErrorCode::FailedPrecondition, "{} did not load TensorFlow: it {}; {}", settings_.program(), how,
         settings_.howToChoose);
  }
  fail(ErrorCode::Internal,
       "TensorFlow's process {}; if memory ran out, shrink the buffers, and otherwise run the exported pipeline.py in "
       "{} to see all its output",
       how, settings_.program());
}

void PythonProcess::sendLine(const std::string& line) {
  const std::string bytes = line + "\n";
  if (TEMP_FAILURE_RETRY(::send(python_.socket, bytes.data(), bytes.size(), MSG_NOSIGNAL)) != std::ssize(bytes)) {
    failOnExit();
  }
}

std::string PythonProcess::receive(std::size_t size, double patienceSeconds) {
  std::string bytes;
  std::vector<char> block(std::min<std::size_t>(size, 1 << 18));
  for (auto lastHeard = std::chrono::steady_clock::now(); bytes.size() < size;) {
    checkStop(settings_.stop);
    // A child of Python may hold the socket open after Python itself has gone.
    const bool hadExited = python_.hasExited();
    if (pollfd waiting{python_.socket, POLLIN}; ::poll(&waiting, 1, pollMilliseconds) > 0) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(::read(python_.socket, block.data(), std::min(block.size(), size - bytes.size())));
      if (count <= 0) {
        failOnExit();
      }
      bytes.append(block.data(), count);
      lastHeard = std::chrono::steady_clock::now();
    } else if (hadExited) {
      failOnExit();
    } else if (std::chrono::steady_clock::now() - lastHeard > std::chrono::duration<double>(patienceSeconds)) {
      fail(ErrorCode::DeadlineExceeded, "{} gave no answer for {} and was stopped; if {} is only slow, {}{}",
           settings_.program(), formatDuration(patienceSeconds), hasSpoken_ ? "the pipeline" : "loading TensorFlow",
           settings_.howToWait, hasSpoken_ ? "" : ", and otherwise " + settings_.howToChoose);
    }
  }
  return bytes;
}

std::string PythonProcess::receiveFrame(double workSeconds) {
  const double patience = settings_.patienceSeconds + workSeconds;
  std::string frame =
      receive(loadLittleEndian<std::uint64_t>(receive(sizeof(std::uint64_t), patience).data()), patience);
  hasSpoken_ = true;
  return frame;
}

std::string PythonProcess::receiveTensorFlowVersion() {
  const nlohmann::json greeting = nlohmann::json::parse(receiveFrame());
  if (greeting.contains("missing")) {
    fail(ErrorCode::NotFound,
         "{} cannot import TensorFlow ({}); install it there with \"pip install tensorflow-cpu\", or {}",
         settings_.program(), greeting.value("missing", ""), settings_.howToChoose);
  }
  std::string version = greeting.value("version", "");
  if (version.starts_with("1.")) {
    fail(ErrorCode::FailedPrecondition, "{} has TensorFlow {}; {}", settings_.program(), version,
         settings_.howToChoose);
  }
  return version;
}

} // namespace millrace
