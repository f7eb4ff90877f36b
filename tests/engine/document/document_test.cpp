#include "engine/core/text.h"
#include "engine/document/groups.h"
#include "engine/document/outputs.h"
#include "engine/document/wiring.h"
#include "engine/stages/registry.h"
#include "tests/engine/support.h"
#include <csignal>
#include <random>
#include <sys/resource.h>

namespace millrace {

class DocumentTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

private slots:
  void version1StillOpensWhole() {
    const std::string path = MILLRACE_SOURCE_DIR "/tests/formats/document-v1.millrace";
    const Document document = loadDocument(path);
    QCOMPARE(printDocument(document), replacedAll(readTextFile(path), "format_version: 1", "format_version: 2"));
    QCOMPARE(outputsOf(document).size(), 1U);
    QCOMPARE(outputsOf(document).front().name(), "train");
    QVERIFY(document.options().has_deterministic() && !document.options().has_slack());
    Environment environment(baseDirectoryOf(document, path));
    Run run(planDocument(document, environment), environment);
    QCOMPARE(joined(drain(run)),
             R"({"line":{"dtype":"string","shape":[2],"values":["THE WHEEL TURNS.","WATER RUNS  DOWNHILL"]},)"
             R"("n":{"dtype":"int64","shape":[2],"values":[0,1]}})");
  }

  void version2StillOpensWhole() {
    const std::string path = MILLRACE_SOURCE_DIR "/tests/formats/document-v2.millrace";
    const Document document = loadDocument(path);
    QCOMPARE(printDocument(document), readTextFile(path));
    QCOMPARE(document.training().epochs(), 3);
    Environment environment(baseDirectoryOf(document, path));
    Run run(planDocument(withOutputFirst(document, "validation"), environment), environment);
    QCOMPARE(joined(drain(run)), R"({"dtype":"string","shape":[],"values":["The Wheel turns."]})");
  }

  void aLibrarysStagesFoldUnlessAnotherReadsThem() {
    Document document = parseDocument(R"(format_version: 2 output: "d"
        stages { id: "a" op: "range" group: "load" source: "a.py:1" }
        stages { id: "b" op: "take" inputs: "a" group: "load" source: "a.py:1" }
        stages { id: "c" op: "take" inputs: "b" group: "load" source: "a.py:1" }
        stages { id: "d" op: "take" inputs: "c" source: "a.py:2" })",
                                      "a.millrace");
    QCOMPARE(foldedStages(document), (std::map<std::string, std::string>{{"a", "c"}, {"b", "c"}}));
    addOutput(document, "raw", "a");
    QCOMPARE(foldedStages(document), (std::map<std::string, std::string>{{"b", "c"}}));
    ungroup(document, "c");
    QVERIFY(foldedStages(document).empty());
  }

  void anyTextRoundTrips() {
    std::mt19937 random(1);
    const std::vector<std::string> pieces = {
        "\n",   "\r", "\t", "\"", "\\", "'", "#", "é", "数", " ", "a", "1", "f", "\x01", std::string(1, '\0'),
        "\x7f", "}"};
    for (int round = 0; round < 200; ++round) {
      Document document = newDocument();
      std::string text;
      for (std::uint32_t i = random() % 12; i > 0; --i) {
        text += pieces[random() % pieces.size()];
      }
      document.set_definitions(text);
      document.add_stages()->set_id("s" + text);
      const Document parsed = parseDocument(printDocument(document), "a.millrace");
      QCOMPARE(parsed.SerializeAsString(), document.SerializeAsString());
    }
  }

  void malformedDocumentsAreNamed_data() {
    QTest::addColumn<QString>("text");
    QTest::addColumn<QString>("cause");
    QTest::newRow("syntax") << "format_version: 1\nstages {" << "bad.millrace:2:";
    QTest::newRow("unknown field") << "format_version: 1\nstage {}" << "\"stage\"";
    QTest::newRow("empty") << "" << "format_version";
    QTest::newRow("newer") << "format_version: 3\nnovelty { a: 1 }" << "update Millrace";
    QTest::newRow("dangling") << "format_version: 1 stages { id: 'a' inputs: 'b' }" << "\"b\"";
    QTest::newRow("circle") << "format_version: 1 stages { id: 'a' inputs: 'a' }" << "circle";
    QTest::newRow("twice") << "format_version: 1 stages { id: 'a' } stages { id: 'a' }" << "twice";
  }
  void malformedDocumentsAreNamed() {
    QFETCH(QString, text);
    QFETCH(QString, cause);
    const std::string failure = failureOf([&] { parseDocument(text.toStdString(), "bad.millrace"); });
    VERIFY_CONTAINS(failure, "bad.millrace");
    VERIFY_CONTAINS(failure, cause.toStdString());
  }

  void aFailedSaveLeavesTheOldFile() {
    const Workspace folder;
    folder.write("a.millrace", "old");
    Document document = newDocument();
    document.set_description(std::string(100'000, 'x'));
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit small{1000, limit.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string failure = failureOf([&] { saveDocument(document, folder.path("a.millrace")); });
    setrlimit(RLIMIT_FSIZE, &limit);
    VERIFY_CONTAINS(failure, "a.millrace");
    QCOMPARE(readTextFile(folder.path("a.millrace")), "old");
    QCOMPARE(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  }

  void aNewStageOfEveryKindHasNoSyntaxErrorOrMissingArgument() {
    for (const StageDescriptor& descriptor : allStages()) {
      Document document = parseDocument(
          "format_version: 1 stages { id: 'in' op: 'range' arguments { name: 'stop' source: '4' } }", "a");
      proto::Stage& stage = *document.add_stages();
      stage.set_id("new");
      stage.set_op(descriptor.op);
      for (int i = 0; i < inputCountOf(descriptor).least; ++i) {
        stage.add_inputs("in");
      }
      for (const StageParameter& parameter : descriptor.parameters) {
        if (parameter.initialText.empty()) {
          continue;
        }
        proto::Argument& argument = *stage.add_arguments();
        argument.set_name(parameter.name);
        argument.set_source(parameter.initialText);
      }
      const auto problem = planDocument(document, workspace_.environment).findStage("new")->problem;
      QVERIFY2(!problem || (problem->message.find("syntax") == std::string::npos &&
                            problem->message.find("missing") == std::string::npos &&
                            problem->code == ErrorCode::InvalidArgument),
               descriptor.op.c_str());
    }
  }
};

const bool documentSuite = addSuite<DocumentTest>("document");

} // namespace millrace

#include "document_test.moc"
