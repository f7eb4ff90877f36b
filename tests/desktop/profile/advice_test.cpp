#include "app/desktop/workspace/pipeline_change.h"
#include "app/desktop/workspace/python_choice.h"
#include "engine/document/document_edits.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QLabel>

namespace millrace {

class AdviceTest : public QObject {
  Q_OBJECT

  using State = AdviceController::State;

  ScratchFolder folder_;

  QString scriptOf(const QByteArray& dataset) const {
    return folder_.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset." + dataset + '\n');
  }
  QString draft() const { return scriptOf("range(512).map(lambda x: tf.cast(x, tf.float32) * 2 + 1).batch(64)"); }
  static void awaitAdvice(const WindowDriver& app) {
    WindowDriver::waitUntil([&] { return app.workspace().advice.state() == State::Ready; }, "the advice");
  }
  static const BannerMessage& tuneBanner(const WindowDriver& app) {
    return app.find<VerdictBanner>("jobBanner").message();
  }
  static QString awaitTune(const WindowDriver& app) {
    WindowDriver::waitUntil([&] { return tuneBanner(app).tone != BannerMessage::Tone::Busy; }, "the end of tuning");
    return tuneBanner(app).headline;
  }

private slots:
  void initTestCase() { qunsetenv("MILLRACE_PYTHON"); }

  void theDiffKeepsOnlyTheLinesNearAChange() {
    using Kind = DiffLine::Kind;
    const std::vector<DiffLine> expected = {{Kind::Same, "b"}, {Kind::Removed, "c"}, {Kind::Added, "C"},
                                            {Kind::Same, "d"}, {Kind::Gap, ""},      {Kind::Same, "g"},
                                            {Kind::Added, "h"}};
    QVERIFY(diffLines({"a", "b", "c", "d", "e", "f", "g"}, {"a", "b", "C", "d", "e", "f", "g", "h"}, 1) == expected);
    QVERIFY(diffLines(linesOf("a\na"), linesOf("a\na"), 1).empty());
  }

  void aLongGraphFoldsTheStagesThatStay() {
    const WindowDriver app(
        scriptOf("range(9).skip(1).take(7).map(lambda x: -x).batch(2).repeat(2).skip(1).prefetch(1)"));
    Document changed = app.document();
    moveStageBefore(changed, "s5", "s4");
    const PipelineChange change = describeChange(app.document(), changed, {}, {});
    QStringList shown;
    for (const RewrittenStage& stage : change.after.graph) {
      shown << QString::fromStdString(stage.op);
      QVERIFY(shown.size() == 1 || stage.inputs == std::vector{static_cast<int>(shown.size()) - 2});
    }
    QCOMPARE(shown.join(", "), "3 stages, batch, map, 3 stages");
  }

  void tuneAndExportStayInTheToolbarOfASmallWindow() {
    WindowDriver app(draft());
    for (const int width : {1280, 1700}) {
      app.window().resize(width, 700);
      QTRY_COMPARE_WITH_TIMEOUT(app.window().findChild<QWidget*>("tool workers")->isVisible(), width == 1700,
                                patienceMs);
      QTRY_VERIFY_WITH_TIMEOUT(app.window().findChild<QWidget*>("tool export")->isVisible(), patienceMs);
    }
  }

  void aProfileLeadsToAdviceThatAppliesInOneStep() {
    WindowDriver app(draft());
    app.profile();
    awaitAdvice(app);
    app.click("showAdvice");
    auto& list = app.find<QTableWidget>("adviceList");
    const QList<QTableWidgetItem*> rows = list.findItems("Vectorize", Qt::MatchStartsWith);
    QCOMPARE(rows.size(), 1);
    QTest::mouseClick(list.viewport(), Qt::LeftButton, {}, list.visualItemRect(rows[0]).center());
    const Advice chosen = app.workspace().advice.items().at(rows[0]->row()).advice;
    QCOMPARE(app.find<QLabel>("adviceEvidence").text().toStdString(), "p.py:2: " + chosen.evidence);
    QVERIFY(app.find<QLabel>("advicePromise").text().contains("Same elements"));
    app.click("change Code");
    const QString diff = app.find<QPlainTextEdit>("codeDiff").toPlainText();
    QVERIFY2(diff.contains("\n+ ") && diff.contains("− ") && diff.contains(".batch("), qPrintable(diff));

    const std::string before = printDocument(app.document());
    app.click("applyAdvice");
    QVERIFY2(app.chain().startsWith("range batch map"), qPrintable(app.chain()));
    QCOMPARE(app.workspace().advice.state(), State::Searching);
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(printDocument(app.document()), before);
  }

  void anEditDiscardsAdviceAndItsSearch() {
    WindowDriver app(draft());
    app.clickTab("Advice");
    app.click("findAdvice");
    awaitAdvice(app);
    app.addFromPalette("take");
    QVERIFY(app.workspace().advice.items().empty());
    app.click("findAdvice");
    app.clickCommand("undo");
    QCOMPARE(app.workspace().advice.state(), State::Absent);
  }

  void applyingKeepsWhatWasDoneToTheLayoutMeanwhile() {
    const WindowDriver app(draft());
    Document changed = app.document();
    moveStageBefore(changed, "s3", "s2");
    Document current = app.document();
    moveNode(current, "s2", 5, 700);
    current.add_notes()->set_text("keep");
    current.mutable_simulation()->set_step_ms(3);
    adoptPipeline(current, app.document(), changed);
    QCOMPARE(pipelineFingerprint(current), pipelineFingerprint(changed));
    QCOMPARE(findDocumentStage(current, "s3")->position().y(), 700);
    QCOMPARE(current.notes(0).text(), "keep");
    QCOMPARE(current.simulation().step_ms(), 3.0);
  }

  void tuneAppliesItsResultInOneStepAndThenFindsNoMore() {
    WindowDriver app(draft());
    const std::string before = printDocument(app.document());
    app.click("tool tune");
    QVERIFY(awaitTune(app).startsWith("Applied"));
    QVERIFY2(tuneBanner(app).detail.contains("estimated"), qPrintable(tuneBanner(app).detail));
    QVERIFY(app.chain().startsWith("range batch map"));
    QCOMPARE(app.find<QTableWidget>("trials").item(0, 3)->text(), "yes");
    const std::string tuned = printDocument(app.document());
    app.click("tuneAgain");
    QVERIFY(awaitTune(app).startsWith("Nothing helped"));
    QCOMPARE(printDocument(app.document()), tuned);
    app.click("closeJob");
    app.clickCommand("undo");
    QCOMPARE(printDocument(app.document()), before);
  }

  void stoppingTuneChangesNothing() {
    WindowDriver app(scriptOf("counter().filter(lambda x: x < 0).map(lambda x: x + 1).batch(8)"));
    app.click("tool tune");
    app.click("stopJob");
    QCOMPARE(awaitTune(app), "Stopped");
    QCOMPARE(app.chain(), "counter filter map batch");
  }

  void tuneUsesTheChosenInterpreterUnlessToldToEstimate() {
    WindowDriver app(draft());
    choosePython(folder_.filePath("no-such-python").toStdString());
    app.click("tool tune");
    QVERIFY(awaitTune(app).contains("failed"));
    QVERIFY(tuneBanner(app).detail.contains("no-such-python"));
    QCOMPARE(app.chain(), "range map batch");
    app.choose("tuneJudge", "The estimate for TensorFlow");
    app.click("tuneAgain");
    QVERIFY(awaitTune(app).startsWith("Applied"));
  }
};

const bool adviceSuite = addSuite<AdviceTest>("advice");

} // namespace millrace

#include "advice_test.moc"
