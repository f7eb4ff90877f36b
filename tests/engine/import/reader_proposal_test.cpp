#include "engine/core/text.h"
#include "engine/formats/image.h"
#include "engine/formats/wire.h"
#include "engine/import/reader_proposal.h"
#include "engine/pipeline/function_inspection.h"
#include "tests/engine/support.h"

namespace millrace {

namespace {

std::string wrapped(int field, std::string_view content) {
  std::string bytes(1, static_cast<char>(field << 3 | 2));
  appendDelimited(bytes, content);
  return bytes;
}

std::string jpegOfSize(std::int64_t side) { return encodeJpeg(Tensor::zeros(DType::UInt8, {side, side, 3}), 90, true); }

std::string imageExample(std::int64_t side, const std::string& tags) {
  const auto feature = [](const char* name, int kind, const std::string& values) {
    return wrapped(1, wrapped(1, name) + wrapped(2, wrapped(kind, wrapped(1, values))));
  };
  return wrapped(1, feature("pic\"ture", 1, jpegOfSize(side)) + feature("label", 3, "\x07") + feature("tags", 3, tags));
}

} // namespace

class ReaderProposalTest : public QObject {
  Q_OBJECT

  std::optional<Workspace> workspace_;
  std::string summary_;

  Document documentFor(const std::string& name) {
    const ReaderProposal proposal = proposeReader({workspace_->path(name)}, workspace_->path(), {});
    summary_ = proposal.summary;
    Document document = newDocument();
    addReader(document, proposal);
    return document;
  }
  Plan planFor(const std::string& name) { return planDocument(documentFor(name), workspace_->environment); }
  std::string rowsOf(const std::string& content, const std::string& name = "t.csv") {
    workspace_->write(name, content);
    const Plan plan = planFor(name);
    return plan.outputProblem ? plan.outputProblem->describe() : joined(workspace_->run(plan), "\n");
  }

private slots:
  void init() { workspace_.emplace(); }

  void aFolderOfRecordsIsParsedAndDecoded() {
    workspace_->write("set/README.txt", "about");
    workspace_->writeRecords("set/train-00000-of-00002", {imageExample(8, "\x01")}, {.compression = Compression::Gzip});
    workspace_->writeRecords("set/train-00001-of-00002", {imageExample(16, "\x01\x02")},
                             {.compression = Compression::Gzip});
    workspace_->writeRecords("set/validation-00000-of-00001", {"other"});
    QCOMPARE(documentFor("set").stages(0).arguments(0).source(), "\"set/train-*-of-00002\"");
    VERIFY_CONTAINS(summary_,
                    "2 TFRecord files. 1 of the 4 files are of another kind, and are left out. 1 without “train”");
    const Plan plan = planFor("set");
    VERIFY_CONTAINS(plan.requireOutput()->spec().toString(), "float32 [224, 224, 3]");
    QVERIFY(plan.output->spec().leaves[2].kind == LeafSpec::Kind::Sparse);
    QCOMPARE(workspace_->run(plan).size(), 2U);
  }

  void recordsThatAreNoExamplesStayBytes() {
    workspace_->writeRecords("raw[1].bin", {"\x80"});
    QCOMPARE(workspace_->run(planFor("raw[1].bin")),
             Outcomes{R"({"dtype":"string","shape":[],"values":[{"b64":"gA=="}]})"});
  }

  void aFolderPerClassGivesLabels() {
    for (const char* name :
         {"pets/train/cat/a.jpg", "pets/train/dog's/b.JPEG", "pets/train/dog's/c.jpg", "pets/test/cat/d.jpg"}) {
      workspace_->write(name, jpegOfSize(4));
    }
    Run run(planFor("pets"), workspace_->environment);
    std::multiset<std::int64_t> labels;
    for (Element element; run.next(element);) {
      labels.insert(element.components[1].integer());
    }
    QVERIFY(labels == (std::multiset<std::int64_t>{0, 1, 1}));
    VERIFY_CONTAINS(summary_, "Only the folder \"train\" is read.");
  }

