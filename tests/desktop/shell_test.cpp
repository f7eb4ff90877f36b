#include "app/desktop/files/examples.h"
#include "app/desktop/workbench.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/charts/work_chart.h"
#include "widgets/common/theme.h"
#include <QAccessible>
#include <QApplication>
#include <QDoubleSpinBox>
#include <QPlainTextEdit>
#include <QScrollBar>
#include <QSettings>
#include <QTableWidget>
#include <QTextBlock>
#include <cmath>

namespace millrace {

namespace {

/// WCAG 2's ratio.
double contrastOf(const QColor& first, const QColor& second) {
  const auto luminance = [](const QColor& color) {
    const auto linear = [](double value) {
      return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
    };
    return 0.2126 * linear(color.redF()) + 0.7152 * linear(color.greenF()) + 0.0722 * linear(color.blueF()) + 0.05;
  };
  return std::max(luminance(first) / luminance(second), luminance(second) / luminance(first));
}

int pixelsColored(QWidget& widget, const QList<QColor>& colors) {
  const QImage image = widget.grab().toImage();
  int count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      count += colors.contains(image.pixelColor(x, y)) ? 1 : 0;
    }
  }
  return count;
}

QStringList unnamedControls(const QWidget& window) {
  QStringList unnamed;
  for (QWidget* widget : window.findChildren<QWidget*>()) {
    const QWidget* parent = widget->parentWidget();
    const bool isControl = (widget->focusPolicy() & Qt::TabFocus) != 0 || widget->inherits("QAbstractButton");
    // The parts of Qt's own controls are spoken for by the whole.
    const bool isPart = parent->inherits("QAbstractSpinBox") || parent->inherits("QComboBox") ||
                        parent->inherits("QLineEdit") || parent->inherits("QTabBar") ||
                        parent->inherits("QTabWidget") || widget->inherits("QTabWidget") ||
                        widget->objectName().startsWith("qt_");
    if (isControl && !isPart && widget->isVisible() &&
        QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).trimmed().isEmpty()) {
      unnamed << QString("%1 “%2” in %3")
                     .arg(widget->metaObject()->className(), widget->objectName(), parent->metaObject()->className());
    }
  }
  return unnamed;
}

QStringList markedLines(const QPlainTextEdit& code) {
  QStringList lines;
  for (const QTextEdit::ExtraSelection& mark : code.extraSelections()) {
    lines << mark.cursor.block().text().trimmed();
  }
  return lines;
}

void clickOnText(QPlainTextEdit& code, const QString& text) {
  const QTextCursor place = code.document()->find(text);
  code.verticalScrollBar()->setValue(place.blockNumber());
  QTest::mouseClick(code.viewport(), Qt::LeftButton, {}, code.cursorRect(place).center());
}

} // namespace

class ShellTest : public QObject {
  Q_OBJECT

private slots:
  void cleanup() {
    if (themeKind() != ThemeKind::Dark) {
      switchTheme(ThemeKind::Dark);
    }
  }

