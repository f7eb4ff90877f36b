#include "engine/options/record_options.h"
#include "engine/records/compression_trials.h"
#include "engine/records/record_scan.h"
#include "engine/records/stage_records.h"
#include "tests/engine/support.h"

namespace millrace {

class RecordsTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  std::string bytesWith(const RecordOptions& options) {
    std::vector<std::string> records;
    for (int i = 0; i < 2000; ++i) {
      records.push_back(fmt::format("record {} of the mill, {}", i * i % 977, std::string(i % 40, 'x')));
    }
    workspace_.writeRecords("file", records, options);
    return std::string(readWholeFile(workspace_.environment, "file").text());
  }
  WrittenRecords write(const std::string& dataset, std::optional<std::int64_t> limit = {}) {
    return writeStageRecords(workspace_.plan("ds = " + dataset), workspace_.environment, "", limit,
                             {workspace_.path("out")});
  }

private slots:
  void eachFieldChangesTheBytes() {
    using enum Compression;
    const std::vector<RecordOptions> settings = {
        {},
        {Gzip},
        {Zlib},
        {.compression = Zlib, .flushMode = 2, .inputBufferSize = 500},
        {.compression = Zlib, .flushMode = 3, .inputBufferSize = 500},
        {.compression = Zlib, .flushMode = 2, .inputBufferSize = 900},
        {.compression = Zlib, .windowBits = 9},
        {.compression = Zlib, .compressionLevel = 0},
        {.compression = Zlib, .outputBufferSize = 40000, .compressionLevel = 0},
        {.compression = Zlib, .memLevel = 1},
        {.compression = Zlib, .compressionStrategy = 2}};
    std::set<std::string> files;
    for (const RecordOptions& options : settings) {
      QVERIFY2(files.insert(bytesWith(options)).second, std::to_string(files.size()).c_str());
      QCOMPARE(scanRecords({workspace_.path("file")}).total.recordBytes.count, 2000);
    }
  }

  void eachFieldRefusesNonsenseByName() {
    for (const std::string& field : numericRecordOptions()) {
      proto::TFRecordOptions stored;
      stored.set_compression_type("GZIP");
      setRecordOption(stored, field, -2);
      VERIFY_CONTAINS(failureOf([&] { recordOptionsFunction(stored); }), field + " must be");
    }
  }

  void namesTheCompression() {
    QCOMPARE(getCompressionTypeString(RecordOptions{Compression::Gzip}), "GZIP");
    QCOMPARE(getCompressionTypeString(std::int64_t{1}), "ZLIB");
    VERIFY_CONTAINS(failureOf([] { getCompressionTypeString("BZ2"); }), "BZ2");
  }

  void stringsAreWrittenAsTheyAre() {
    write("D.from_tensor_slices(['a', ''])");
    QCOMPARE(workspace_.run("ds = tf.data.TFRecordDataset('out')"),
             workspace_.run("ds = D.from_tensor_slices(['a', ''])"));
  }

  void refusesWhatAnExampleCannotHold() {
    VERIFY_CONTAINS(failureOf([&] { write("D.from_tensors({'x': tf.constant(1, tf.float64)})"); }),
                    R"("x", which is float64)");
    VERIFY_CONTAINS(failureOf([&] { write("D.range(3).window(2)"); }), "Dataset");
    VERIFY_CONTAINS(failureOf([&] { write("D.counter()"); }), "never ends");
    QCOMPARE(write("D.counter()", 7).records, 7);
  }

  void stoppingLeavesTheOldFile() {
    const std::string before = bytesWith({});
    const std::stop_source stop;
    const std::string path = workspace_.path("file");
    VERIFY_CONTAINS(failureOf([&] {
                      convertRecords({path}, {.output = path, .options = {Compression::Gzip}, .replacesAnything = true},
                                     {stop.get_token(), [&](std::int64_t) { stop.request_stop(); }});
                    }),
                    "Cancelled");
    QCOMPARE(readWholeFile(workspace_.environment, "file").text(), before);
  }

  void trialsGiveTheRealSizes() {
    const RecordOptions own = {.compression = Compression::Zlib, .compressionStrategy = 2};
    const std::int64_t plain = std::ssize(bytesWith({}));
    const std::int64_t packed = std::ssize(bytesWith(own));
    const CompressionTrials result = compareCompression(workspace_.path("file"), own);
    QCOMPARE(result.trials.front().fileBytes, plain);
    QCOMPARE(result.trials.back().fileBytes, packed);
  }
};

const bool recordsSuite = addSuite<RecordsTest>("records");

} // namespace millrace

#include "records_test.moc"