  void aTableReadsTheSameHoweverItWasSaved_data() {
    QTest::addColumn<QByteArray>("content");
    QTest::newRow("semicolons and decimal commas") << QByteArray("id;size;city\n1;2,5;Oslo, N\n2;3;Rome\n");
    QTest::newRow("tabs, CRLF and a mark") << QByteArray("\xef\xbb\xbf"
                                                         "id\tsize\tcity\r\n1\t2.5\tOslo, N\r\n2\t3\tRome\r\n");
    QTest::newRow("a total") << QByteArray("id,size,city\n1,2.5,\"Oslo, N\"\n2,3,Rome\nTotal,5.5,\n");
    QTest::newRow("a short total") << QByteArray("id;size;city\n1;2,5;Oslo, N\n2;3;Rome\n\n\"Grand total:\";5,5\n");
    QTest::newRow("units") << QByteArray("id,size,city\n-,km,\n1,2.5,\"Oslo, N\"\n2,3,Rome\n");
    QTest::newRow("grouped headings") << QByteArray("Facts,,Place\nid,size,city\n1,2.5,\"Oslo, N\"\n2,3,Rome\n");
    QTest::newRow("spaces and a last separator") << QByteArray("id; size; city;\n1; 2.5; Oslo, N;\n2; 3; Rome;\n");
    QTest::newRow("a title") << QByteArray("Cities\n\nid,size,city\n1,2.5,\"Oslo, N\"\n2,3,Rome\n");
    QTest::newRow("a padded title and empty rows")
        << QByteArray("Cities,,\nid,size,city\n1,2.5,\"Oslo, N\"\n,,\n2,3,Rome\n\n");
  }
  void aTableReadsTheSameHoweverItWasSaved() {
    QFETCH(QByteArray, content);
    const std::string clean = rowsOf("id,size,city\n1,2.5,\"Oslo, N\"\n2,3,Rome\n");
    VERIFY_CONTAINS(clean, R"("id":{"dtype":"int64","shape":[],"values":[2]},"size":{"dtype":"float32")");
    QCOMPARE(rowsOf(content.toStdString(), "T.CSV"), clean);
  }

  void gapsCodesAndMissingHeadersAreRecognized() {
    const std::string rows = rowsOf("1,007,1\nNA,012,2\n");
    VERIFY_CONTAINS(
        rows,
        R"({"column_1":{"dtype":"int64","shape":[],"values":[1]},"column_1_missing":{"dtype":"bool","shape":[],"values":[true]},"column_2":{"dtype":"string","shape":[],"values":["012"]})");
    VERIFY_CONTAINS(summary_, "without a header");
    rowsOf("a;b\n1,200;1\n");
    VERIFY_CONTAINS(summary_, "\"a\" stays text");
  }

  void everySpellingOfAGapIsFilledAndMarked() {
    const std::string rows = rowsOf("n,land\n1,NA\n5,-\n90,x\n,x\n");
    VERIFY_CONTAINS(rows, R"("values":["NA"])");
    VERIFY_CONTAINS(rows, R"("values":[5]},"n_missing":{"dtype":"bool","shape":[],"values":[true]})");
    VERIFY_CONTAINS(summary_, "Gaps in \"n\" get the median");
    for (const std::string gap : {"n/a", "#N/A", "-", "NaN", " NULL ", "\\N", "—", "#DIV/0!"}) {
      QCOMPARE(rowsOf("n,land\n1,NA\n5,-\n90,x\n" + gap + ",x\n"), rows);
    }
    QCOMPARE(rowsOf("n\n1.5\nNA\nn/a\n"), rowsOf("n\n1.5\n?\n?\n"));
    QVERIFY(rowsOf("n\n1.5\nNA\nn/a\n").find("nan") == std::string::npos);
  }

  void numbersAreReadWithTheirSeparatorsOrSaidToStayText() {
    const std::string plain = rowsOf("a,b\n1300.25,1\n2,2\n");
    QCOMPARE(rowsOf("a,b\n\"1,300.25\",1\n2,2\n"), plain);
    QCOMPARE(rowsOf("a;b\n1.300,25;1\n2;2\n"), plain);
    QCOMPARE(rowsOf("a;b\n1\u00a0300,25;1\n2;2\n"), plain);
    QCOMPARE(rowsOf("a;b\n1.300;0,5\n"), rowsOf("a,b\n1300.0,0.5\n"));
    QCOMPARE(rowsOf("a\n−1.5\n(2)\n3-\n"), rowsOf("a\n-1.5\n-2\n-3\n"));
    rowsOf("a,b\n1,1\n2,2\nsoon,3\n");
    VERIFY_CONTAINS(summary_, "\"a\" stays text, since it holds \"soon\"");
  }

  void aTotalIsFoundAfterManyRowsButACategoryIsNone() {
    std::string table = "name,n\n";
    constexpr std::size_t rows = 5000;
    for (std::size_t i = 0; i < rows; ++i) {
      table += std::string(1000, 'x') + ",1\n";
    }
    workspace_->write("long.csv", table + "Total,5000\n");
    QCOMPARE(workspace_->run(planFor("long.csv")).size(), rows);
    workspace_->write("kinds.csv", "cover,n\ntotal,1\npartial,2\ntotal,3\n");
    QCOMPARE(workspace_->run(planFor("kinds.csv")).size(), 3U);
  }

