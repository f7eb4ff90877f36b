#include "engine/formats/spared_files.h"

#include "engine/core/text.h"
#include "engine/formats/file_kind.h"
#include "engine/formats/record_recovery.h"
#include "engine/formats/tfrecord.h"
#include "engine/io/block_reader.h"
#include <unistd.h>

namespace millrace {

namespace {

std::string checksumLineFor(std::string_view text) {
  return fmt::format("# Millrace replaces this file only while it has the checksum {:08x}.\n", maskedCrc32c(text));
}

/// The first bytes, decompressed if it is a compressed record file. Empty if they cannot be read.
std::string startOf(const std::filesystem::path& path, bool decompresses, bool& isEmpty) {
  constexpr std::int64_t enough = 4096;
  try {
    const Compression compression = decompresses ? recordCompressionOf(path.string()) : Compression::None;
    BlockReader file(decompressing(openFile(Environment(), path.string()), compression, path.string()), path.string());
    file.require(enough);
    isEmpty = file.available().empty();
    return std::string(file.available().substr(0, enough));
  } catch (const Error&) {
    return "";
  }
}

bool isDocumentStart(std::string_view start) {
  return std::ranges::any_of(splitText(start, '\n'),
                             [](std::string_view line) { return line.find("format_version:") <= 3; });
}

/// What the file should have been, if it is something else.
std::string_view missedKind(const std::filesystem::path& path, std::string_view start, OutputKind kind) {
  const std::string ending = asciiLower(path.extension().string());
  switch (kind) {
  case OutputKind::Document:
  case OutputKind::WrittenDocument:
    return isDocumentStart(start) ? "" : "a Millrace document";
  case OutputKind::Profile:
    return start.starts_with("MILLRACE PROFILE") || start.starts_with("MILLRACE CAPTURE") ? "" : "a profile";
  case OutputKind::Checkpoint:
    return start.starts_with("MILLRACE CHECKPOINT") ? "" : "a checkpoint";
  case OutputKind::Trace:
    return start.starts_with(R"({"displayTimeUnit":"ms","otherData":{"notes":)") ? "" : "a trace that Millrace wrote";
  case OutputKind::StageTable:
    return start.starts_with("name,op,elements,bytes,") ? "" : "a table that Millrace wrote";
  case OutputKind::Records:
    return startsWithRecordHeader(start) ? "" : "a TFRecord file";
  case OutputKind::Patch:
    return start.starts_with("--- a/") ? "" : "a patch that Millrace wrote";
  case OutputKind::Picture:
    return ending == ".png" || ending == ".svg" || ending == ".pdf" ? "" : "a picture";
  default:
    return ending == ".pb" || ending == ".pbtxt" ? "" : "a file of options";
  }
}

} // namespace

bool isReadOnly(const std::filesystem::path& path) {
  using std::filesystem::perms;
  std::error_code ignored;
  // The system lets root write anything, but the owner's intent is the same.
  const perms writing = perms::owner_write | perms::group_write | perms::others_write;
  return std::filesystem::is_regular_file(path, ignored) &&
         ((std::filesystem::status(path, ignored).permissions() & writing) == perms::none ||
          ::access(path.c_str(), W_OK) != 0);
}

std::string reasonToSpare(const std::filesystem::path& path, OutputKind kind,
                          const std::vector<std::filesystem::path>& inputs) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return "";
  }
  if (std::ranges::any_of(inputs, [&](const std::filesystem::path& input) {
        return std::filesystem::equivalent(input, path, ignored);
      })) {
    return "is one of the inputs";
  }
  if (isReadOnly(path)) {
    return "is read-only";
  }
  bool isEmpty = false;
  const std::string start = startOf(path, kind == OutputKind::Records, isEmpty);
  if (isEmpty) {
    return "";
  }
  if (const std::string_view missed = missedKind(path, start, kind); !missed.empty()) {
    return fmt::format("is not {}", missed);
  }
  return kind == OutputKind::WrittenDocument && !isAsWritten(readTextFile(path))
             ? "has been edited, or was not written by a command"
             : "";
}

void refuseToReplace(const std::filesystem::path& path, const std::string& reason) {
  if (!reason.empty()) {
    fail(ErrorCode::AlreadyExists,
         "{} {}, so it was not replaced; choose another name, or pass --force on the command line", path.string(),
         reason);
  }
}

std::string withChecksumLine(std::string text) {
  text += text.ends_with('\n') ? "" : "\n";
  return text += checksumLineFor(text);
}

bool isAsWritten(std::string_view text) {
  const std::size_t body = text.size() - std::min(text.size(), checksumLineFor("").size());
  return text.substr(body) == checksumLineFor(text.substr(0, body));
}

} // namespace millrace
