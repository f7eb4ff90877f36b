#include "app/desktop/files/recent_files.h"
#include "app/desktop/profile/sweep_values.h"
#include "engine/core/text.h"
#include "engine/import/import.h"
#include "engine/profile/comparison.h"
#include "engine/profile/profile_export.h"
#include "engine/profile/throughput_model.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/experiments/spread_chart.h"
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QTableWidget>

namespace millrace {

namespace {

constexpr const char* endlessScript =
    "import tensorflow as tf\n"
    "ds = tf.data.Dataset.range(100, name='numbers').repeat(name='again')\n"
    "ds = ds.map(lambda x: x * 2, num_parallel_calls=1, name='twice').prefetch(2, name='ahead')\n";
/// It ends by its data, and its elements are too large to cross threads in runs.
constexpr const char* wideScript =
    "import tensorflow as tf\n"
    "ds = tf.data.Dataset.range(20, name='numbers')\n"
    "ds = ds.map(lambda x: tf.fill([100000], x * 2), num_parallel_calls=1, name='twice').prefetch(2, name='ahead')\n";
constexpr const char* linesScript =
    "import tensorflow as tf\n"
    "ds = tf.data.Dataset.list_files('lines*.txt', shuffle=False, name='files')\n"
    "ds = ds.interleave(tf.data.TextLineDataset, cycle_length=1, name='read')\n"
    "ds = ds.map(lambda line: tf.strings.length(line), name='measure').take(30, name='some')\n";

QString writeLinesPipeline(const ScratchFolder& folder) {
  folder.write("lines.txt", QByteArray("some words\n").repeated(40));
  return folder.write("lines.py", linesScript);
}

/// As the command line saves one on a server, whose data is then out of reach.
QString writeProfileWithoutData(const ScratchFolder& folder) {
  const QString script = writeLinesPipeline(folder);
  const auto environment = std::make_shared<Environment>(folder.path().toStdString());
  ProfiledRun run{.document = importScript({.text = linesScript, .fileName = script.toStdString()}, *environment),
                  .baseDirectory = environment->baseDirectory(),
                  .machine = {"Server <b>CPU", std::int64_t{64} << 30, "Linux 6.1"}};
  run.profile = profileToEnd(std::make_shared<Plan>(planDocument(run.document, *environment)), environment,
                             {.storage = {0.05, 0}, .trace = {true, true}});
  saveProfile(run, folder.filePath("server.millprof").toStdString());
  QFile::remove(folder.filePath("lines.txt"));
  QFile::remove(script);
  return folder.filePath("server.millprof");
}

std::string importedId(const Document& document, const std::string& name) {
  return std::ranges::find(document.stages(), name, &proto::Stage::name)->id();
}

void enterNumber(const WindowDriver& app, const QString& field, const QString& text) {
  app.typeInto(field, text);
  QTest::keyClick(&app.find<QWidget>(field), Qt::Key_Return);
}

void clickRunRow(const WindowDriver& app, int row) {
  auto& table = app.find<QTableWidget>("runsTable");
  QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualItemRect(table.item(row, 0)).center());
}

void waitForStatus(const WindowDriver& app, const QString& text) {
  WindowDriver::waitUntil([&] { return app.find<QLabel>("status").text() == text; }, text);
}

} // namespace

