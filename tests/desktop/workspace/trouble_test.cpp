#include "engine/formats/tfrecord.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/elements/elements_view.h"
#include <csignal>
#include <malloc.h>
#include <sys/resource.h>

namespace millrace {

/// Bad data, a full disk and runs that are cut short, as the window meets them.
class TroubleTest : public QObject {
  Q_OBJECT

  ScratchFolder folder_;

  QString scriptOf(const QByteArray& dataset) const {
    return folder_.write("p.py", "import tensorflow as tf\nds = tf.data." + dataset + '\n');
  }
  /// It has threads of every kind, open files and a cache on disk, and never ends.
  QString busyScript() const {
    folder_.write("lines.txt", QByteArray("1\n").repeated(2000));
    return scriptOf("Dataset.from_tensors('lines.txt').repeat(1 << 40).interleave(tf.data.TextLineDataset, 2, 1, 2)"
                    ".map(tf.strings.to_number, 2).cache('cache').shuffle(8).batch(4).prefetch(2)");
  }
  static qsizetype entriesIn(const char* folder) {
    return QDir(folder).entryList(QDir::AllEntries | QDir::System).size();
  }
  static qsizetype threads() { return entriesIn("/proc/self/task"); }
  static qsizetype descriptors() { return entriesIn("/proc/self/fd"); }

private slots:
  void aFailedRunSelectsItsStageAndShowsTheElement() {
    folder_.write("lines.txt", QByteArray("1\n").repeated(500) + "<b>two\n3\n");
    WindowDriver app(scriptOf("TextLineDataset('lines.txt').map(tf.strings.to_number, name='parse').batch(8)"));
    QCOMPARE(app.profile().state, Profile::State::Failed);
    QCOMPARE(app.workspace().document.selectedStage()->name(), "parse");
    const ElementPreview& preview = app.find<ElementsView>().preview();
    QTRY_COMPARE_WITH_TIMEOUT(preview.note, "This is the first that fails.", patienceMs);
    QCOMPARE(preview.extent, "Element 500");
    QCOMPARE(preview.samples.at(0).values, QStringList("\"<b>two\""));
    QCOMPARE(preview.samples.at(0).origin, "lines.txt, line 501");
    QVERIFY(preview.samples.at(1).error.contains("not a valid float32"));
    app.click("restartElements");
    QTRY_COMPARE_WITH_TIMEOUT(preview.extent, "Elements 0 to 31", patienceMs);
  }

  void anErrorThatNamesAnArgumentSetsIt() {
    folder_.write("t.csv", "1;2\n3;4\n");
    WindowDriver app(scriptOf("experimental.CsvDataset('t.csv', [0, 0])"));
    app.profile();
    app.clickTab("Problems");
    app.click("fix " + app.workspace().problems().at(0).place);
    QCOMPARE(app.profile().elements, 2);
  }

  void aFileThatTensorFlowMisreadsIsRepairedAfterAsking() {
    const QByteArray saved = "\xef\xbb\xbf"
                             "1,\"a\r\n\r\nb\"\r\n\r\n2,c\r\n\r\n";
    folder_.write("t.csv", saved);
    WindowDriver app(scriptOf("experimental.CsvDataset('t.csv', [0, ''])"));
    QCOMPARE(app.profile().elements, 2);
    const std::vector<ProblemEntry>& problems = app.workspace().problems();
    QCOMPARE(problems.size(), 2);
    app.clickTab("Problems");
    app.willAnswer(QMessageBox::Cancel);
    app.click("fix " + problems.front().place);
    QCOMPARE(folder_.read("t.csv"), saved);
    for (const std::size_t left : {1U, 0U}) {
      app.willAnswer(QMessageBox::Yes);
      app.click("fix " + problems.front().place);
      QTRY_COMPARE_WITH_TIMEOUT(problems.size(), left, patienceMs);
      app.waitUntilChecked();
    }
    QCOMPARE(folder_.read("t.csv"), "1,\"a\r\n\r\nb\"\r\n2,c\r\n");
  }

