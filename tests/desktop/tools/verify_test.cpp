#include "app/desktop/workspace/python_choice.h"
#include "app/desktop/workspace/trust.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QPlainTextEdit>
#include <csignal>

namespace millrace {

class VerifyTest : public QObject {
  Q_OBJECT

  static QString fakePython(const ScratchFolder& folder, const QString& name) {
    QFile::link(MILLRACE_FAKE_PYTHON, folder.filePath(name));
    return folder.filePath(name);
  }
  static QString writeEmptyPipeline(const ScratchFolder& folder) {
    return folder.write(
        "p.py",
        "import tensorflow as tf\nds = tf.data.Dataset.range(0).map(lambda x: x * 2, name='double').batch(2)\n");
  }
  static QString awaitReport(WindowDriver& app, const QString& headline) {
    const BannerMessage& message = app.find<VerdictBanner>("jobBanner").message();
    WindowDriver::waitUntil([&] { return message.headline.contains(headline); }, headline);
    return message.detail;
  }

private slots:
  void theChosenInterpreterIsRememberedAndTheDifferingStageSelected() {
    qunsetenv("MILLRACE_PYTHON");
    const ScratchFolder folder;
    WindowDriver app(writeEmptyPipeline(folder));
    QCOMPARE(pythonSettings().interpreter, "");
    app.clickCommand("interpreter");
    app.typeInto("interpreterPath", folder.filePath("absent"));
    app.click("tryInterpreter");
    QVERIFY(awaitReport(app, "cannot be used").contains("No such file"));
    app.typeInto("interpreterPath", fakePython(folder, "differing"));
    app.click("tryInterpreter");
    awaitReport(app, "TensorFlow 2.19.1 is ready");
    app.click("closeJob");
    QCOMPARE(toQString(pythonSettings().interpreter), folder.filePath("differing"));

    app.clickCommand("verify");
    QVERIFY(awaitReport(app, "first differs at “double”").contains("no such op"));
    QCOMPARE(toQString(app.workspace().document.selectedStage()->name()), "double");
  }

  void theQuestionShowsTheCodeAndAYesHoldsUntilThatChanges() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("p.py",
                                  "import os\nimport tensorflow as tf\nds = tf.data.Dataset.range(0).map(\n"
                                  "  lambda x: x if x.shape.rank == 0 else os.remove('<b>'), name='double')\n"));
    choosePython(fakePython(folder, "differing").toStdString());
    QString shown;
    const auto willAgree = [&](bool agrees) {
      shown.clear();
      app.whenDialogShows([&shown, agrees](QWidget* dialog) {
        if (dialog == nullptr) {
          return false;
        }
        shown = dialog->findChild<QPlainTextEdit*>()->toPlainText();
        qobject_cast<QDialog*>(dialog)->done(agrees ? QDialog::Accepted : QDialog::Rejected);
        return true;
      });
    };
    willAgree(false);
    app.clickCommand("verify");
    awaitReport(app, "could not be verified");
    QVERIFY(shown.contains("os.remove('<b>')"));
    QVERIFY(!QFile::exists(folder.filePath("differing.started")));

    willAgree(true);
    app.click("verifyAgain");
    awaitReport(app, "first differs");
    Document document = app.workspace().document.document();
    QVERIFY(isTrusted(findUnvettedCode(document)));
    document.set_definitions(document.definitions() + "\nmore = 1");
    QVERIFY(!isTrusted(findUnvettedCode(document)));
  }

  void stopEndsAHangingInterpreter() {
    const ScratchFolder folder;
    WindowDriver app(writeEmptyPipeline(folder));
    choosePython(fakePython(folder, "hanging").toStdString());
    app.clickCommand("verify");
    awaitReport(app, "Building");
    const int python = folder.read("hanging.started").split(' ').front().toInt();
    QCOMPARE(::kill(python, 0), 0);
    app.click("stopJob");
    awaitReport(app, "Stopped");
    QTRY_VERIFY_WITH_TIMEOUT(::kill(python, 0) != 0, patienceMs);

    choosePythonPatience(1);
    app.click("verifyAgain");
    QVERIFY(awaitReport(app, "could not be verified").contains("raise the timeout under Run"));
  }
};

const bool verifySuite = addSuite<VerifyTest>("verify");

} // namespace millrace

#include "verify_test.moc"
