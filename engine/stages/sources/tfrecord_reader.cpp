#include "engine/formats/tfrecord.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

class TfRecordIterator final : public ReaderIterator {
public:
  explicit TfRecordIterator(const IteratorContext& context) : ReaderIterator(context, false) {}

private:
  bool read(BlockReader& file, Element& out) override {
    const auto record = readRecord(file, origin().record);
    if (record) {
      out.resetToSingle().setString(*record, file.owner());
    }
    return record.has_value();
  }
};

} // namespace

StageDescriptor tfRecordStage() {
  return {.op = "tfrecord",
          .title = "TFRecord",
          .category = StageCategory::Source,
          .help = "The records of TFRecord files, with their checksums verified.",
          .functionNames = "tf.data.TFRecordDataset",
          .parameters = {filenamesParameter(R"("train.tfrecord")"), compressionParameter(), readBufferParameter(),
                         parallelReadsParameter()},
          .flow = {.count = Count::Expands, .handling = Handling::Changes, .canFail = true},
          .rawOps = "TFRecordDataset TFRecordDatasetV2",
          .traits = {.isReader = true},
          .expand = [](Call& call) { return expandReader(call, "tfrecord"); },
          .define = defineStringReader,
          .cardinality = readerCardinality,
          .iterate = iterateWith<TfRecordIterator>};
}

} // namespace millrace
