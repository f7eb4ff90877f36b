#include "app/desktop/files/examples.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/charts/latency_chart.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/charts/work_chart.h"
#include "widgets/elements/elements_view.h"
#include "widgets/report/rewritten_graph.h"
#include <QPlainTextEdit>

namespace millrace {

class ProfileTest : public QObject {
  Q_OBJECT

private slots:
  void opensEditsProfilesAndExportsTheExample() {
    WindowDriver app;
    QVERIFY(app.window().windowTitle().contains("Millrace"));
    QCOMPARE(app.chain(), "files read mix epochs decode batch ahead");
    app.typeInto("step", "0");
    app.typeInto("limit", "0");
    app.clickStage("epochs");
    // F5 must take the text that is still being typed.
    app.typeInto("count", "4");
    QCOMPARE(app.profile().elements, 4);

    const QList<WorkChart::Bar> bars = app.find<WorkChart>().plottedBars();
    QCOMPARE(bars.size(), 7);
    QCOMPARE(bars[4].stage, "decode");
    QVERIFY(bars[4].isBottleneck);
    QCOMPARE(bars[4].work, app.workspace().profiles.profile()->findStage("decode")->workSeconds * 1000 / 4);
    QVERIFY(bars[5].work < bars[4].work);
    QCOMPARE(app.find<ThroughputChart>().title(), "Throughput (batches/s)");
    QCOMPARE(app.canvas().graph().wires.back().flow.size(), 2);
    const QList<QPointF> firstRun = app.find<ThroughputChart>().plottedRun();
    QVERIFY(firstRun.size() >= 2 && firstRun.back().y() > 0);
    QVERIFY(app.banner().headline.contains("decode"));
    app.clickStage("decode");
    QVERIFY(app.find<LatencyChart>().title().contains("decode"));
    QCOMPARE(app.find<LatencyChart>().plottedElements(), 128.0);
    QVERIFY(app.node("decode").isHot && !app.canvas().graph().isHeatStale);

    app.choose("num_parallel_calls", "AUTOTUNE");
    QVERIFY(app.canvas().graph().isHeatStale);
    QVERIFY(app.profile().findStage("decode")->isAutotuned);
    QVERIFY(!app.canvas().graph().isHeatStale);
    QCOMPARE(app.find<ThroughputChart>().plottedPreviousRun(), firstRun);
    app.clickTab("Stages");
    QCOMPARE(app.find<QTableWidget>("stagesTable").item(4, 8)->text(), "128");
    app.clickTab("Python");
    QTRY_VERIFY_WITH_TIMEOUT(
        app.find<QPlainTextEdit>("python").toPlainText().contains("num_parallel_calls=tf.data.AUTOTUNE"), patienceMs);

    const ScratchFolder folder;
    app.press(Qt::Key_E, Qt::ControlModifier);
    app.willPick(folder.path());
    app.click("exportFiles");
    QTRY_VERIFY_WITH_TIMEOUT(app.find<QLabel>("status").text().startsWith("Exported"), patienceMs);
    QCOMPARE(QDir(folder.path()).entryList(QDir::Files).join(' '),
             "options.pb options.pbtxt pipeline.py run_options.pb run_options.pbtxt");
    QVERIFY(folder.read("pipeline.py").contains("num_parallel_calls=tf.data.AUTOTUNE"));
  }

  void everyExampleRunsToItsEnd() {
    QCOMPARE(exampleDocuments().size(), 3);
    for (const QFileInfo& example : exampleDocuments()) {
      WindowDriver app(example.filePath());
      app.typeInto("step", "0");
      app.typeInto("limit", "0");
      const Profile& profile = app.profile();
      QCOMPARE(profile.state, Profile::State::Finished);
      QVERIFY(profile.elements > 50);
      QCOMPARE(app.workspace().problems().size(), 0);
    }
  }

