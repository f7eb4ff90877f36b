#include "app/desktop/files/examples.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QApplication>

namespace millrace {

class FilesTest : public QObject {
  Q_OBJECT

private slots:
  void aMissingDocumentIsNamed() {
    const ScratchFolder folder;
    WindowDriver app(folder.filePath("absent.millrace"));
    const QString message = app.dismissMessage();
    QVERIFY2(message.contains("NotFound") && message.contains(folder.filePath("absent.millrace")), qPrintable(message));
  }

  void aMalformedDocumentIsNamedAndTheOpenOneStays() {
    const ScratchFolder folder;
    WindowDriver app;
    app.willPick(folder.write("broken.millrace", "format_version: 1\nstages { <b>oops"));
    app.press(Qt::Key_O, Qt::ControlModifier);
    for (const QLabel* label : app.find<QMessageBox>().findChildren<QLabel*>()) {
      QCOMPARE(label->textFormat(), Qt::PlainText);
    }
    QVERIFY(app.dismissMessage().contains("broken.millrace:2"));
    QCOMPARE(app.document().stages_size(), 7);
  }

  void aMissingDataFileIsNamed() {
    const ScratchFolder folder;
    WindowDriver app(folder.write(
        "read.py", "import tensorflow as tf\nds = tf.data.TFRecordDataset('gone.tfrecord', name='read')\n"));
    QCOMPARE(app.profile().state, Profile::State::Failed);
    QCOMPARE(app.banner().headline, "NotFound in read · filenames");
    QVERIFY(app.banner().detail.contains("gone.tfrecord"));
  }

  void aCorruptRecordIsNamed() {
    const ScratchFolder folder;
    QFile::copy(examplesDirectory().filePath("data/photos-0.tfrecord"), folder.filePath("good.tfrecord"));
    QByteArray records = folder.read("good.tfrecord");
    records[records.size() - 100] = static_cast<char>(~records[records.size() - 100]);
    folder.write("bad.tfrecord", records);
    WindowDriver app(folder.write(
        "read.py", "import tensorflow as tf\nds = tf.data.TFRecordDataset('bad.tfrecord', name='read')\n"));
    QCOMPARE(app.profile().elements, 7);
    QCOMPARE(app.banner().headline, "DataLoss in read · filenames");
    QVERIFY2(app.banner().detail.contains("bad.tfrecord") && app.banner().detail.contains("record 7"),
             qPrintable(app.banner().detail));
    QVERIFY(!app.node(app.banner().stageId).problem.isEmpty());
  }

  void anExampleIsSavedElsewhereAndStillFindsItsData() {
    const ScratchFolder folder;
    WindowDriver app;
    app.clickStage("epochs");
    app.typeInto("count", "1");
    app.willPick(examplesDirectory().filePath("mine.millrace"));
    app.press(Qt::Key_S, Qt::ControlModifier);
    QVERIFY(app.dismissMessage().contains("examples"));
    QVERIFY(!examplesDirectory().exists("mine.millrace"));

    app.willPick(folder.filePath("mine"));
    app.press(Qt::Key_S, Qt::ControlModifier);
    QVERIFY(!app.window().isWindowModified());
    QVERIFY(app.window().windowTitle().startsWith("mine.millrace"));
    WindowDriver reopened(folder.filePath("mine.millrace"));
    QCOMPARE(reopened.profile().elements, 1);
  }

  void closingAsksAboutUnsavedChanges() {
    const ScratchFolder folder;
    QFile::copy(defaultExamplePath(), folder.filePath("copy.millrace"));
    WindowDriver app(folder.filePath("copy.millrace"));
    app.clickStage("mix");
    app.typeInto("seed", "4711");
    app.willAnswer(QMessageBox::Cancel);
    QVERIFY(!app.window().close());
    QVERIFY(!folder.read("copy.millrace").contains("4711"));
    app.willAnswer(QMessageBox::Save);
    QVERIFY(app.window().close());
    QVERIFY(folder.read("copy.millrace").contains("4711"));
  }

  void exportAsksBeforeReplacingAForeignFile() {
    const ScratchFolder folder;
    folder.write("pipeline.py", "mine");
    WindowDriver app;
    for (const auto answer : {QMessageBox::Cancel, QMessageBox::Yes}) {
      app.press(Qt::Key_E, Qt::ControlModifier);
      app.willPick(folder.path());
      app.willAnswer(answer);
      app.click("exportFiles");
      QTRY_VERIFY_WITH_TIMEOUT(app.find<QLabel>("status").text() != "Exporting…", patienceMs);
      QCOMPARE(folder.read("pipeline.py").contains("def build_dataset"), answer == QMessageBox::Yes);
    }
  }
};

const bool filesSuite = addSuite<FilesTest>("files");

} // namespace millrace

#include "files_test.moc"