  void pythonAndCanvasShareTheirSelection() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("p.millrace", R"(format_version: 1
definitions: "import tensorflow as tf\n\n\nLIMIT = 4\n\n\ndef small(x):\n    return x < LIMIT\n"
stages { id: "a" name: "a" op: "from_tensor_slices" arguments { name: "tensors" source: "[1, 2]" } }
stages { id: "b" name: "b" op: "map" inputs: "a" arguments { name: "map_func" source: "def twice(x):\n    return x * 2" } }
stages { id: "c" name: "c" op: "filter" inputs: "b" arguments { name: "predicate" source: "small" } }
output: "c")"));
    app.clickTab("Python");
    auto& code = app.find<QPlainTextEdit>("python");
    app.clickStage("b");
    QTRY_COMPARE_WITH_TIMEOUT(markedLines(code),
                              QStringList({"ds = ds.map(twice, name=\"b\")", "def twice(x):", "return x * 2"}),
                              patienceMs);
    clickOnText(code, "x < LIMIT");
    QCOMPARE(app.workspace().document.selection(), QStringList{"c"});
    QCOMPARE(markedLines(code),
             QStringList({"ds = ds.filter(small, name=\"c\")", "def small(x):", "return x < LIMIT"}));
    clickOnText(code, "ds.map");
    app.press(Qt::Key_Up);
    QCOMPARE(app.workspace().document.selection(), QStringList{"a"});
    app.typeInto("tensors", "[7, 8]");
    app.press(Qt::Key_Return);
    QTRY_VERIFY_WITH_TIMEOUT(markedLines(code).value(0).contains("[7, 8]"), patienceMs);
  }

  void everyPanelFollowsTheThemeWhichIsRemembered() {
    WindowDriver app;
    app.clickStage("epochs");
    app.typeInto("count", "1");
    app.profile();
    app.clickStage("decode");
    const QStringList tabs = {"Overview", "Stages",  "Rewrites",    "Elements",
                              "Python",   "Options", "Definitions", "Stage"};
    for (const QString& tab : tabs) {
      app.clickTab(tab);
    }
    const Theme dark = theme();
    QVERIFY(pixelsColored(app.window(), {dark.well}) > 10000);
    app.click("tool theme");
    for (const QString& tab : tabs) {
      app.clickTab(tab);
      QTest::qWait(20);
      // A photograph may hold a few pixels of any colour.
      const int stale = pixelsColored(app.window(), {dark.panel, dark.well, dark.card, dark.border, dark.accent,
                                                     dark.hot, dark.good, dark.violet, dark.selection});
      QVERIFY2(stale < 40, qPrintable(QString("%1 pixels in %2").arg(stale).arg(tab)));
    }
    app.clickTab("Overview");
    QVERIFY(pixelsColored(app.find<WorkChart>(), {theme().good}) > 20);
    const QVariant remembered = QSettings().value("theme");
    switchTheme(ThemeKind::Dark);
    QSettings().setValue("theme", remembered);
    applyTheme();
    QCOMPARE(themeKind(), ThemeKind::Light);
  }

  void textIsReadableInBothThemes() {
    for (const ThemeKind kind : {ThemeKind::Light, ThemeKind::Dark}) {
      switchTheme(kind);
      const Theme& colors = theme();
      for (const QColor& ground : {colors.panel, colors.well, colors.card}) {
        for (const QColor& ink : {colors.text, colors.muted, colors.accent, colors.hot, colors.error, colors.good,
                                  colors.warning, colors.violet, colors.teal}) {
          QVERIFY2(contrastOf(ink, ground) >= 4.5, qPrintable(ink.name() + " on " + ground.name()));
        }
        QVERIFY(contrastOf(colors.faint, ground) >= 3);
      }
      QVERIFY(contrastOf(colors.text, colors.selection) >= 4.5);
    }
  }

  void panelsAreRememberedAndReset() {
    const auto dock = [](WindowDriver& app, const char* name) { return app.window().findChild<QDockWidget*>(name); };
    WindowDriver first;
    const QSize canvasSize = first.canvas().size();
    QTest::mouseDClick(dock(first, "changesDock")->titleBarWidget(), Qt::LeftButton);
    QVERIFY(dock(first, "changesDock")->isFloating());
    dock(first, "paletteDock")->toggleViewAction()->trigger();
    QVERIFY(first.window().close());

    WindowDriver app;
    QVERIFY(dock(app, "changesDock")->isFloating());
    QVERIFY(dock(app, "paletteDock")->isHidden());
    app.clickCommand("resetLayout");
    QVERIFY(!dock(app, "changesDock")->isFloating());
    QTRY_COMPARE_WITH_TIMEOUT(app.canvas().size(), canvasSize, patienceMs);
    app.press(Qt::Key_7, Qt::ControlModifier);
    QTRY_COMPARE_WITH_TIMEOUT(QApplication::focusWidget(), &app.find<QPlainTextEdit>("python"), patienceMs);
  }

  void fitsASmallScreenAndNamesEveryControl() {
    WindowDriver app;
    app.typeInto("limit", "0.3");
    app.profile();
    QStringList unnamed;
    const auto inspect = [&] {
      QCoreApplication::processEvents();
      unnamed << unnamedControls(app.window());
    };
    for (const char* stage : {"files", "read", "mix", "decode"}) {
      app.clickStage(stage);
      inspect();
    }
    for (const char* tab : {"Overview", "Stages", "Statistics", "Rewrites", "Live", "Sweep", "What-if", "Compare",
                            "Elements", "Data", "Problems", "Python", "Options", "Run options", "Definitions"}) {
      app.clickTab(tab);
      inspect();
    }
    for (const char* command : {"welcome", "gestures", "workers", "records"}) {
      app.clickCommand(command);
      inspect();
    }
    unnamed.removeDuplicates();
    QVERIFY2(unnamed.isEmpty(), qPrintable(unnamed.join("; ")));
    // Room is left for the desktop's bar and the window's frame.
    const QSize least = app.window().minimumSizeHint();
    QVERIFY2(least.width() <= 1300 && least.height() <= 690,
             qPrintable(QString("%1×%2").arg(least.width()).arg(least.height())));
  }

  void shortcutsAreDistinctAndListed() {
    WindowDriver app;
    app.press(Qt::Key_F1);
    const auto& table = app.find<QTableWidget>("shortcuts");
    QCOMPARE(table.item(table.findItems("Save", Qt::MatchExactly).at(0)->row(), 2)->text(), "Ctrl+S");
    QSet<QKeySequence> taken;
    for (const QAction* action : app.window().findChildren<QAction*>()) {
      for (const QKeySequence& keys :
           action->shortcutContext() == Qt::WindowShortcut ? action->shortcuts() : QList<QKeySequence>()) {
        QVERIFY2(!taken.contains(keys), qPrintable(keys.toString()));
        taken << keys;
      }
    }
  }

  void aNewWindowStartsAtTheWelcomeView() {
    WindowDriver app;
    app.press(Qt::Key_N, Qt::ControlModifier | Qt::ShiftModifier);
    QTRY_VERIFY_WITH_TIMEOUT(QApplication::activeWindow() != nullptr && QApplication::activeWindow() != &app.window(),
                             patienceMs);
    const QPointer<QWidget> other = QApplication::activeWindow();
    QVERIFY(other->findChild<WelcomeView*>()->isVisible());
    QTest::keyClick(other->windowHandle(), Qt::Key_W, Qt::ControlModifier);
    QTRY_VERIFY_WITH_TIMEOUT(other.isNull(), patienceMs);
    QCOMPARE(app.document().stages_size(), 7);
  }

  void theToolbarsFieldsAreSavedEditsThatKeepTheProfileFresh() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(3)\n"));
    QCOMPARE(app.profile().stepSeconds, 0.02);
    app.typeInto("step", "12.5");
    app.press(Qt::Key_Return);
    QCOMPARE(app.document().simulation().step_ms(), 12.5);
    QVERIFY(!app.workspace().profiles.isStale());
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.find<QDoubleSpinBox>("step").value(), 20.0);
    app.typeInto("step", "0");
    app.typeInto("limit", "0");
    app.willPick(folder.filePath("p.millrace"));
    app.press(Qt::Key_S, Qt::ControlModifier);
    WindowDriver reopened(folder.filePath("p.millrace"));
    QCOMPARE(reopened.profile().stepSeconds, 0.0);
    QCOMPARE(reopened.find<QDoubleSpinBox>("limit").value(), 0.0);
  }

  void theGraphSavesAsAnImage() {
    const ScratchFolder folder;
    WindowDriver app;
    for (const char* name : {"graph", "graph.png"}) {
      app.willPick(folder.filePath(name));
      app.clickCommand("saveImage");
    }
    QVERIFY(folder.read("graph.svg").contains("decode"));
    QVERIFY(QImage(folder.filePath("graph.png")).width() > 400);
  }
};

const bool shellSuite = addSuite<ShellTest>("shell");

} // namespace millrace

#include "shell_test.moc"