  void chartsFillInWhileRunningAndStopEndsTheRun() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("endless.py", "import tensorflow as tf\nds = tf.data.Dataset.range(5).repeat()\n"));
    app.typeInto("limit", "80000");
    app.press(Qt::Key_F5);
    QTRY_VERIFY_WITH_TIMEOUT(app.find<ThroughputChart>().plottedRun().size() > 2, patienceMs);
    QVERIFY(app.workspace().profiles.isRunning());
    app.press(Qt::Key_F5, Qt::ShiftModifier);
    QTRY_COMPARE_WITH_TIMEOUT(app.workspace().profiles.profile()->state, Profile::State::Stopped, patienceMs);
    // The two stages, and the prefetch that the default options add.
    QCOMPARE(app.find<WorkChart>().plottedBars().size(), 3);
  }

  void aPipelineThatNeverYieldsStopsAndCloses() {
    const ScratchFolder folder;
    WindowDriver app(folder.write(
        "barren.py",
        "import tensorflow as tf\nds = tf.data.Dataset.range(1 << 62).filter(lambda x: x < 0).prefetch(2)\n"));
    const auto startAndSpin = [&] {
      app.press(Qt::Key_F5);
      WindowDriver::waitUntil([&] { return !app.workspace().profiles.profile()->stages.empty(); }, "the run to begin");
    };
    app.typeInto("limit", "80000");
    startAndSpin();
    app.press(Qt::Key_F5, Qt::ShiftModifier);
    QTRY_COMPARE_WITH_TIMEOUT(app.banner().headline, "Stopped before the first element.", patienceMs);
    startAndSpin();
    app.willAnswer(QMessageBox::Discard);
    QVERIFY(app.window().close());
  }

  void anUnwiredStageDoesNotHideTheVerdict() {
    WindowDriver app(examplesDirectory().filePath("cities.millrace"));
    app.addFromPalette("tfrecord");
    app.typeInto("filenames", "(");
    app.typeInto("step", "0");
    QCOMPARE(app.profile().state, Profile::State::Finished);
    QCOMPARE(app.workspace().problems().size(), 1);
    QVERIFY(app.banner().headline.contains("bottleneck"));
  }

  void previewsPicturesWithTheirOrigins() {
    const WindowDriver app;
    app.clickTab("Elements");
    app.clickStage("decode");
    const ElementPreview& preview = app.find<ElementsView>().preview();
    QTRY_VERIFY_WITH_TIMEOUT(preview.stageName == "decode" && preview.hasImages(), patienceMs);
    QVERIFY(preview.spec.contains("224, 224, 3"));
    QVERIFY(preview.samples[0].origin.contains(QRegularExpression(R"(^photos-\d\.tfrecord, record \d$)")));
  }

  void rewritesFollowEditsAndSelectStages() {
    const ScratchFolder folder;
    const WindowDriver app(folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(9).skip(0, "
                                                "name='idle').shuffle(4, name='mix').repeat(2, name='twice')\n"));
    app.clickTab("Rewrites");
    const auto& graph = app.find<RewrittenGraph>();
    QVERIFY(graph.findChild<QAbstractButton*>("rewritten idle") == nullptr);
    for (const char* name : {"mix", "twice"}) {
      QTest::mouseClick(&app.find<QAbstractButton>("rewritten mix + twice"), Qt::LeftButton);
      QCOMPARE(app.workspace().document.selectedStage()->name(), name);
    }
    const auto& passes = app.find<QTableWidget>("rewritePasses");
    QCOMPARE(passes.item(0, 0)->text(), "noop_elimination");
    QTest::mouseClick(passes.viewport(), Qt::LeftButton, {}, passes.visualItemRect(passes.item(0, 1)).center());
    QCOMPARE(app.workspace().document.selectedStage()->name(), "idle");

    app.clickTab("Options");
    app.choose("noop_elimination", "false");
    app.waitUntilChecked();
    QVERIFY(app.find<QAbstractButton>("rewritten idle").isChecked());
    QCOMPARE(passes.item(passes.findItems("noop_elimination", Qt::MatchExactly).at(0)->row(), 1)->text(), "Off");
  }

  void showsStatisticsAndWhatAutotuneChose() {
    const ScratchFolder folder;
    WindowDriver app(
        folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(9).prefetch(tf.data.AUTOTUNE)\n"));
    app.typeInto("step", "0");
    app.clickTab("Statistics");
    QVERIFY(app.profile().statistics.empty());
    QVERIFY(!app.window().findChild<QTableWidget*>("statistics")->isVisible());
    app.clickTab("Options");
    app.choose("aggregator", "true");
    app.choose("latency_all_edges", "true");
    const std::int64_t buffer = app.profile().stages.at(1).bufferCapacity;
    const auto& statistics = app.find<QTableWidget>("statistics");
    QCOMPARE(statistics.item(statistics.findItems("record_latency", Qt::MatchStartsWith).at(0)->row(), 3)->text(), "9");
    app.clickTab("Stages");
    QCOMPARE(app.find<QTableWidget>("stagesTable").item(1, 18)->text(), QString("auto → %1").arg(buffer));
  }

  void previewsTheRowsOfATable() {
    const WindowDriver app(examplesDirectory().filePath("cities.millrace"));
    app.clickTab("Elements");
    app.clickStage("table");
    const auto& table = app.find<QTableWidget>("elementTable");
    QCOMPARE(table.item(0, 1)->text(), "\"Andorra\"");
    QCOMPARE(table.item(0, 3)->text(), "42.5");
    QVERIFY(table.item(0, 6)->text().startsWith("cities.csv"));
  }
};

const bool profileSuite = addSuite<ProfileTest>("profile");

} // namespace millrace

#include "profile_test.moc"