  void laterImagesAreReadAndALaterClassIsAnError() {
    workspace_->write("set/n01/n01_1.JPEG", jpegOfSize(4));
    workspace_->write("set/n02/n02_1.JPEG", jpegOfSize(4));
    const Document document = documentFor("set");
    QCOMPARE(document.stages(0).arguments(0).source(), "\"set/*/*.JPEG\"");
    workspace_->write("set/n02/extra.JPEG", jpegOfSize(4));
    QCOMPARE(workspace_->run(planDocument(document, workspace_->environment)).size(), 3U);
    workspace_->write("set/n02/._extra.JPEG", "a resource fork");
    QCOMPARE(documentFor("set").stages(0).arguments(0).source(), "\"set/[^.]*/[^.]*.JPEG\"");
    std::filesystem::remove(workspace_->path("set/n02/._extra.JPEG"));
    workspace_->write("set/ant/1.JPEG", jpegOfSize(4));
    VERIFY_CONTAINS(joined(workspace_->run(planDocument(document, workspace_->environment))), "the folder is new");
  }

  void textInAFolderPerClassGivesLabels() {
    const auto examplesIn = [&](const std::string& folder) {
      Run run(planFor(folder), workspace_->environment);
      std::set<std::string> examples;
      for (Element element; run.next(element);) {
        examples.insert(fmt::format("{}={}", element.components[0].text(), element.components.at(1).integer()));
      }
      return joined({examples.begin(), examples.end()});
    };
    workspace_->write("reviews/neg/a.txt", "bad\ndull");
    workspace_->write("reviews/pos/a.txt", "fine\ngood");
    QCOMPARE(examplesIn("reviews"), "bad=0, dull=0, fine=1, good=1");
    workspace_->write("reviews/pos/b.txt", "great");
    QCOMPARE(examplesIn("reviews"), "bad\ndull=0, fine\ngood=1, great=1");
  }

  void whatCannotBeReadSaysWhy() {
    workspace_->write("odd/model.bin", "weights");
    VERIFY_CONTAINS(failureOf([&] { documentFor("odd"); }), "found no TFRecord, CSV, text, image or WAV files");
    VERIFY_CONTAINS(failureOf([&] { rowsOf("\xff\xfeid"); }), "is UTF-16");
    VERIFY_CONTAINS(failureOf([&] { rowsOf("version https://git-lfs.github.com/spec/v1\n"); }), "git lfs pull");
    VERIFY_CONTAINS(failureOf([&] { rowsOf("a,b\r1,2\r3,4\rTotal,6\r"); }), "has the row \"Total\"");
    workspace_->write("two/a.csv", "x,y\n1,2\n");
    workspace_->write("two/b.csv", "y,x\n1,2\n");
    VERIFY_CONTAINS(failureOf([&] { documentFor("two"); }), "have different headers");
  }

  void aFunctionsVariablesHaveTypesAndSamples() {
    workspace_->writeRecords("a.tfrecord", {imageExample(8, "\x01")});
    Document document = documentFor("a.tfrecord");
    const auto inspected = [&](const std::string& source) {
      document.mutable_stages(2)->mutable_arguments(0)->set_source(source);
      std::vector<std::string> lines;
      for (const VariableInfo& variable : inspectFunction(document, "parse", "map_func", workspace_->environment, {})) {
        lines.push_back(fmt::format("{} {}: {} = {}", variable.line, variable.name, variable.type, variable.sample));
      }
      return joined(lines, "\n");
    };
    const std::string start = "def parse(record):\n    row = tf.io.parse_single_example(record, {'label': "
                              "tf.io.FixedLenFeature([], tf.int64)})\n    steps = tf.range(row['label'])\n";
    const std::string whole =
        inspected(start + "    if steps[1] > 5:\n        steps = steps * 2\n    return steps, 0.5");
    VERIFY_CONTAINS(whole, "1 record: string = ");
    VERIFY_CONTAINS(whole, "]: int64 = 7\n3 steps: int64 [?] = [7]: 0 to 6; 0, 1, 2, 3, …\n5 steps: int64 [?] = \n");
    VERIFY_CONTAINS(whole, "return[0]: int64 [?] = [7]");
    VERIFY_CONTAINS(inspected(start + "    return missing"), "3 steps: int64 [?] = [7]");
  }
};

const bool readerProposalSuite = addSuite<ReaderProposalTest>("reader_proposal");

} // namespace millrace

#include "reader_proposal_test.moc"
