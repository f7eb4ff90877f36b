#include "engine/records/record_scan.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/charts/bar_chart.h"
#include <QTableWidget>

namespace millrace {

class DataTest : public QObject {
  Q_OBJECT

  static void click(WindowDriver& app, const QString& button) {
    QTest::mouseClick(&app.find<QPushButton>(button), Qt::LeftButton);
  }
  static void enter(WindowDriver& app, const QString& field, const QString& text) {
    app.typeInto(field, text);
    QTest::keyClick(&app.find<QWidget>(field), Qt::Key_Return);
  }
  /// Waits for the headline, and gives the detail under it.
  static QString awaitBanner(WindowDriver& app, const QString& headline) {
    const BannerMessage& message = app.find<VerdictBanner>("jobBanner").message();
    WindowDriver::waitUntil([&] { return message.headline.contains(headline); }, headline);
    return message.detail;
  }
  static QString writeScript(const ScratchFolder& folder, const QByteArray& dataset) {
    return folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset." + dataset + '\n');
  }

private slots:
  void theWorkersViewFollowsTheCountAndThePolicy() {
    const ScratchFolder folder;
    WindowDriver app(writeScript(folder, "range(10).batch(2)"));
    app.press(Qt::Key_F6);
    QVERIFY(awaitBanner(app, "each of the 10 examples once").contains(R"(the elements after "batch")"));
    QCOMPARE(app.find<QTableWidget>("workersTable").item(1, 2)->text(), "4");
    click(app, "simulate");
    QVERIFY(awaitBanner(app, "waits longest for input").contains("Worker 0: 3 steps"));
    enter(app, "workerCount", "5");
    QTRY_COMPARE_WITH_TIMEOUT(app.find<BarChart>("workersChart").barCount(), 5, patienceMs);
    app.choose("shardPolicy", "OFF");
    awaitBanner(app, "read 40 extra");
    QVERIFY(app.find<QLabel>("workersWarnings").text().contains("OFF"));
    QCOMPARE(app.document().options().distribute_options().auto_shard_policy(), proto::DistributeOptions::OFF);
    app.choose("shardPolicy", "FILE");
    QVERIFY(awaitBanner(app, "cannot be sharded").contains(R"("range")"));
  }

  void anEndlessCountCanBeStopped() {
    const ScratchFolder folder;
    WindowDriver app(writeScript(folder, "range(1 << 62).filter(lambda x: x < 40)"));
    app.press(Qt::Key_F6);
    awaitBanner(app, "Reading as each worker");
    click(app, "stopJob");
    awaitBanner(app, "Stopped");
    QVERIFY(!app.find<QPushButton>("stopJob").isEnabled());
  }

  void recordOptionsTellUnsetFromZeroAndRefuseNonsense() {
    WindowDriver app;
    app.press(Qt::Key_F7);
    enter(app, "compression_level", "0");
    QVERIFY(app.document().record_options().has_compression_level());
    enter(app, "compression_level", "10");
    QVERIFY(app.find<QLabel>("recordOptionsProblem").text().contains("compression_level must be from -1 to 9"));
    QCOMPARE(app.document().record_options().compression_level(), 0);
    enter(app, "compression_level", "");
    QVERIFY(!app.document().record_options().has_compression_level());
  }

  void aStageIsWrittenInspectedComparedAndConverted() {
    const ScratchFolder folder;
    WindowDriver app(writeScript(folder, "range(12).batch(5)"));
    app.press(Qt::Key_F7);
    app.choose("compression_type", "GZIP");
    app.clickTab("Convert or write");
    app.typeInto("recordOutput", folder.filePath("numbers"));
    app.choose("recordStage", "range");
    click(app, "writeStage");
    awaitBanner(app, "Wrote 12 records to 1 file");

    app.clickTab("Inspect");
    enter(app, "recordInput", folder.filePath("numbers"));
    awaitBanner(app, "12 records, GZIP");
    QCOMPARE(app.find<QTableWidget>("featuresTable").item(0, 1)->text(), "int64");
    app.clickTab("Compare compression");
    click(app, "compare");
    awaitBanner(app, "Compared on all 12 records");
    QCOMPARE(app.find<BarChart>("speedChart").barCount(), 6);

    app.choose("compression_type", "ZLIB");
    app.clickTab("Convert or write");
    enter(app, "shards", "3");
    click(app, "convert");
    awaitBanner(app, "Wrote 12 records to 3 files");
    QVERIFY(scanRecords({folder.filePath("numbers-00002-of-00003").toStdString()}).total.compression ==
            Compression::Zlib);
  }
};

const bool dataSuite = addSuite<DataTest>("data");

} // namespace millrace

#include "data_test.moc"
