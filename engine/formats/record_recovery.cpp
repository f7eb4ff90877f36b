#include "engine/formats/record_recovery.h"

#include "engine/formats/file_kind.h"
#include "engine/formats/recovering_inflater.h"
#include "engine/formats/tfrecord.h"
#include "engine/formats/wire.h"

namespace millrace {

namespace {

class RecordRecovery {
public:
  RecordRecovery(BlockReader& file, std::vector<RecordDamage>& damage, const std::function<void()>& onBlock)
      : file_(file), damage_(damage), onBlock_(onBlock) {}

  void visitAll(const std::function<void(std::string_view)>& visit) {
    std::int64_t index = 0;
    for (; file_.require(1); ++index) {
      if (!isAtHeader(0)) {
        skipDamage(index,
                   file_.available().size() < headerBytes ? "is cut off inside its header; the file is truncated"
                                                          : "has a corrupted header",
                   0);
        continue;
      }
      const auto length = loadLittleEndian<std::uint64_t>(file_.available().data());
      const std::uint64_t size = headerBytes + length + checksumBytes;
      if (!file_.require(size)) {
        skipDamage(index, fmt::format("needs {} bytes but the file ends first; it is truncated", length), 0);
        continue;
      }
      const std::string_view payload = file_.available().substr(headerBytes, length);
      if (maskedCrc32c(payload) == loadLittleEndian<std::uint32_t>(payload.data() + length)) {
        visit(payload);
        file_.consume(size);
      } else {
        // While its length holds, the payload is not searched: it may itself contain records.
        const bool lengthHolds = isAtHeader(size) || file_.available().size() == size;
        skipDamage(index, "is corrupted: its checksum does not match", lengthHolds ? size : 0);
      }
    }
  }

private:
  static constexpr std::uint64_t headerBytes = 12;
  static constexpr std::uint64_t checksumBytes = 4;

  bool isAtHeader(std::uint64_t ahead) {
    return file_.require(ahead + headerBytes) &&
           loadLittleEndian<std::uint64_t>(file_.available().data() + ahead) <
               limits::recordBytes - 2 * headerBytes - checksumBytes &&
           startsWithRecordHeader(file_.available().substr(ahead));
  }

  /// Goes on to the next header, which is searched for if `knownSize` is 0.
  void skipDamage(std::int64_t index, std::string cause, std::uint64_t knownSize) {
    const std::int64_t start = file_.position();
    onBlock_();
    file_.consume(std::max<std::uint64_t>(knownSize, 1));
    while (!isAtHeader(0) && !file_.available().empty()) {
      file_.consume(1);
      if (file_.position() % BlockReader::defaultBlockBytes == 0) {
        onBlock_();
      }
    }
    damage_.push_back({index, start, file_.position() - start, std::move(cause)});
  }

  BlockReader& file_;
  std::vector<RecordDamage>& damage_;
  const std::function<void()>& onBlock_;
};

std::string firstBytesOf(const std::string& path) {
  BlockReader start(openFile(Environment(), path), path, 4096);
  start.require(64);
  return std::string(start.available().substr(0, 64));
}

} // namespace

std::string RecordDamage::describe() const {
  return record ? fmt::format("record {} at byte {} {}", *record, offset, cause) : cause;
}

Compression recordCompressionOf(const std::string& path) {
  const std::string start = firstBytesOf(path);
  const Compression found = startsWithRecordHeader(start) ? Compression::None : sniffCompression(start);
  // A plain file's first length can look like a ZLIB header, but its upper half is zero even if its checksum is lost.
  return found == Compression::Zlib && start.size() >= 8 && loadLittleEndian<std::uint32_t>(start.data() + 4) == 0
             ? Compression::None
             : found;
}

std::vector<RecordDamage> recoverRecords(const std::string& path, const std::function<void(std::string_view)>& visit,
                                         const std::function<void()>& onBlock) {
  std::vector<RecordDamage> damage;
  std::vector<RecordDamage> streamFaults;
  std::unique_ptr<InputStream> stream = openFile(Environment(), path);
  if (const Compression compression = recordCompressionOf(path); compression != Compression::None) {
    stream = inflatingPastDamage(
        std::move(stream), compression, path,
        [&](std::string cause) { streamFaults.push_back({.cause = std::move(cause)}); }, onBlock);
  }
  BlockReader file(std::move(stream), path);
  const bool startsWell = !file.require(12) || startsWithRecordHeader(file.available());
  const std::string otherKind = startsWell ? "" : explainFirstRecordHeader(file.available()).text;
  RecordRecovery(file, damage, onBlock).visitAll(visit);
  if (!startsWell && damage.size() == 1 && damage.front().skippedBytes == file.position()) {
    damage.front() = {.skippedBytes = file.position(), .cause = "is not a TFRecord file: " + otherKind};
  }
  damage.insert(damage.end(), streamFaults.begin(), streamFaults.end());
  return damage;
}

} // namespace millrace
