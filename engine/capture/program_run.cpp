#include "engine/capture/program_run.h"

#include "engine/core/text.h"
#include "engine/function/function.h"
#include "engine/tensorflow/capture_helper.h"
#include <fstream>
#include <poll.h>
#include <sys/socket.h>

namespace millrace {

namespace {

/// All before it starts Python: the interpreter, its own flags, and any launcher such as `env`.
std::size_t startOfProgram(const Program& program) {
  const std::vector<std::string>& words = program.words;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::error_code ignored;
    const bool isScript = i > 0 && words[i - 1].find("python") != std::string::npos &&
                          std::filesystem::is_regular_file(program.directory / words[i], ignored);
    if (words[i] == "-m" || words[i].ends_with(".py") || words[i].ends_with(".ipynb") || isScript) {
      return i;
    }
  }
  invalid("the command {} names no script, notebook or -m MODULE; write it as in: python train.py --epochs 3",
          excerpt(commandText(words)));
}

} // namespace

void runUnderCapture(const Program& program, const std::vector<std::string>& flags, const ScratchDirectory& folder) {
  if (std::error_code ignored; !std::filesystem::is_directory(program.directory, ignored)) {
    fail(ErrorCode::NotFound, "the program's folder {} does not exist", program.directory.string());
  }
  const auto start = program.words.begin() + static_cast<std::ptrdiff_t>(startOfProgram(program));
  std::vector<std::string> words(program.words.begin(), start);
  if (words.empty() || words.back().find('=') != std::string::npos) {
    words.push_back(program.python.program());
  }
  if (words.front().find('=') != std::string::npos) {
    words.insert(words.begin(), "env");
  }
  words.insert(words.end(), {"-u", writeCaptureHelper(folder.path()).string(), "--results", folder.path().string()});
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("--");
  words.insert(words.end(), start, program.words.end());

  const std::filesystem::path log = folder.path() / "output";
  ChildProcess child(words, log, program.directory);
  const ChildProcess guard = guardOf(child, folder.path());
  // A program that asks a question must not wait for ever.
  ::shutdown(child.socket, SHUT_WR);
  std::ifstream output(log, std::ios::binary);
  for (bool hadExited = false; !hadExited;) {
    checkStop(program.python.stop);
    constexpr int pollMilliseconds = 20;
    ::poll(nullptr, 0, pollMilliseconds);
    hadExited = child.hasExited();
    output.clear();
    if (const std::string text(std::istreambuf_iterator<char>(output), {}); !text.empty()) {
      program.onOutput(text);
    }
  }
  if (const int status = child.end(); status != 0 || !std::filesystem::exists(folder.path() / "results.json")) {
    fail(ErrorCode::FailedPrecondition,
         "{} {} before a dataset was captured, so nothing was written; its output says why", commandText(program.words),
         describeExit(status));
  }
}

std::string commandText(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool isPlain = !word.empty() && word.find_first_of(" \t\n\"'\\$`*?[]{}()<>|&;#~!") == std::string::npos;
    quoted.push_back(isPlain ? word : "'" + replacedAll(word, "'", R"('\'')") + "'");
  }
  return joined(quoted, " ");
}

std::vector<std::string> commandWords(std::string_view text) {
  std::vector<std::string> words;
  bool isInWord = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quote == 0 && isAsciiSpace(text[i])) {
      isInWord = false;
      continue;
    }
    std::string& word = std::exchange(isInWord, true) ? words.back() : words.emplace_back();
    const bool escapes = text[i] == '\\' && i + 1 < text.size() && (quote == 0 || (quote == '"' && text[i + 1] == '"'));
    if (quote == 0 ? text[i] == '"' || text[i] == '\'' : text[i] == quote) {
      quote = quote == 0 ? text[i] : '\0';
    } else {
      word += text[escapes ? ++i : i];
    }
  }
  if (quote != 0) {
    invalid("the command has a {} that is never closed", quote);
  }
  return words;
}

} // namespace millrace
