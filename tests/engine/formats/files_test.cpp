#include "engine/core/text.h"
#include "engine/formats/recovering_inflater.h"
#include "engine/formats/text_repair.h"
#include "engine/formats/tfrecord.h"
#include "engine/records/record_scan.h"
#include "tests/engine/support.h"

namespace millrace {

namespace {

class PiecemealStream final : public InputStream {
public:
  PiecemealStream(std::string_view bytes, std::int64_t piece) : rest_(bytes), piece_(piece) {}
  std::int64_t read(char* into, std::int64_t size) override {
    const std::size_t count = rest_.copy(into, std::min(size, piece_));
    rest_.remove_prefix(count);
    return static_cast<std::int64_t>(count);
  }

private:
  std::string_view rest_;
  std::int64_t piece_;
};

std::string allBytesOf(const std::unique_ptr<InputStream>& stream) {
  std::string all;
  std::array<char, 7> piece{};
  while (const std::int64_t count = stream->read(piece.data(), piece.size())) {
    all.append(piece.data(), count);
  }
  return all;
}

} // namespace

class FilesTest : public QObject {
  Q_OBJECT

  Workspace workspace_;
  const std::vector<std::string> records_ = {"", "first", std::string(700, 'x'), "last"};

private slots:
  void aRepairMakesAVocabularyPlainUtf8() {
    using namespace std::string_literals;
    Workspace workspace;
    const auto repaired = [&](const std::string& saved) {
      workspace.write("words.txt", saved);
      const TextRepair repair = diagnoseLines("words.txt", saved).value().remedy.repair.value();
      repairTextFile(workspace.path(repair.path), repair.kind);
      return readTextFile(workspace.path("words.txt"));
    };
    QCOMPARE(repaired("\xff\xfe\xe9\0\n\0\x3d\xd8\0\xde"s), "é\n😀");
    QCOMPARE(repaired("\0o\0n\0\n\0x"s), "on\nx");
    QCOMPARE(repaired("one\r\"\rtwo\r"), "one\n\"\ntwo\n");
    const std::string cut = "\xff\xfex\0\x3d\xd8"s;
    VERIFY_CONTAINS(failureOf([&] { repaired(cut); }), "is not UTF-16 text at byte 4");
    QCOMPARE(readTextFile(workspace.path("words.txt")), cut);
  }

  void anEmptyRecordIsWrittenAsTensorFlowWritesIt() {
    std::string bytes;
    appendRecord(bytes, "");
    QCOMPARE(QByteArray::fromStdString(bytes).toHex(), "000000000000000029039807d8ea82a2");
  }

  void noDamageGoesUnnoticed() {
    for (const Compression compression : {Compression::None, Compression::Gzip, Compression::Zlib}) {
      workspace_.writeRecords("good", records_, {.compression = compression});
      const std::string good = readTextFile(workspace_.path("good"));
      const Plan plan = workspace_.plan(
          fmt::format("ds = tf.data.TFRecordDataset('part.rec', '{}', 64)", compressionName(compression)));
      const auto read = [&](const std::string& bytes) {
        workspace_.write("part.rec", bytes);
        return workspace_.run(plan);
      };
      const Outcomes whole = read(good);
      QCOMPARE(whole.size(), records_.size());
      for (std::size_t at = 1; at < good.size(); at += 7) {
        std::string flipped = good;
        flipped[at] ^= 4;
        // Some bytes of a compression header mean nothing.
        if (const Outcomes outcomes = read(flipped); outcomes != whole) {
          VERIFY_CONTAINS(outcomes.back(), "error: DataLoss");
          VERIFY_CONTAINS(outcomes.back(), "part.rec");
        } else {
          QVERIFY(compression != Compression::None);
        }
        VERIFY_CONTAINS(read(good.substr(0, at == 764 || at == 1 ? 2 : at)).back(), "truncated");
      }
    }
  }

  void aCompressedFileMayArriveInPiecesOfAnySize() {
    const auto fromHex = [](const char* digits) { return QByteArray::fromHex(digits).toStdString(); };
    // The first member has every optional field, the second a name and no content, and the third neither.
    const std::string members =
        fromHex("1f8b081e0000000000030400414200006e616d65006e6f746500560fcbcf4b0500f1866c7a03000000") +
        fromHex("1f8b08080000000000036e616d650003000000000000000000") +
        fromHex("1f8b08000000000000032b29cf0700668aca1103000000");
    for (const auto& [compression, bytes] :
         {std::pair(Compression::Gzip, members + members),
          std::pair(Compression::Zlib, fromHex("789ccbcf4b2d29cfcf07930021ce0539"))}) {
      for (std::int64_t piece = 2; piece <= std::ssize(bytes); ++piece) {
        QCOMPARE(allBytesOf(decompressing(std::make_unique<PiecemealStream>(bytes, piece), compression, "f")),
                 "onetwoonetwo");
        std::string faults;
        QCOMPARE(allBytesOf(inflatingPastDamage(
                     std::make_unique<PiecemealStream>(bytes, piece), compression, "f",
                     [&](const std::string& fault) { faults += fault; }, [] {})),
                 "onetwoonetwo");
        QCOMPARE(faults, "");
      }
    }
  }

