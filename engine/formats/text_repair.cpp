#include "engine/formats/text_repair.h"

#include "engine/formats/csv.h"
#include "engine/formats/file_kind.h"
#include "engine/io/atomic_file.h"

namespace millrace {

void repairTextFile(const std::filesystem::path& file, TextRepair::Kind kind) {
  BlockReader text(openFile(Environment(), file.string()), file.string());
  text.require(16);
  if (!diagnoseNonText(text.available()).text.empty()) {
    fail(ErrorCode::FailedPrecondition, "{} is not plain text, so it was left as it is; decompress it first",
         file.string());
  }
  if (kind == TextRepair::Kind::ByteOrderMark && text.available().starts_with(utf8ByteOrderMark)) {
    text.consume(utf8ByteOrderMark.size());
  }
  AtomicFile repaired(file);
  bool isQuoted = false;
  char last = '\n';
  for (; text.require(1); text.consume(text.available().size())) {
    std::string kept;
    for (const char c : text.available()) {
      isQuoted = isQuoted != (c == '"');
      const bool endsBlankLine = !isQuoted && (last == '\n' ? c == '\n' || c == '\r' : last == '\r' && c == '\r');
      if (kind != TextRepair::Kind::BlankLines || !endsBlankLine) {
        kept += last = c;
      }
    }
    repaired.write(kept);
  }
  repaired.commit();
}

} // namespace millrace
