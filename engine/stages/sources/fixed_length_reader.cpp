#include "engine/core/text.h"
#include "engine/formats/file_kind.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

class FixedLengthIterator final : public ReaderIterator {
public:
  explicit FixedLengthIterator(const IteratorContext& context) : ReaderIterator(context, false) {}

private:
  void startFile(BlockReader& file) override {
    if (dataset().text("compression_type").empty()) {
      const std::int64_t size = fileSize(environment(), file.path());
      file.require(2);
      // Raw bytes can start with anything, and a ZLIB header is too short to go by.
      const Hint diagnosis =
          sniffCompression(file.available()) == Compression::Zlib ? Hint() : diagnosePackaging(file.available());
      if (size < headerBytes_ || size - headerBytes_ < footerBytes_ ||
          (size - headerBytes_ - footerBytes_) % recordBytes_ != 0) {
        failWithHint(
            ErrorCode::InvalidArgument,
            fmt::format("{} has {} bytes, which is not a header of {}, a footer of {} and whole records of {}{}",
                        file.path(), size, headerBytes_, footerBytes_, recordBytes_,
                        diagnosis.text.empty() ? "" : "; it "),
            diagnosis);
      }
      if (!diagnosis.text.empty()) {
        warn({.kind = "other_format", .text = file.path() + ' ' + diagnosis.text, .remedy = diagnosis.remedy});
      }
    }
    file.skip(headerBytes_);
  }

  bool read(BlockReader& file, Element& out) override {
    if (recordBytes_ > limits::recordBytes && file.require(1)) {
      fail(ErrorCode::ResourceExhausted, "{} has records of {}, past the limit of {}; check record_bytes", file.path(),
           formatBytes(static_cast<double>(recordBytes_)), formatBytes(limits::recordBytes));
    }
    if (!file.require(static_cast<std::uint64_t>(recordBytes_) + footerBytes_)) {
      if (std::ssize(file.available()) != footerBytes_) {
        fail(ErrorCode::DataLoss, "{} ends inside record {}", file.path(), origin().record);
      }
      return false;
    }
    out.resetToSingle().setString(file.available().substr(0, recordBytes_), file.owner());
    file.consume(recordBytes_);
    return true;
  }

  std::int64_t recordBytes_ = dataset().integer("record_bytes");
  std::int64_t headerBytes_ = dataset().integerOr("header_bytes", 0);
  std::int64_t footerBytes_ = dataset().integerOr("footer_bytes", 0);
};

} // namespace

StageDescriptor fixedLengthRecordStage() {
  return {
      .op = "fixed_length_records",
      .title = "Fixed-length records",
      .category = StageCategory::Source,
      .help = "Records of one size from binary files.",
      .functionNames = "tf.data.FixedLengthRecordDataset",
      .parameters = {filenamesParameter(R"("train.bin")"),
                     {"record_bytes", ParameterType::Integer, "", "The size of each record.", 1, "1024"},
                     {"header_bytes", ParameterType::Integer, "None", "Bytes to skip at the start of each file.", 0},
                     {"footer_bytes", ParameterType::Integer, "None", "Bytes to skip at the end of each file.", 0},
                     readBufferParameter(),
                     compressionParameter(),
                     parallelReadsParameter()},
      .flow = {.count = Count::Expands, .handling = Handling::Changes, .canFail = true},
      .rawOps = "FixedLengthRecordDataset FixedLengthRecordDatasetV2",
      .traits = {.isReader = true},
      .expand = [](Call& call) { return expandReader(call, "fixed_length_records"); },
      .define = defineStringReader,
      .cardinality = readerCardinality,
      .iterate = iterateWith<FixedLengthIterator>};
}

} // namespace millrace