class ExperimentsTest : public QObject {
  Q_OBJECT

private slots:
  void settingsChangeDuringARunAndAreKeptAsOneStep() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("endless.py", endlessScript));
    const ProfileController& profiles = app.workspace().profiles;
    enterNumber(app, "limit", "600");
    app.clickTab("Live");
    app.press(Qt::Key_F5);
    app.click("raise parallelism twice");
    enterNumber(app, "buffer size ahead", "7");
    enterNumber(app, "step", "5");
    WindowDriver::waitUntil(
        [&] {
          const Profile& now = *profiles.profile();
          return now.findStage(importedId(app.document(), "ahead"))->bufferCapacity == 7 &&
                 now.findStage(importedId(app.document(), "twice"))->parallelism == std::min(2, now.poolThreads) &&
                 now.stepSeconds == 0.005;
        },
        "the changes to take effect");
    QVERIFY(!app.find<QPushButton>("keepSettings").isEnabled());
    app.press(Qt::Key_F5, Qt::ShiftModifier);
    WindowDriver::waitUntil([&] { return !profiles.isRunning(); }, "the run to stop");
    QCOMPARE(std::ranges::count_if(profiles.profile()->recording.events, &ProfileEvent::isByUser), 3);
    QVERIFY(!app.find<QDoubleSpinBox>("buffer size ahead").isEnabled());

    const auto settings = [&] {
      return app.argument(importedId(app.document(), "twice"), "num_parallel_calls") + ' ' +
             app.argument(importedId(app.document(), "ahead"), "buffer_size");
    };
    QCOMPARE(settings(), "1 2");
    app.click("keepSettings");
    QCOMPARE(settings(), "2 7");
    app.clickCommand("undo");
    QCOMPARE(settings(), "1 2");
  }

  void aFusedMapKeepsTheValueAndAnAddedStageIsNamed() {
    Environment environment;
    Document document = importScript({.text = "import tensorflow as tf\nds = tf.data.Dataset.range(9).map(lambda x: x "
                                              "+ 1, num_parallel_calls=1, name='add').batch(2, name='pairs')\n",
                                      .fileName = "fused.py"},
                                     environment);
    const std::string map = importedId(document, "add");
    const std::string batch = importedId(document, "pairs");
    Profile profile;
    profile.stages = {{.id = map, .name = "add", .op = "map", .fusedInto = "pairs"},
                      {.id = batch, .name = "pairs", .op = "batch"},
                      {.id = "#extra", .name = "extra", .op = "prefetch"}};
    profile.recording.events = {{1, batch, ProfileEvent::Setting::Parallelism, 3, true},
                                {2, batch, ProfileEvent::Setting::Parallelism, 4, true},
                                {3, batch, ProfileEvent::Setting::Parallelism, 9, false},
                                {4, "#extra", ProfileEvent::Setting::BufferSize, 5, true}};
    QCOMPARE(writeLiveChanges(profile, document), std::vector<std::string>{"“extra”"});
    QCOMPARE(findArgument(*findDocumentStage(document, map), "num_parallel_calls")->source(), "4");
    QVERIFY(findArgument(*findDocumentStage(document, batch), "num_parallel_calls") == nullptr);
  }

  void aSweepIsPlottedAndAValueApplied() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("wide.py", wideScript));
    const SweepController& sweeps = app.workspace().sweeps;
    app.clickTab("Sweep");
    QCOMPARE(app.find<QComboBox>("sweepStage").currentText(), "twice");
    QVERIFY(app.find<QLineEdit>("sweepValues").text().startsWith("1, 2, 4, 8"));
    app.choose("sweepStage", "ahead");
    enterNumber(app, "sweepValues", "1, many");
    QVERIFY(!sweeps.isRunning() && app.find<QLabel>("sweepStatus").text().contains("many"));

    enterNumber(app, "sweepRepeats", "2");
    enterNumber(app, "sweepSeconds", "600");
    app.typeInto("sweepValues", "1 64 autotune");
    app.click("runSweep");
    app.press(Qt::Key_F5);
    QVERIFY(app.workspace().profiles.profile() == nullptr);
    WindowDriver::waitUntil([&] { return !sweeps.isRunning(); }, "the sweep to end");
    QCOMPARE(sweeps.sweep()->runsDone, 6);
    auto& chart = app.find<SpreadChart>("sweepThroughput");
    const QList<SpreadPoint> rates = chart.plottedPoints();
    QCOMPARE(rates.size(), 3);
    QCOMPARE(rates[2].label, "AUTOTUNE");
    const Spread& measured = sweeps.sweep()->points[1].elementsPerSecond;
    QCOMPARE(rates[1].least, measured.least);
    QCOMPARE(rates[1].most, measured.most);
    const QList<SpreadPoint> peaks = app.find<SpreadChart>("sweepMemory").plottedPoints();
    QVERIFY(peaks[0].median > 0);
    QVERIFY(peaks[1].median > peaks[0].median);
    QCOMPARE(peaks[1].median, sweeps.sweep()->points[1].peakBytes.median);

    for (const auto& [point, source] : {std::pair(1, "64"), std::pair(2, "tf.data.AUTOTUNE")}) {
      chart.grab();
      QTest::mouseClick(&chart.surface(), Qt::LeftButton, {}, chart.placeOf(point));
      app.click("applySweep");
      QCOMPARE(app.argument(importedId(app.document(), "ahead"), "buffer_size"), source);
    }
    QVERIFY(!sweeps.isStale());
  }

  void aSweepStopsFailsPlainlyAndWaitsForAProfile() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("endless.py", endlessScript));
    const SweepController& sweeps = app.workspace().sweeps;
    app.clickTab("Sweep");
    enterNumber(app, "sweepSeconds", "600");
    app.click("runSweep");
    QVERIFY(sweeps.isRunning());
    app.click("runSweep");
    WindowDriver::waitUntil([&] { return !sweeps.isRunning(); }, "the sweep to stop");
    QVERIFY(app.find<QLabel>("sweepStatus").text().startsWith("Stopped after 0 of"));
    enterNumber(app, "sweepValues", "-7");
    WindowDriver::waitUntil([&] { return !sweeps.isRunning(); }, "the sweep to fail");
    QVERIFY2(app.find<QLabel>("sweepStatus").text().contains("num_parallel_calls"),
             qPrintable(app.find<QLabel>("sweepStatus").text()));
    app.press(Qt::Key_F5);
    enterNumber(app, "sweepValues", "1");
    QVERIFY(!sweeps.isRunning() && !app.find<QPushButton>("runSweep").isEnabled());
  }

  void sweepValuesAreReadAndOneIsSuggested() {
    QCOMPARE(parseSweepValues("3..20; 6 tf.data.AUTOTUNE", true), (std::vector<std::int64_t>{3, 6, 12, 20, -1}));
    for (const char* text : {"", "AUTOTUNE", "8..2", "1.5"}) {
      QVERIFY_THROWS_EXCEPTION(Error, parseSweepValues(text, false));
    }
    const auto point = [](std::int64_t value, double rate, double size) {
      return SweepPoint{value, 1, {rate, rate, rate}, {0, rate * size, 0}};
    };
    QCOMPARE(suggestedSweepPoint({point(8, 100, 1), point(1, 50, 1), point(4, 96, 1)}), 2);
    // Larger batches are fewer, but carry more.
    QCOMPARE(suggestedSweepPoint({point(1, 100, 1), point(8, 20, 8)}), 1);
  }

  void simulatedStorageShowsAndSlowsProfilesAndSweeps() {
    const ScratchFolder folder;
    WindowDriver app(writeLinesPipeline(folder));
    enterNumber(app, "step", "0");
    QVERIFY(app.window().findChild<QLabel*>("storageStatus")->isHidden());
    app.click("tool storage");
    app.choose("storagePreset", "Object store");
    QCOMPARE(app.find<QDoubleSpinBox>("storageLatency").value(), 100.0);
    QCOMPARE(app.find<QAbstractButton>("tool storage").text().trimmed(), "Object store");
    enterNumber(app, "storageLatency", "150");
    app.click("closeStorage");
    QCOMPARE(app.document().simulation().storage_latency_ms(), 150.0);
    QCOMPARE(app.find<QLabel>("storageStatus").text(), "Storage is simulated: 150 ms and 50 MB/s per file");
    QVERIFY(app.find<QAbstractButton>("tool export").isVisible());
    const Profile& profile = app.profile();
    QCOMPARE(profile.storage, (SimulatedStorage{0.15, 50e6}));
    QVERIFY(profile.seconds >= 0.15);
    app.clickTab("Sweep");
    app.click("runSweep");
    QCOMPARE(app.workspace().sweeps.sweep()->request.profile.storage, profile.storage);
  }

  void whatIfGivesTheModelsEstimate() {
    const ScratchFolder folder;
    WindowDriver app(writeLinesPipeline(folder));
    app.profile();
    app.clickTab("What-if");
    enterNumber(app, "whatIfCores", "3");
    const Prediction estimate = predict(*app.workspace().profiles.shownPart(), {3});
    const SpreadPoint plotted = app.find<SpreadChart>("whatIfChart").plottedPoints().at(2);
    QCOMPARE(plotted.label, "3");
    QCOMPARE(plotted.median, estimate.elementsPerSecond);
    const QString answer = app.find<QLabel>("whatIfAnswer").text();
    QVERIFY2(answer.contains("3 cores") && answer.contains(toQString(estimate.bottleneckName)) &&
                 answer.contains("estimate"),
             qPrintable(answer));
  }

  void runsAreKeptShownAgainAndCompared() {
    const ScratchFolder folder;
    WindowDriver app(writeLinesPipeline(folder));
    const ProfileController& profiles = app.workspace().profiles;
    const Profile* first = &app.profile();
    const QList<QPointF> firstCurve = app.find<ThroughputChart>().plottedRun();
    app.clickStage(toQString(importedId(app.document(), "some")));
    app.typeInto("count", "12");
    const Profile* second = &app.profile();
    enterNumber(app, "step", "1");
    const Profile* third = &app.profile();
    QCOMPARE(profiles.previousProfile(), second);
    app.clickTab("Compare");
    auto& runs = app.find<QTableWidget>("runsTable");
    QCOMPARE(runs.rowCount(), 3);
    QCOMPARE(runs.item(1, 3)->text(), "“some”: count was 30 and is 12.");

    clickRunRow(app, 2);
    QCOMPARE(profiles.profile(), first);
    QVERIFY(app.canvas().graph().isHeatStale);
    app.click("pinBaseline");
    clickRunRow(app, 0);
    QVERIFY(!app.canvas().graph().isHeatStale);
    const Comparison expected = compareProfiles(*first, *third);
    QCOMPARE(app.find<QLabel>("comparisonHeadline").text(), toQString(expected.headline));
    QCOMPARE(app.find<QLabel>("comparisonChanges").text(), "“some”: count was 30 and is 12.");
    QVERIFY(app.find<QLabel>("comparisonCaveats").text().contains("training step"));
    auto& differences = app.find<QTableWidget>("differenceTable");
    QCOMPARE(differences.rowCount(), std::ssize(expected.stages));
    for (const StageDifference& stage : expected.stages) {
      const int row = differences.findItems(toQString(stage.name), Qt::MatchExactly).at(0)->row();
      QCOMPARE(differences.item(row, 2)->text(), toQString(formatDuration(stage.work.after)));
      QCOMPARE(differences.item(row, 4)->text() == "within noise", stage.work.isWithinNoise());
    }
    app.clickTab("Overview");
    QCOMPARE(app.find<ThroughputChart>().plottedPreviousRun(), firstCurve);

    app.clickTab("Compare");
    clickRunRow(app, 2);
    app.click("restoreRun");
    QCOMPARE(app.argument(importedId(app.document(), "some"), "count"), "30");
    QVERIFY(!profiles.isStale());
  }

  void theHistoryIsBoundedAndSparesTheBaseline() {
    auto traced = std::make_shared<Profile>();
    traced->recording.trace.spans = {std::make_shared<const std::vector<Span>>(1)};
    RunHistory history;
    history.pin(history.add({{traced}}).number);
    for (int run = 0; run < 30; ++run) {
      history.add({{traced}});
    }
    QCOMPARE(history.runs().size(), RunHistory::mostRuns);
    QCOMPARE(history.runs()[1].number, 13);
    QList<int> withSpans;
    for (const KeptRun& kept : history.runs()) {
      QCOMPARE(kept.isTraceDropped, kept.run.profile->recording.trace.spans.empty());
      if (!kept.isTraceDropped) {
        withSpans << kept.number;
      }
    }
    QCOMPARE(withSpans, (QList{1, 29, 30, 31}));
  }

  void aProfileOpensWithoutItsData() {
    const ScratchFolder folder;
    const QString path = writeProfileWithoutData(folder);
    const QByteArray saved = folder.read("server.millprof");
    WindowDriver app(path);
    const Profile& profile = *app.workspace().profiles.profile();
    QCOMPARE(app.chain(), "files read measure some");
    QCOMPARE(profile.elements, 30);
    QCOMPARE(app.banner().headline, toQString(profile.verdict.headline));
    QVERIFY(!app.canvas().graph().isHeatStale && app.node(app.banner().stageId).isHot);
    QVERIFY(!app.find<ThroughputChart>().plottedRun().isEmpty());
    const QString origin = app.find<QLabel>("profileOrigin").text();
    QVERIFY2(origin.contains("Server <b>CPU") && origin.contains("cannot run"), qPrintable(origin));
    QVERIFY(app.find<QLabel>("storageStatus").text().contains("50 ms"));
    QVERIFY(!app.window().isWindowModified());
    QCOMPARE(recentFiles(), QStringList{path});

    app.willPick(folder.filePath("mine"));
    app.press(Qt::Key_S, Qt::ControlModifier);
    QVERIFY(folder.read("mine.millrace").contains("measure"));
    QCOMPARE(folder.read("server.millprof"), saved);
  }

  void aProfileIsSavedExportedAndDroppedBack() {
    const ScratchFolder folder;
    WindowDriver app(writeLinesPipeline(folder));
    const Profile profile = app.profile();
    // What is saved is the pipeline that was measured.
    app.clickStage(toQString(importedId(app.document(), "some")));
    enterNumber(app, "count", "12");
    for (const auto& [command, suffix] :
         {std::pair("saveProfile", ".millprof"), std::pair("exportTrace", ".json"), std::pair("exportCsv", ".csv")}) {
      app.willPick(folder.filePath("out"));
      app.clickCommand(command);
      waitForStatus(app, "Saved " + folder.filePath("out") + suffix);
    }
    QCOMPARE(folder.read("out.csv").toStdString(), stagesCsv(profile));
    QVERIFY(QJsonDocument::fromJson(folder.read("out.json")).object()["traceEvents"].toArray().size() > 4);
    // The folder goes away after it was chosen, as an unplugged disk does.
    QDir(folder.path()).mkdir("gone");
    app.whenDialogShows([&](QWidget* dialog) {
      if (dialog != nullptr) {
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(folder.filePath("gone/out.millprof"));
        QTest::keyClick(name, Qt::Key_Return);
        QDir(folder.path()).rmdir("gone");
      }
      return dialog != nullptr;
    });
    app.clickCommand("saveProfile");
    QVERIFY(app.dismissMessage().startsWith("Cannot save out.millprof"));

    app.willAnswer(QMessageBox::Discard);
    app.drop({folder.write("renamed.bin", folder.read("out.millprof"))}, app.canvas());
    QVERIFY(app.find<QLabel>("profileOrigin").text().startsWith("renamed.bin was taken"));
    QCOMPARE(app.argument(importedId(app.document(), "some"), "count"), "30");
    QCOMPARE(app.workspace().profiles.profile()->seconds, profile.seconds);
    QCOMPARE(app.profile().elements, 30);
  }

  void aProfileBecomesTheBaselineAndADamagedOneIsNamed() {
    const ScratchFolder server;
    const QString path = writeProfileWithoutData(server);
    const ScratchFolder folder;
    WindowDriver app(writeLinesPipeline(folder));
    const Profile* own = &app.profile();
    for (const char* command : {"open", "addBaseline"}) {
      app.willPick(folder.write("cut.millprof", server.read("server.millprof").chopped(9)));
      app.clickCommand(command);
      QVERIFY(app.dismissMessage().contains("DataLoss"));
    }
    app.willPick(path);
    app.clickCommand("addBaseline");
    const QString caveats = app.find<QLabel>("comparisonCaveats").text();
    QVERIFY2(caveats.contains("Server <b>CPU") && caveats.contains("storage"), qPrintable(caveats));
    QCOMPARE(app.workspace().document.source().title, "lines.py");
    QCOMPARE(app.workspace().profiles.profile(), own);
    QCOMPARE(app.workspace().profiles.baseline()->fileName, "server.millprof");
  }
};

const bool experimentsSuite = addSuite<ExperimentsTest>("experiments");

} // namespace millrace

#include "experiments_test.moc"
