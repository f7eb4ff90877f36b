#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QCheckBox>
#include <QPlainTextEdit>
#include <QTabBar>

namespace millrace {

namespace {

const BannerMessage& settledExportBanner(const WindowDriver& app) {
  const VerdictBanner& banner = app.find<VerdictBanner>("exportBanner");
  WindowDriver::waitUntil([&] { return banner.message().tone != BannerMessage::Tone::Busy; }, "the preview");
  return banner.message();
}

/// Empty if no tab has that name.
QString previewedFile(const WindowDriver& app, const QString& name) {
  settledExportBanner(app);
  auto& tabs = app.find<QTabBar>("exportedFiles");
  for (int tab = 0; tab < tabs.count(); ++tab) {
    if (tabs.tabText(tab) == name) {
      QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(tab).center());
      return app.find<QPlainTextEdit>("exportPreview").toPlainText();
    }
  }
  return {};
}

} // namespace

class ExportTest : public QObject {
  Q_OBJECT

private slots:
  void theDialogPreviewsWhatItWritesForEachTarget() {
    const ScratchFolder folder;
    WindowDriver app(folder.write(
        "job.py", "import tensorflow as tf\noptions = tf.data.Options()\noptions.experimental_warm_start = True\n"
                  "ds = tf.data.Dataset.range(9).batch(2, name='pairs').with_options(options)\n"));
    app.press(Qt::Key_E, Qt::ControlModifier);
    QCOMPARE(settledExportBanner(app).headline, "5 files for TensorFlow 2.19");
    QVERIFY(previewedFile(app, "pipeline.py").contains("ds.batch(2, name=\"pairs\")"));
    QCOMPARE(previewedFile(app, "options.pb"), "48 01");
    QVERIFY(previewedFile(app, "keras_job.py").contains("model.fit(dataset"));
    QVERIFY(previewedFile(app, "session_job.py").contains("session.run(step, options=run_options)"));
    QVERIFY(previewedFile(app, "multi_worker.py").isEmpty());

    app.choose("exportDistribution", "MultiWorker");
    QVERIFY(previewedFile(app, "multi_worker.py").contains("worker_index=context.input_pipeline_id"));
    app.choose("exportTarget", "TensorFlow 1.15");
    QVERIFY(settledExportBanner(app).detail.contains("needs TensorFlow 2"));
    QVERIFY(!app.find<QPushButton>("exportFiles").isEnabled());

    app.choose("exportDistribution", "One machine");
    QTest::keyClick(&app.find<QCheckBox>("exportJobs"), Qt::Key_Space);
    QCOMPARE(settledExportBanner(app).headline, "7 files for TensorFlow 1.15, with 1 note");
    QVERIFY(app.find<QPlainTextEdit>("exportNotes").toPlainText().contains("left out: warm_start"));
    const QString previewed = previewedFile(app, "pipeline.py");
    QVERIFY(previewed.contains("# pairs\n    ds = ds.batch(2)\n"));

    const ScratchFolder target;
    app.willPick(target.path());
    app.click("exportFiles");
    QTRY_VERIFY_WITH_TIMEOUT(app.find<QLabel>("status").text().startsWith("Exported 7 files"), patienceMs);
    QCOMPARE(QString(target.read("pipeline.py")), previewed);
  }

  void aServiceStageRunsHereAndBringsItsScriptAndAnEstimate() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("job.py",
                                  "import tensorflow as tf\nds = tf.data.Dataset.range(500).apply("
                                  "tf.data.experimental.service.distribute('distributed_epoch', 'localhost:1'))\n"));
    QCOMPARE(app.profile().elements, 500);
    app.press(Qt::Key_F6, Qt::ShiftModifier);
    app.typeInto("accelerators", "64");
    app.typeInto("acceleratorStep", "2");
    QVERIFY(app.find<VerdictBanner>("serviceBanner").message().headline.contains("for 64 accelerators at 2"));
    const QString details = app.find<QLabel>("serviceDetails").text();
    QVERIFY2(details.contains("32,000 examples/s") && details.contains("the built-in engine"), qPrintable(details));

    app.press(Qt::Key_E, Qt::ControlModifier);
    QVERIFY(previewedFile(app, "data_service.py").contains("DISPATCHER = \"localhost:1\""));
    QVERIFY(previewedFile(app, "pipeline.py").contains("ShardingPolicy.DYNAMIC"));
  }
};

const bool exportSuite = addSuite<ExportTest>("export");

} // namespace millrace

#include "export_test.moc"
