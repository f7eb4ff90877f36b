#include "tests/desktop/window_driver.h"
#include "tests/suites.h"

namespace millrace {

class ProblemsTest : public QObject {
  Q_OBJECT

  ScratchFolder folder_;

  QString scriptOf(const QByteArray& dataset) const {
    return folder_.write("p.py", "import tensorflow as tf\nds = tf.data." + dataset + '\n');
  }

private slots:
  void aMistakeIsMarkedAndFixedInOneUndoStep() {
    WindowDriver app(scriptOf("Dataset.range(20).shuffle(20).repeat().batch(2).cache()"));
    const std::string before = printDocument(app.document());
    QCOMPARE(app.workspace().problems().size(), 1);
    QVERIFY(app.node("s5").warning.contains("never ends"));
    app.waitUntilAudited();
    app.clickTab("Problems");
    app.click("fix cache · p.py:2");
    QCOMPARE(app.chain(), "range cache shuffle repeat batch");
    app.waitUntilChecked();
    QCOMPARE(app.workspace().problems().size(), 0);
    QCOMPARE(app.node("s5").warning, "");
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(printDocument(app.document()), before);
    app.waitUntilChecked();
    QCOMPARE(app.workspace().problems().size(), 1);
  }

  void aMistakeAppearsWithTheEditThatMakesIt() {
    WindowDriver app(scriptOf("Dataset.range(20).batch(2)"));
    QCOMPARE(app.workspace().problems().size(), 0);
    app.addFromPalette("shuffle");
    app.waitUntilAudited();
    QCOMPARE(app.workspace().problems().at(0).fixTitle, "Shuffle before batching");
  }

  void theAuditShowsRowsAndAFindingCanBeAccepted() {
    WindowDriver app(scriptOf("Dataset.from_tensor_slices([2.0, 0.0, 4.0]).map(lambda x: 1 / x)"));
    app.waitUntilAudited();
    QCOMPARE(app.workspace().problems().size(), 1);
    const QString message = app.workspace().problems().front().message;
    QVERIFY2(message.contains("1 of 3 rows") && message.contains("record 1: inf"), qPrintable(message));
    app.clickTab("Problems");
    app.click("accept map · p.py:2");
    QCOMPARE(app.workspace().problems().size(), 0);
    QCOMPARE(app.document().stages(1).comment(), "millrace: accept not_finite");
    app.press(Qt::Key_Z, Qt::ControlModifier);
    app.waitUntilAudited();
    QCOMPARE(app.workspace().problems().size(), 1);
  }

  void aRunDoesNotRepeatWhatCheckingSaid() {
    WindowDriver app(scriptOf("Dataset.range(20).cache().take(3).repeat(2)"));
    app.profile();
    QCOMPARE(app.workspace().problems().size(), 1);
  }

  void aWarningFromARunCanHaveAFix() {
    WindowDriver app(scriptOf("Dataset.range(20).filter(lambda x: x > 1).cache().take(3).repeat(2)"));
    QCOMPARE(app.workspace().problems().size(), 0);
    app.profile();
    app.clickTab("Problems");
    app.click("fix cache · p.py:2");
    QCOMPARE(app.chain(), "range filter take repeat");
  }
};

const bool problemsSuite = addSuite<ProblemsTest>("problems");

} // namespace millrace

#include "problems_test.moc"
