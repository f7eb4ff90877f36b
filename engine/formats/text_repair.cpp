#include "engine/formats/text_repair.h"

#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/formats/file_kind.h"
#include "engine/io/atomic_file.h"

namespace millrace {

namespace {

bool endsLinesWithCr(std::string_view start) {
  return start.find('\n') == std::string_view::npos && start.find('\r') < start.size() - 1;
}

void copyFromUtf16(BlockReader& text, AtomicFile& repaired) {
  const bool isBigEndian = text.available().starts_with('\xfe') || text.available().starts_with('\0');
  const auto takeUnit = [&]() -> std::int32_t {
    if (!text.require(2)) {
      return 0;
    }
    const auto high = static_cast<unsigned char>(text.available()[isBigEndian ? 0 : 1]);
    const auto low = static_cast<unsigned char>(text.available()[isBigEndian ? 1 : 0]);
    text.consume(2);
    return high << 8 | low;
  };
  std::string kept;
  while (text.require(1)) {
    const std::int64_t position = text.position();
    std::int32_t code = takeUnit();
    if (code >> 10 == 0x36) {
      const std::int32_t second = takeUnit();
      code = second >> 10 == 0x37 ? 0x10000 + ((code & 0x3ff) << 10 | (second & 0x3ff)) : 0;
    }
    if (code == 0 || code >> 10 == 0x37) {
      fail(ErrorCode::DataLoss, "{} is not UTF-16 text at byte {}, so it was left as it is", text.path(), position);
    }
    if (code != 0xfeff || position > 0) {
      appendCodePoint(kept, code);
    }
    if (text.available().empty()) {
      repaired.write(std::exchange(kept, {}));
    }
  }
  repaired.write(kept);
}

void copyRepairing(BlockReader& text, TextRepair::Kind kind, AtomicFile& repaired) {
  const bool makesPlain = kind == TextRepair::Kind::PlainText;
  const bool dropsMark = makesPlain && text.available().starts_with(utf8ByteOrderMark);
  const bool replacesCr = makesPlain && !dropsMark && endsLinesWithCr(text.available());
  text.consume(dropsMark ? utf8ByteOrderMark.size() : 0);
  bool isQuoted = false;
  char last = '\n';
  for (; text.require(1); text.consume(text.available().size())) {
    std::string kept;
    for (const char c : text.available()) {
      isQuoted = isQuoted != (c == '"');
      const bool endsBlankLine = !isQuoted && (last == '\n' ? c == '\n' || c == '\r' : last == '\r' && c == '\r');
      if (makesPlain || !endsBlankLine) {
        if (!replacesCr || last != '\r' || c != '\n') {
          kept += replacesCr && c == '\r' ? '\n' : c;
        }
        last = c;
      }
    }
    repaired.write(kept);
  }
}

} // namespace

std::optional<Diagnostic> diagnoseLines(const std::string& path, std::string_view start) {
  const Remedy makingPlain = Remedy::repairing(path, TextRepair::Kind::PlainText);
  if (const Hint diagnosis = diagnoseNonText(start); !diagnosis.text.empty()) {
    return Diagnostic{.kind = "other_format",
                      .text = path + ' ' + diagnosis.text,
                      .remedy = looksLikeUtf16(start) ? makingPlain : diagnosis.remedy};
  }
  if (start.starts_with(utf8ByteOrderMark)) {
    return Diagnostic{.kind = "byte_order_mark",
                      .text = path + " starts with a byte order mark, which becomes part of its first line, here and "
                                     "in TensorFlow; save it as plain UTF-8",
                      .remedy = makingPlain};
  }
  if (endsLinesWithCr(start)) {
    return Diagnostic{
        .kind = "line_endings",
        .text = path + " ends its lines with CR alone, so it is one line, here and in TensorFlow; save it with LF",
        .remedy = makingPlain};
  }
  return std::nullopt;
}

void repairTextFile(const std::filesystem::path& file, TextRepair::Kind kind) {
  BlockReader text(openFile(Environment(), file.string()), file.string());
  text.require(16);
  const bool decodes = kind == TextRepair::Kind::PlainText && looksLikeUtf16(text.available());
  if (!decodes && !diagnoseNonText(text.available()).text.empty()) {
    fail(ErrorCode::FailedPrecondition, "{} is not plain text, so it was left as it is; decompress it first",
         file.string());
  }
  AtomicFile repaired(file);
  if (decodes) {
    copyFromUtf16(text, repaired);
  } else {
    copyRepairing(text, kind, repaired);
  }
  repaired.commit();
}

} // namespace millrace
