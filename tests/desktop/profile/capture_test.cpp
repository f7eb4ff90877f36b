#include "app/desktop/workspace/python_choice.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/charts/work_chart.h"
#include "widgets/common/empty_state.h"
#include "widgets/inspector/code_editor.h"
#include <QTableWidget>

namespace millrace {

class CaptureTest : public QObject {
  Q_OBJECT

private slots:
  void aCaptureOpensWithCanvasVerdictAndChartsButNoProblems() {
    WindowDriver app(QFINDTESTDATA("../formats/capture-v1.millprof"));
    QCOMPARE(app.chain(), "tfrecord shuffle repeat decode annotate augment batch prefetch");
    QVERIFY(app.workspace().problems().empty());
    QVERIFY(app.banner().headline.startsWith("In TensorFlow: ") && app.banner().headline.contains("“annotate”"));
    QVERIFY(app.node("annotate").isHot && app.node("annotate").problem.isEmpty());
    QVERIFY(app.find<WorkChart>().plottedBars().at(4).isBottleneck);
    QVERIFY(!app.find<ThroughputChart>().plottedRun().isEmpty());
    QCOMPARE(app.find<QLabel>("profileEngine").text(), "in TensorFlow");
    QVERIFY(!app.window().findChild<QAction*>("profile")->isEnabled());
    app.clickStage("decode");
    QVERIFY(app.find<CodeEditor>().toPlainText().contains("DecodeJpeg("));
    QVERIFY(!app.workspace().profiles.profile()->findStage("decode")->lineCosts.empty());

    const auto& pages = app.find<EmptyState>("profilePages");
    const auto message = [&] { return pages.currentWidget()->findChildren<QLabel*>().last()->text(); };
    app.clickTab("Rewrites");
    QVERIFY(message().contains("fused “augment” and “batch”"));
    app.clickTab("Memory");
    QVERIFY(message().contains("built-in engine"));
    app.clickTab("Stages");
    QCOMPARE(app.find<QTableWidget>("stagesTable").rowCount(), 8);
  }

  void theEngineSwitchRunsStopsAndComparesInTensorFlow() {
    if (pythonSettings().interpreter.empty()) {
      QSKIP("MILLRACE_PYTHON does not name a Python with TensorFlow.");
    }
    const ScratchFolder folder;
    WindowDriver app(folder.write(
        "endless.py",
        "import tensorflow as tf\nds = tf.data.Dataset.range(9).repeat().map(lambda x: x + 1, name='add').batch(2)\n"));
    const ProfileController& profiles = app.workspace().profiles;
    app.choose("engine", "TensorFlow");
    app.typeInto("limit", "600");
    app.press(Qt::Key_F5);
    WindowDriver::waitUntil([&] { return profiles.profile() != nullptr && profiles.profile()->elements > 0; },
                            "TensorFlow's first elements");
    app.press(Qt::Key_F5, Qt::ShiftModifier);
    QCOMPARE(profiles.profile()->state, Profile::State::Stopped);
    QVERIFY(app.banner().headline.contains("Stopped before TensorFlow traced"));

    app.typeInto("limit", "0.5");
    QVERIFY(app.profile().tensorflow.has_value());
    QVERIFY(profiles.profile()->stages.size() == 4 && profiles.profile()->stages[2].name == "add");
    app.choose("engine", "Built-in");
    QVERIFY(!app.profile().tensorflow.has_value());
    app.clickTab("Compare");
    const auto& table = app.find<QTableWidget>("differenceTable");
    QCOMPARE(table.horizontalHeaderItem(1)->text(), "TensorFlow");
    QCOMPARE(table.horizontalHeaderItem(2)->text(), "Built-in");
    QCOMPARE(table.rowCount(), 4);
  }

  void aWrongInterpreterIsNamedWithTheRemedy() {
    WindowDriver app;
    choosePython("/absent/python");
    app.choose("engine", "TensorFlow");
    QCOMPARE(app.profile().state, Profile::State::Failed);
    QVERIFY2(app.banner().detail.contains("cannot start /absent/python"), qPrintable(app.banner().detail));
  }
};

const bool captureSuite = addSuite<CaptureTest>("capture");

} // namespace millrace

#include "capture_test.moc"