  void aMissingFileIsNamed() {
    VERIFY_CONTAINS(workspace_.run("ds = tf.data.TextLineDataset('absent.txt')").at(0),
                    "NotFound: test.py:3:6: stage \"text_lines\": cannot open absent.txt");
  }

  void anErrorInABatchNamesItsOwnLine() {
    workspace_.write("rows.csv", "1\n2\n3\nfour\n5\n");
    VERIFY_CONTAINS(joined(workspace_.run("ds = tf.data.TextLineDataset('rows.csv').shuffle(5, 1).batch(5).map(lambda "
                                          "rows: tf.io.decode_csv(rows, [0]), 2)")),
                    "(rows.csv, line 4)");
  }

  void csvAsSpreadsheetsSaveItGivesTheSameRows() {
    const auto read = [&](const char* content) {
      workspace_.write("t.csv", content);
      return joined(
          workspace_.run("ds = tf.data.experimental.CsvDataset('t.csv', [tf.int32, tf.string], header=True)"));
    };
    const std::string clean = read("n,word\n1,a\n2,b\n");
    for (const char* variant :
         {"\xef\xbb\xbfn,word\r\n1,a\r\n2,b", "n,word\r1,a\r2,b\r", "\"n\",\"word\"\n\"1\",\"a\"\n\n2,b\n\n"}) {
      QCOMPARE(read(variant), clean);
    }
    VERIFY_CONTAINS(read("n;word\n1;a\n"), "field_delim=\";\"");
    VERIFY_CONTAINS(read("Sales\nn,word\n1,a\n"), "header");
  }

  void aTableThatIsReadAsNobodyMeantGivesAWarning() {
    const auto warningsFor = [](const char* content) {
      Workspace folder;
      folder.write("t.csv", content);
      folder.plan("ds = tf.data.experimental.make_csv_dataset('t.csv', 2)").requireOutput();
      return folder.warnings;
    };
    QCOMPARE(warningsFor("n,word\n1,a\n,b\n3,7\n"), "");
    VERIFY_CONTAINS(warningsFor("n,word\n1,a\nn/a,b\n3,c\n"), "\"n/a\" makes it a string column");
    VERIFY_CONTAINS(warningsFor("n,word\n1,a\n,\n"), "nothing but separators");
    VERIFY_CONTAINS(warningsFor("n, word\n1, a\n"), "column 2 is named \" word\"");
  }

  void convertingRecompressesAndDealsOutEveryRecord() {
    workspace_.writeRecords("in", records_, {.compression = Compression::Zlib});
    const auto names = convertRecords({workspace_.path("in"), workspace_.path("in")},
                                      {workspace_.path("out"), 3, {.compression = Compression::Gzip}})
                           .files;
    QCOMPARE(names.at(2), workspace_.path("out-00002-of-00003").string());
    const RecordFileSummary summary = scanRecords({names.at(2)}).total;
    QVERIFY(summary.compression == Compression::Gzip);
    QCOMPARE(summary.recordBytes.total, 705);
    QVERIFY(summary.features.empty());
  }

  void aFailedConversionWritesNothing() {
    workspace_.writeRecords("in", records_);
    workspace_.write("junk", "this is no record file");
    VERIFY_CONTAINS(failureOf([&] {
                      convertRecords({workspace_.path("in"), workspace_.path("junk")},
                                     {workspace_.path("never"), 1, {}});
                    }),
                    "junk is not a TFRecord file");
    VERIFY_CONTAINS(failureOf([&] {
                      convertRecords(
                          {workspace_.path("in")},
                          {workspace_.path("never"), 1, {.compression = Compression::Gzip, .windowBits = 15}});
                    }),
                    "window_bits");
    QVERIFY(!std::filesystem::exists(workspace_.path("never")));
  }

  void inspectingListsTheFeatures() {
    const RecordFileSummary summary =
        scanRecords({MILLRACE_SOURCE_DIR "/tests/conformance/data/basic/items.gzip"}).total;
    QCOMPARE(featureTypeNames(summary.features.at("box")), "float32");
    QCOMPARE(summary.features.at("box").lengths.least, 4);
    QVERIFY(summary.features.at("tags").lengths.least < summary.features.at("tags").lengths.most);
  }
};

const bool filesSuite = addSuite<FilesTest>("files");

} // namespace millrace

#include "files_test.moc"
