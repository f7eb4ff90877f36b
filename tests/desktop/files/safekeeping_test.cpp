#include "app/desktop/files/examples.h"
#include "engine/io/atomic_file.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/common/notice_bar.h"
#include <QProcess>
#include <QStandardPaths>

namespace millrace {

namespace {

QStringList recoveryCopies() {
  return QDir(QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery")
      .entryList({"*.json"});
}

bool showsNotice(WindowDriver& app, const QString& name) { return app.window().findChild<QFrame*>(name)->isVisible(); }

} // namespace

class SafekeepingTest : public QObject {
  Q_OBJECT

private slots:
  void aKilledProgramsChangesAreRecoveredButARunningOnesAreLeft() {
    const ScratchFolder folder;
    QProcess other;
    other.start(QCoreApplication::applicationDirPath() + "/millrace", {folder.write("t.csv", "a,b\n1,x\n2,y\n")});
    QTRY_COMPARE_WITH_TIMEOUT(recoveryCopies().size(), 1, patienceMs);
    WindowDriver beside;
    QVERIFY(!showsNotice(beside, "recovery"));
    other.kill();
    other.waitForFinished();
    const QStringList abandoned = recoveryCopies();
    {
      WindowDriver app;
      WindowDriver second;
      QVERIFY(!showsNotice(second, "recovery"));
      app.click("recoveryYes");
      QVERIFY(app.window().isWindowModified());
      QCOMPARE(app.profile().elements, 2);
      QTRY_VERIFY_WITH_TIMEOUT(recoveryCopies().size() == 1 && recoveryCopies() != abandoned, patienceMs);
      QVERIFY(!showsNotice(app, "recovery"));
    }
    QCOMPARE(recoveryCopies(), QStringList());
  }

  void theCopyLastsWhileThereAreUnsavedChanges() {
    WindowDriver app;
    app.typeInto("step", "5");
    app.press(Qt::Key_Return);
    QTRY_COMPARE_WITH_TIMEOUT(recoveryCopies().size(), 1, patienceMs);
    WindowDriver second;
    QVERIFY(!showsNotice(second, "recovery"));
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QTRY_COMPARE_WITH_TIMEOUT(recoveryCopies().size(), 0, patienceMs);
  }

  void aDamagedCopyIsNamedAndCanBeDiscarded() {
    WindowDriver first;
    writeFileAtomically(
        (QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery/cut.json").toStdString(),
        "{\"docu");
    WindowDriver app;
    app.click("recoveryYes");
    QVERIFY(app.dismissMessage().contains("cut.json is damaged"));
    app.click("recoveryNo");
    QCOMPARE(recoveryCopies(), QStringList());
  }

  void offersToReloadWhatOthersSave() {
    const ScratchFolder folder;
    QFile::copy(defaultExamplePath(), folder.filePath("p.millrace"));
    WindowDriver app(folder.filePath("p.millrace"));
    app.clickStage("mix");
    app.typeInto("seed", "4711");
    app.press(Qt::Key_S, Qt::ControlModifier);
    QTest::qWait(600);
    QVERIFY(!showsNotice(app, "reload"));

    writeFileAtomically(folder.filePath("p.millrace").toStdString(),
                        folder.read("p.millrace").replace("4711", "4712").toStdString());
    app.click("reloadYes");
    QTRY_COMPARE_WITH_TIMEOUT(app.argument("mix", "seed"), "4712", patienceMs);
    QVERIFY(!app.window().isWindowModified());
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.argument("mix", "seed"), "4711");
    app.press(Qt::Key_Y, Qt::ControlModifier);

    folder.write("p.millrace", folder.read("p.millrace").replace("4712", "4713"));
    app.click("reloadNo");
    QCOMPARE(app.argument("mix", "seed"), "4712");
    QVERIFY(app.window().isWindowModified());

    for (const auto answer : {QMessageBox::Cancel, QMessageBox::Yes}) {
      app.willAnswer(answer);
      app.press(Qt::Key_S, Qt::ControlModifier);
      QCOMPARE(folder.read("p.millrace").contains("4712"), answer == QMessageBox::Yes);
    }
    QFile::remove(folder.filePath("p.millrace"));
    QTRY_VERIFY_WITH_TIMEOUT(app.window().isWindowModified(), patienceMs);
  }

  void aChangedScriptIsImportedAgain() {
    const ScratchFolder folder;
    const WindowDriver app(folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(3)\n"));
    folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(3).batch(2)\n");
    app.click("reloadYes");
    QTRY_COMPARE_WITH_TIMEOUT(app.chain(), "range batch", patienceMs);
  }
};

const bool safekeepingSuite = addSuite<SafekeepingTest>("safekeeping");

} // namespace millrace

#include "safekeeping_test.moc"
