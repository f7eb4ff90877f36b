#include "engine/document/document_edits.h"
#include "engine/stages/registry.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include <QListWidget>
#include <QMimeData>

namespace millrace {

namespace {

/// The offscreen platform cannot carry a drag between widgets, so this delivers the palette's own data by hand.
void dropFromPalette(const WindowDriver& app, const QString& title, const QPoint& point) {
  const auto& palette = app.find<QListWidget>("palette");
  const QModelIndex entry = palette.indexFromItem(palette.findItems(title, Qt::MatchExactly).value(0));
  const std::unique_ptr<QMimeData> dragged(palette.model()->mimeData({entry}));
  QDragEnterEvent enter(point, Qt::CopyAction, dragged.get(), Qt::LeftButton, {});
  QCoreApplication::sendEvent(&app.canvas(), &enter);
  QDropEvent drop(point, Qt::CopyAction, dragged.get(), Qt::LeftButton, {});
  QCoreApplication::sendEvent(&app.canvas(), &drop);
}

} // namespace

class CanvasTest : public QObject {
  Q_OBJECT

private slots:
  void buildsAPipelineFromNothing() {
    WindowDriver app;
    app.press(Qt::Key_N, Qt::ControlModifier);
    QCOMPARE(app.banner().headline, "Start with a source.");
    app.addFromPalette("range");
    app.addFromPalette("batch");
    QCOMPARE(app.chain(), "range batch");
    app.waitUntilChecked();
    QCOMPARE(app.canvas().graph().wires.back().labels.front(), "int64 [?]");
    QVERIFY(app.profile().elements > 0);
  }

  void eachGestureIsOneUndoStep() {
    WindowDriver app;
    std::vector<std::string> versions;
    const auto remember = [&] { versions.push_back(printDocument(app.document())); };

    remember();
    dropFromPalette(app, "Take", (app.outputOf("read") + app.inputOf("mix")) / 2);
    QCOMPARE(app.chain(), "files read take mix epochs decode batch ahead");
    remember();
    app.clickStage("mix");
    app.press(Qt::Key_Delete);
    QCOMPARE(app.chain(), "files read take epochs decode batch ahead");
    remember();
    app.drag(app.outputOf("batch"), app.centerOf(toQString(trainingJobId)));
    QCOMPARE(app.chain(), "files read take epochs decode batch");
    remember();
    const QPointF before = app.node("files").position;
    app.drag(app.centerOf("files"),
             app.canvas().toWidget(nodeRect(app.node("files")).center() + QPointF(20, 40)).toPoint());
    QCOMPARE(app.node("files").position, before + QPointF(20, 40));
    remember();
    app.press(Qt::Key_L, Qt::ControlModifier);
    QCOMPARE(app.node("files").position, before);

    const std::string last = printDocument(app.document());
    for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
      app.press(Qt::Key_Z, Qt::ControlModifier);
      QCOMPARE(printDocument(app.document()), *version);
    }
    QVERIFY(!app.window().isWindowModified());
    for (std::size_t step = 0; step < versions.size(); ++step) {
      app.press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
    }
    QCOMPARE(printDocument(app.document()), last);
  }

  void everyStageCanBeAddedCheckedAndUndone() {
    WindowDriver app;
    const std::string original = printDocument(app.document());
    for (const StageDescriptor& stage : allStages()) {
      app.clickStage("decode");
      app.addFromPalette(toQString(stage.title));
      QCOMPARE(app.workspace().document.selectedStage()->op(), stage.op);
      app.waitUntilChecked();
      QVERIFY(app.workspace().checks.result().plan->findStage(app.workspace().document.selectedStage()->id()) !=
              nullptr);
      for (const ProblemEntry& problem : app.workspace().problems()) {
        QVERIFY2(problem.code != "Internal", qPrintable(problem.message));
      }
      app.canvas().setFocus();
      app.press(Qt::Key_Z, Qt::ControlModifier);
      QCOMPARE(printDocument(app.document()), original);
    }
  }

  void aRefusedWireSaysWhy() {
    const WindowDriver app;
    app.drag(app.outputOf("batch"), app.centerOf("read"));
    QVERIFY(app.canvas().notice().contains("circle"));
    app.drag(app.outputOf("batch"), app.centerOf("files"));
    QVERIFY(app.canvas().notice().contains("takes no input"));
    QVERIFY(!app.workspace().document.isModified());
  }

  void aLooseStageIsMarkedUntilItIsDraggedOntoAWire() {
    const WindowDriver app;
    dropFromPalette(app, "Skip", app.centerOf("read") - QPoint(0, 70));
    app.waitUntilChecked();
    QVERIFY(app.node("skip").problem.contains("must be wired"));
    app.drag(app.centerOf("skip"), (app.outputOf("decode") + app.inputOf("batch")) / 2);
    QCOMPARE(app.chain(), "files read mix epochs decode skip batch ahead");
    app.waitUntilChecked();
    QCOMPARE(app.node("skip").problem, "");
  }

  void wiresArePulledOffDeletedAndDrawnBackwards() {
    WindowDriver app;
    app.drag(app.inputOf("batch"), {5, 5});
    QCOMPARE(app.chain(), "batch ahead");
    app.drag(app.inputOf("batch"), app.outputOf("read"));
    QCOMPARE(app.chain(), "files read batch ahead");
    const QPoint wire = (app.outputOf("batch") + app.inputOf("ahead")) / 2;
    app.drag(wire, wire);
    app.press(Qt::Key_Delete);
    QCOMPARE(app.chain(), "ahead");
  }

  void aBoxSelectsAndZoomIsUndoneByFit() {
    WindowDriver app;
    const QPoint fitted = app.centerOf("files");
    app.drag({2, 2}, app.centerOf("read"));
    QCOMPARE(app.workspace().document.selection(), QStringList({"files", "read"}));
    app.press(Qt::Key_Minus, Qt::ControlModifier);
    QVERIFY(app.centerOf("files").x() > fitted.x());
    app.press(Qt::Key_0, Qt::ControlModifier);
    QCOMPARE(app.centerOf("files"), fitted);
  }
};

const bool canvasSuite = addSuite<CanvasTest>("canvas");

} // namespace millrace

#include "canvas_test.moc"
