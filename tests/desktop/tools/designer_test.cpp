#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/data/survey_cards.h"
#include "widgets/inspector/code_editor.h"
#include <QLabel>
#include <QPushButton>

namespace millrace {

class DesignerTest : public QObject {
  Q_OBJECT

  ScratchFolder folder_;

  void addTable(WindowDriver& app) {
    QByteArray rows = "size,town,label\n";
    for (int i = 0; i < 100; ++i) {
      rows += QByteArray::number(i == 41 ? 9000.5 : i + 0.5) + (i % 3 == 0 ? ",Oslo," : ",Rome,") +
              (i % 2 == 0 ? "a\n" : "b\n");
    }
    app.drop({folder_.write("table.csv", rows)}, app.canvas());
    WindowDriver::waitUntil([&] { return app.document().stages_size() < 5; }, "the reader");
    app.waitUntilChecked();
  }
  static void addRecipe(WindowDriver& app) {
    WindowDriver::waitUntil([&] { return app.find<QPushButton>("addRecipe").isEnabled(); }, "the preview");
    app.click("addRecipe");
    app.waitUntilChecked();
  }

private slots:
  void recipesAreFoundPreviewedAndUndoneInOneStep() {
    WindowDriver app;
    addTable(app);
    app.addFromPalette("valid");
    addRecipe(app);
    QCOMPARE(app.document().other_outputs(0).name(), "validation");
    const std::string split = printDocument(app.document());
    app.clickCommand("recipe columns");
    const QLabel& summary = app.find<QLabel>("recipeSummary");
    QTRY_VERIFY_WITH_TIMEOUT(summary.text().contains("of length 4,"), patienceMs);
    app.choose("Use as of town", "Leave out");
    QTRY_VERIFY_WITH_TIMEOUT(summary.text().contains("of length 1,"), patienceMs);
    QCOMPARE(printDocument(app.document()), split);
    addRecipe(app);
    QVERIFY(app.chain().contains("encode"));
    app.clickCommand("undo");
    QCOMPARE(printDocument(app.document()), split);
  }

  void theDataViewLeadsFromAnOutlierToItsLine() {
    WindowDriver app;
    addTable(app);
    app.clickTab("Data");
    QTRY_VERIFY_WITH_TIMEOUT(app.find<QLabel>("surveyLegend").text().contains("all 100 examples"), patienceMs);
    auto& cards = app.find<SurveyCards>();
    const auto size = std::ranges::find(cards.charts(), "size", &SurveyChart::title);
    QVERIFY(size != cards.charts().end());
    const auto chart = static_cast<std::size_t>(size - cards.charts().begin());
    QTest::mouseClick(&cards, Qt::LeftButton, {}, cards.slotOf({chart, size->bars.size() - 1}).center().toPoint());
    const QString example = app.find<QLabel>("surveyExample").text();
    QVERIFY2(example.contains("9000.5") && example.contains("table.csv"), qPrintable(example));
  }

  void optionsAreSearchedAndCodeFillsTheWindow() {
    WindowDriver app;
    app.clickTab("Options");
    const QWidget& other = app.find<QWidget>("deterministic");
    app.typeInto("optionSearch", "ram budget");
    QVERIFY(app.find<QWidget>("ram_budget").isVisible() && !other.isVisible());
    const QSize usual = app.canvas().size();
    app.clickTab("Definitions");
    app.click("expandInspector");
    QTRY_VERIFY_WITH_TIMEOUT(app.find<CodeEditor>("definitions").width() > app.window().width() - 60, patienceMs);
    app.press(Qt::Key_F11);
    QTRY_COMPARE_WITH_TIMEOUT(app.canvas().size(), usual, patienceMs);
  }
};

const bool designerSuite = addSuite<DesignerTest>("designer");

} // namespace millrace

#include "designer_test.moc"