  void aDataSetIsScannedAndSalvaged() {
    const ScratchFolder salvaged;
    std::string good;
    appendRecord(good, "payload");
    const QByteArray record = QByteArray::fromStdString(good);
    folder_.write("part-0", record + record);
    folder_.write("part-1", record + QByteArray(record).replace("pay", "lay") + record);
    WindowDriver app(scriptOf("Dataset.range(1)"));
    app.press(Qt::Key_F7);
    app.typeInto("recordInput", "part-*");
    app.click("inspect");
    const BannerMessage& message = app.find<VerdictBanner>("jobBanner").message();
    QTRY_COMPARE_WITH_TIMEOUT(message.headline, "1 fault in 1 of 2 files", patienceMs);
    QCOMPARE(app.find<QTableWidget>("damageTable").item(0, 0)->text(), "part-1");
    QCOMPARE(app.find<QTableWidget>("damageTable").item(0, 1)->text(), "1");
    app.willPick(salvaged.path());
    app.click("salvage");
    QTRY_COMPARE_WITH_TIMEOUT(message.headline, "Salvaged 2 records into 1 file", patienceMs);
    QCOMPARE(salvaged.read("part-1"), record + record);
  }

  void aNewerDocumentIsRefusedUnchanged() {
    const QByteArray newer = "format_version: 99\nnovelty { a: 1 }\n";
    WindowDriver app(folder_.write("new.millrace", newer));
    QVERIFY(app.dismissMessage().contains("update Millrace"));
    QVERIFY(app.workspace().document.source().path.empty());
    QCOMPARE(folder_.read("new.millrace"), newer);
  }

  void aSaveToAFullDiskKeepsTheFileAndTheChanges() {
    WindowDriver app(scriptOf("Dataset.range(3)"));
    app.willPick(folder_.filePath("p.millrace"));
    app.press(Qt::Key_S, Qt::ControlModifier);
    const QByteArray saved = folder_.read("p.millrace");
    app.addFromPalette("batch");
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit full{20, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full);
    app.press(Qt::Key_S, Qt::ControlModifier);
    setrlimit(RLIMIT_FSIZE, &usual);
    QVERIFY(app.dismissMessage().contains("cannot write"));
    QVERIFY(app.window().isWindowModified() && saved.contains("range"));
    QCOMPARE(folder_.read("p.millrace"), saved);
  }

  void closingMidRunLeavesNothingBehind() {
    const auto closeMidRun = [this] {
      WindowDriver app(busyScript());
      app.press(Qt::Key_F5);
      WindowDriver::waitUntil([&] { return app.workspace().profiles.profile()->elements > 0; }, "an element");
      app.willAnswer(QMessageBox::Discard);
      QVERIFY(app.workspace().profiles.isRunning());
      QVERIFY(app.window().close());
    };
    // The first window starts what Qt keeps for the life of the process.
    closeMidRun();
    const qsizetype threadsBefore = threads();
    const qsizetype descriptorsBefore = descriptors();
    for (int i = 0; i < 3; ++i) {
      closeMidRun();
    }
    QTRY_VERIFY_WITH_TIMEOUT(threads() <= threadsBefore, patienceMs);
    QVERIFY(descriptors() <= descriptorsBefore);
  }

  void aThousandStartsAndStopsLeaveNothingBehind() {
    const WindowDriver app(busyScript());
    const std::shared_ptr<const Plan> plan = app.workspace().checks.result().plan;
    const auto environment = std::make_shared<Environment>(folder_.path().toStdString());
    QTRY_VERIFY_WITH_TIMEOUT(app.workspace().previews.preview().canStep, patienceMs);
    int runsWithElements = 0;
    const auto startAndStop = [&](int cycles) {
      for (int i = 0; i < cycles; ++i) {
        Profiler profiler(plan, environment, {});
        // Stops fall before, among and after the first elements.
        profiler.wait(std::chrono::milliseconds(i % 100 == 0 ? 200 : i % 6));
        profiler.stop();
        QVERIFY(profiler.wait(std::chrono::minutes(1)) && !profiler.snapshot()->error);
        runsWithElements += profiler.snapshot()->elements > 0 ? 1 : 0;
      }
    };
    startAndStop(100);
    const qsizetype threadsBefore = threads();
    const qsizetype descriptorsBefore = descriptors();
    const std::size_t bytesBefore = mallinfo2().uordblks;
    startAndStop(1000);
    QVERIFY(runsWithElements > 0);
    QTRY_VERIFY_WITH_TIMEOUT(threads() <= threadsBefore, patienceMs);
    QVERIFY(descriptors() <= descriptorsBefore);
    // Room for a few more recycled blocks, but not for a run's counters each time.
    const auto growth = static_cast<std::int64_t>(mallinfo2().uordblks - bytesBefore);
    qInfo() << growth << runsWithElements;
    QVERIFY2(growth < 2 << 20, qPrintable(QString::number(growth)));
  }
};

const bool troubleSuite = addSuite<TroubleTest>("trouble");

} // namespace millrace

#include "trouble_test.moc"
