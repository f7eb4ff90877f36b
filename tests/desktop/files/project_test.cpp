#include "app/desktop/workspace/python_choice.h"
#include "engine/document/outputs.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QPlainTextEdit>

namespace millrace {

class ProjectTest : public QObject {
  Q_OBJECT

  ScratchFolder folder_;

  static const BannerMessage& awaitCapture(const WindowDriver& app) {
    const BannerMessage& message = app.find<VerdictBanner>("jobBanner").message();
    WindowDriver::waitUntil([&] { return message.tone != BannerMessage::Tone::Busy; }, "the end of the capture");
    return message;
  }
  void startCapture(WindowDriver& app, const QByteArray& program) const {
    folder_.write("train.py", program);
    app.clickCommand("openProject");
    app.typeInto("projectCommand", "python train.py --count 6");
    app.typeInto("projectFolder", folder_.path());
    app.click("startCapture");
  }

private slots:
  void aFailingProgramShowsItsOutputAndWritesNothing() {
    WindowDriver app;
    startCapture(app, "print('<b>starting')\n1 / 0\n");
    QCOMPARE(awaitCapture(app).headline, "Nothing was captured");
    const QString output = app.find<QPlainTextEdit>("projectOutput").toPlainText();
    QVERIFY2(output.contains("<b>starting") && output.contains("ZeroDivisionError"), qPrintable(output));
    QVERIFY(!QFileInfo::exists(folder_.filePath("job.millrace")));
  }

  void stopEndsTheProgram() {
    WindowDriver app;
    startCapture(app, "import os, time\nprint(os.getpid())\ntime.sleep(600)\n");
    const auto& log = app.find<QPlainTextEdit>("projectOutput");
    WindowDriver::waitUntil([&] { return log.toPlainText().endsWith('\n'); }, "the program's output");
    const QString process = "/proc/" + log.toPlainText().trimmed();
    QVERIFY(QFileInfo::exists(process));
    app.click("stopJob");
    QCOMPARE(awaitCapture(app).headline, "Stopped");
    WindowDriver::waitUntil([&] { return !QFileInfo::exists(process); }, "the end of the program");
  }

  void aProjectOpensAndIsCapturedAgain() {
    if (pythonSettings().interpreter.empty()) {
      QSKIP("MILLRACE_PYTHON is not set");
    }
    const QByteArray program = "import sys, tensorflow as tf\nds = tf.data.Dataset.range(int(sys.argv[2]))";
    WindowDriver app;
    startCapture(app, program);
    QCOMPARE(awaitCapture(app).tone, BannerMessage::Tone::Good);
    WindowDriver::waitUntil([&] { return app.chain() == "range"; }, "the document");
    QCOMPARE(app.argument("range", "stop"), "6");
    app.click("closeJob");
    folder_.write("train.py", program + ".batch(2)");
    app.clickCommand("captureAgain");
    WindowDriver::waitUntil([&] { return app.chain() == "range batch"; }, "the second capture");
    QVERIFY(QFile::remove(folder_.filePath("job.millrace")));
  }

  void eachOutputHasANodeAndCanBeProfiled() {
    WindowDriver app(folder_.write("p.py", "import tensorflow as tf\nrows = tf.data.Dataset.range(9)\n"
                                           "tf.keras.Sequential().fit(rows.skip(2), validation_data=rows.take(2))\n"));
    QCOMPARE(app.node(toQString(outputNodeId("validation"))).id, toQString(outputNodeId("validation")));
    app.typeInto("step", "0");
    QCOMPARE(app.profile().elements, 7);
    app.choose("dataset", "validation");
    QCOMPARE(app.profile().elements, 2);
  }

  void remoteDataIsMappedToASample() {
    folder_.write("a.txt", "oak\nash\n");
    WindowDriver app(
        folder_.write("p.py", "import tensorflow as tf\nds = tf.data.TextLineDataset('gs://mill/t/a.txt')"));
    app.whenDialogShows([&](QWidget* dialog) {
      if (dialog != nullptr) {
        app.typeInto("local_sample", ".");
        app.click("applyMappings");
      }
      return dialog != nullptr;
    });
    app.clickCommand("mapPaths");
    WindowDriver::waitUntil([&] { return app.document().path_mappings_size() == 1; }, "the mapping");
    app.waitUntilChecked();
    QCOMPARE(app.profile().elements, 2);
  }
};

const bool projectSuite = addSuite<ProjectTest>("project");

} // namespace millrace

#include "project_test.moc"
