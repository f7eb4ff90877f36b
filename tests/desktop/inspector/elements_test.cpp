#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/elements/elements_view.h"
#include <QApplication>

namespace millrace {

namespace {

QString writeScript(const ScratchFolder& folder, const QByteArray& expression) {
  folder.write("lines.txt", "1\ntwo\n3\n");
  return folder.write("p.py", "import tensorflow as tf\nD = tf.data.Dataset\nds = " + expression + '\n');
}

/// The window on the Elements tab, with a script whose dataset is `expression`.
struct ElementsWindow {
  explicit ElementsWindow(const QByteArray& expression) : app(writeScript(folder, expression)) {
    app.clickTab("Elements");
  }

  const ElementPreview& page(const QString& extent) const {
    const ElementPreview& preview = app.find<ElementsView>().preview();
    WindowDriver::waitUntil([&] { return preview.extent == extent && !preview.summaries.empty(); }, extent);
    return preview;
  }
  void click(const QString& button) const { QTest::mouseClick(&app.find<QPushButton>(button), Qt::LeftButton); }
  QString cell(int row, int column) const { return app.find<QTableWidget>("elementTable").item(row, column)->text(); }

  ScratchFolder folder;
  WindowDriver app;
};

} // namespace

class ElementsTest : public QObject {
  Q_OBJECT

private slots:
  void largeBuffersStayWithinThePreviewsBudget() {
    const ElementsWindow window(
        "D.range(10**6).map(lambda x: tf.fill([100000], x)).shuffle(100000, name='mix').map(tf.size).prefetch(100000)");
    QVERIFY(window.page("Elements 0 to 31").note.startsWith("“mix” is too large for a preview"));
    QCOMPARE(window.cell(0, 1), "100000");
    QVERIFY(std::ranges::all_of(window.app.workspace().problems(), &ProblemEntry::isWarning));
  }

  void stepsToTheEndAndRestarts() {
    const ElementsWindow window("D.range(40)");
    window.page("Elements 0 to 31");
    window.click("stepElements");
    QCOMPARE(window.page("Elements 32 to 39").note, "There are no more.");
    QCOMPARE(window.cell(0, 1), "32");
    QVERIFY(!window.app.find<QPushButton>("stepElements").isEnabled());
    window.click("restartElements");
    window.page("Elements 0 to 31");
    QCOMPARE(window.cell(0, 1), "0");
  }

  void aLargeBatchGoesOnOverPages() {
    const ElementsWindow window("D.range(80).batch(40)");
    window.page("Batch 0");
    window.app.find<QPushButton>("stepElements").setFocus();
    QTest::keyClick(QApplication::focusWidget(), Qt::Key_Space);
    QTRY_COMPARE_WITH_TIMEOUT(window.cell(0, 0), "0 · row 32", patienceMs);
    QCOMPARE(window.page("Batch 0").samples.size(), 8);
    window.click("stepElements");
    window.page("Batch 1");
    QCOMPARE(window.cell(0, 1), "40");
  }

  void summarizesTheChosenPart() {
    const ElementsWindow window("D.from_tensor_slices({'a': [1, 3, 1, 3], 'b': [0.5, 1.5, float('nan'), 1.0]})");
    QCOMPARE(window.page("Elements 0 to 3").summaries[0].bins, std::vector<std::int64_t>({2, 0, 2}));
    const auto& card = window.app.find<SummaryCard>();
    QCOMPARE(card.accessibleDescription(), "4 values; mean 2, std 1; min 1; max 3");
    window.app.choose("summaryPart", "b");
    QCOMPARE(card.accessibleDescription(), "4 values, 1 NaN or infinite; mean 1, std 0.4082; min 0.5; max 1.5");
  }

  void showsEveryKindOfValue_data() {
    QTest::addColumn<QString>("expression");
    QTest::addColumn<QString>("extent");
    QTest::addColumn<QString>("lastValue");
    const QString ragged = "D.from_tensors(tf.ragged.constant([[1], [2, 3]]))";
    const QString sparse = "D.from_tensors(tf.SparseTensor([[1], [3]], [7, 8], [5]))";
    QTest::newRow("matrix") << "D.from_tensors([[1, 2], [3, 4]])" << "Element 0" << "[[1, 2], [3, 4]]";
    QTest::newRow("ragged") << ragged << "Element 0" << "ragged [[1], [2, 3]]";
    QTest::newRow("ragged batch") << ragged + ".repeat(2).batch(2)" << "Batch 0" << "[[1], [2, 3]]";
    QTest::newRow("sparse") << sparse << "Element 0" << "sparse [5] {[1]: 7, [3]: 8}";
    QTest::newRow("sparse batch") << sparse + ".repeat(2).batch(2)" << "Batch 0" << "sparse [5] {[1]: 7, [3]: 8}";
    QTest::newRow("nested") << "D.range(6).window(3)" << "Elements 0 to 1" << "dataset [3, 4, 5]";
  }
  void showsEveryKindOfValue() {
    QFETCH(QString, expression);
    QFETCH(QString, extent);
    QFETCH(QString, lastValue);
    const ElementsWindow window(expression.toUtf8());
    QCOMPARE(window.cell(static_cast<int>(window.page(extent).samples.size()) - 1, 1), lastValue);
  }

  void drawsLongSignalsAndOffersTheirValues() {
    const ElementsWindow window("D.from_tensors((tf.range(-500.0, 500.0), 7))");
    const ElementSample& sample = window.page("Element 0").samples.at(0);
    QCOMPARE(sample.waveform.at(0).first, -1.0F);
    QCOMPARE(window.app.find<QListWidget>("elementGrid").item(0)->text(), "7");
    window.click("switchElements");
    QVERIFY(window.cell(0, 1).startsWith("float32 [1000]: [-500, -499"));
  }

  void aFailedElementShowsItsErrorInItsPlace() {
    const ElementsWindow window("tf.data.TextLineDataset('lines.txt').map(tf.strings.to_number)");
    window.page("Elements 0 to 2");
    QVERIFY(window.cell(1, 1).contains("two") && window.cell(1, 1).contains("lines.txt, line 2"));
    QCOMPARE(window.cell(2, 1), "3");
    QCOMPARE(window.cell(2, 2), "lines.txt, line 3");
    QCOMPARE(window.app.workspace().problems().size(), 1);
  }

  void aStalledSourceShowsWhatCameAndLeavesTheWindowFree() {
    const ElementsWindow window("D.range(1 << 62, name='all').filter(lambda x: x < 3)");
    const ElementPreview& preview = window.app.find<ElementsView>().preview();
    QTRY_COMPARE_WITH_TIMEOUT(preview.samples.size(), 3, patienceMs);
    QCOMPARE(preview.note, "Reading…");
    window.app.clickStage(QString::fromStdString(window.app.document().stages(0).id()));
    QCOMPARE(window.page("Elements 0 to 31").stageName, "all");
  }

  void aProfileClosesThePreviewsIterator() {
    ElementsWindow window("D.range(1 << 62).prefetch(4)");
    window.page("Elements 0 to 31");
    const Workspace& workspace = window.app.workspace();
    QVERIFY(workspace.previews.holdsIterator());
    window.app.press(Qt::Key_F5);
    window.app.waitUntilChecked();
    QVERIFY(workspace.profiles.isRunning() && !workspace.previews.holdsIterator());
    window.app.press(Qt::Key_F5, Qt::ShiftModifier);
    QTRY_VERIFY_WITH_TIMEOUT(workspace.previews.preview().canStep, patienceMs);
  }
};

const bool elementsSuite = addSuite<ElementsTest>("elements");

} // namespace millrace

#include "elements_test.moc"
