#include "engine/io/input_stream.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QTableWidget>

namespace millrace {

class PatchTest : public QObject {
  Q_OBJECT

private slots:
  void aFixIsWrittenUndoneAndRefusedAfterAnEdit() {
    const std::string script = "import tensorflow as tf\n\nds = tf.data.Dataset.range(50)  # all rows\n"
                               "ds = ds.shuffle(50)\nds = ds.cache()\nds = ds.batch(2)\n"
                               "model = tf.keras.Sequential()\n";
    const ScratchFolder folder;
    const std::string path = folder.write("p.py", script.c_str()).toStdString();
    WindowDriver app(toQString(path));
    WindowDriver::waitUntil([&] { return !app.workspace().checks.result().mistakes.empty(); }, "the mistake");
    app.clickCommand("patch");
    const BannerMessage& message = app.find<VerdictBanner>("jobBanner").message();
    WindowDriver::waitUntil([&] { return message.headline == "A patch for 1 file is ready"; }, "the patch");
    QVERIFY(app.find<QTableWidget>("trials").isColumnHidden(1));
    QCOMPARE(readTextFile(path), script);

    app.click("writePatch");
    const std::string patched = readTextFile(path);
    QVERIFY(patched.find(".cache(") < patched.find(".shuffle("));
    QVERIFY(patched.find("# all rows") != std::string::npos);
    app.click("undoPatch");
    QCOMPARE(readTextFile(path), script);

    const std::string edited = script + "# later\n";
    folder.write("p.py", edited.c_str());
    app.click("writePatch");
    QCOMPARE(message.headline, "The patch was not written");
    QCOMPARE(readTextFile(path), edited);
  }
};

const bool patchSuite = addSuite<PatchTest>("patch");

} // namespace millrace

#include "patch_test.moc"
