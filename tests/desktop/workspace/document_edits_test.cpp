#include "engine/document/document_edits.h"
#include "engine/import/fragment.h"
#include "engine/stages/registry.h"
#include "tests/suites.h"
#include <QTest>

namespace millrace {

namespace {

/// Each stage is wired to the one before, and the last to the training job.
Document chainOfOps(std::initializer_list<const char*> ops) {
  Document document = newDocument();
  for (const char* op : ops) {
    const std::string id = placeStage(document, stageNamed(op), 0, 0);
    if (!document.output().empty()) {
      connectWire(document, {document.output(), id, 0});
    }
    document.set_output(id);
  }
  return document;
}

QString wiringText(const Document& document) {
  QStringList wires;
  for (const Wire& wire : wiresOf(document)) {
    wires << QString::fromStdString(wire.from + '>' + (wire.to == trainingJobId ? "job" : wire.to));
  }
  return wires.join(' ');
}

} // namespace

class DocumentEditsTest : public QObject {
  Q_OBJECT

private slots:
  void newStagesGetUnusedIdsAndInitialArguments() {
    Document document = chainOfOps({"range", "batch"});
    renameStage(document, "batch", "batch_2");
    QCOMPARE(placeStage(document, stageNamed("batch"), 3, 4), "batch_3");
    QCOMPARE(findArgument(document.stages(2), "batch_size")->source(), "32");
    QCOMPARE(document.stages(2).position().y(), 4);
    QVERIFY_THROWS_EXCEPTION(Error, renameStage(document, "batch", "range"));
    QVERIFY_THROWS_EXCEPTION(Error, renameStage(document, "batch", ""));
  }

  void anEmptySourceRemovesTheArgument() {
    Document document = chainOfOps({"range", "batch"});
    setArgument(document, "batch", "batch_size", "8");
    QCOMPARE(document.stages(1).arguments_size(), 1);
    QCOMPARE(document.stages(1).arguments(0).source(), "8");
    setArgument(document, "batch", "batch_size", "");
    QCOMPARE(document.stages(1).arguments_size(), 0);
  }

  void removingAStageClosesTheChain() {
    Document document = chainOfOps({"range", "map", "zip", "batch"});
    connectWire(document, {"map", "zip", 1});
    removeStage(document, "map");
    removeStage(document, "batch");
    QCOMPARE(wiringText(document), "range>zip range>zip zip>job");
    removeStage(document, "range");
    QCOMPARE(wiringText(document), "zip>job");
    removeStage(document, "zip");
    QCOMPARE(wiringText(document), "");
  }

  void refusalsSayWhy() {
    Document document = chainOfOps({"range", "map", "batch"});
    const auto refusal = [&](const Wire& wire) {
      return QString::fromStdString(connectionRefusal(document, wire).value_or(""));
    };
    QCOMPARE(refusal({"range", "batch", 0}), "");
    QVERIFY(refusal({"batch", "map", 0}).contains("circle"));
    QVERIFY(refusal({"map", "map", 0}).contains("its own output"));
    QVERIFY(refusal({"map", "range", 0}).contains("no input"));
    QVERIFY(refusal({"range", "batch", 1}).contains("all the inputs"));
    QVERIFY(refusal({std::string(trainingJobId), "map", 0}).contains("no output"));
    QVERIFY(refusal({"nobody", "map", 0}).contains("does not exist"));
    QVERIFY_THROWS_EXCEPTION(Error, connectWire(document, {"batch", "map", 0}));
  }

  void aWireReplacesAReadersFileNames() {
    QCOMPARE(chainOfOps({"tfrecord"}).stages(0).arguments_size(), 1);
    QCOMPARE(chainOfOps({"list_files", "tfrecord"}).stages(1).arguments_size(), 0);
  }

  void aRefusedSpliceChangesNothing() {
    Document document = chainOfOps({"range", "map", "batch"});
    spliceStage(document, placeStage(document, stageNamed("take"), 0, 0), {"map", "batch", 0});
    const QString spliced = wiringText(document);
    QCOMPARE(spliced, "range>map take>batch map>take batch>job");
    QVERIFY_THROWS_EXCEPTION(Error, spliceStage(document, "batch", {"range", "batch", 0}));
    QCOMPARE(wiringText(document), spliced);
  }

  void aFragmentBringsTheDefinitionsThatItNeeds() {
    Document source = chainOfOps({"range", "map"});
    source.set_definitions("import math\nimport os\nSIZE = 2\nSAME = 1\nUNUSED = 3\n"
                           "@tf.function\ndef scale(x):\n    return x * SIZE * math.pi + SAME\n");
    setArgument(source, "map", "map_func", "lambda SIZE: scale(SIZE)");
    Document target = newDocument();
    const std::string own = "SIZE = 5\nSAME = 1\n@tf.function\ndef scale(x):\n    return x * SIZE * math.pi + SAME\n";
    target.set_definitions(own);
    pasteFragment(target, copyFragment(source, {"map"}));
    QCOMPARE(QString::fromStdString(target.definitions().substr(own.size())),
             "\nimport math\n\nSIZE_2 = 2\n\n@tf.function\ndef scale_2(x):\n    return x * SIZE_2 * math.pi + SAME\n");
    QCOMPARE(target.stages(0).arguments(0).source(), "lambda SIZE: scale_2(SIZE)");
    QCOMPARE(target.stages(0).inputs_size(), 0);

    target.set_definitions("def (");
    QVERIFY_THROWS_EXCEPTION(Error, pasteFragment(target, copyFragment(source, {"map"})));
  }

  void aLongChainIsArrangedInTheShapeOfAWindow() {
    Document document = chainOfOps({"range"});
    while (document.stages_size() < 200) {
      const std::string id = placeStage(document, stageNamed("take"), 0, 0);
      connectWire(document, {document.output(), id, 0});
      document.set_output(id);
    }
    arrangeStages(document);
    std::set<std::pair<int, int>> places;
    for (const proto::Stage& stage : document.stages()) {
      places.emplace(stage.position().x(), stage.position().y());
    }
    QCOMPARE(places.size(), 200);
    const double aspect = 1.0 * places.rbegin()->first / document.output_position().y();
    QVERIFY(aspect > 1 && aspect < 2.5);
  }

  void theFingerprintIgnoresOnlyLayout() {
    Document document = chainOfOps({"range", "batch"});
    const std::string before = pipelineFingerprint(document);
    moveNode(document, "batch", 50, 60);
    moveNode(document, trainingJobId, 70, 80);
    QCOMPARE(pipelineFingerprint(document), before);
    document.mutable_options()->set_deterministic(false);
    QVERIFY(pipelineFingerprint(document) != before);
  }
};

const bool documentEditsSuite = addSuite<DocumentEditsTest>("document_edits");

} // namespace millrace

#include "document_edits_test.moc"
