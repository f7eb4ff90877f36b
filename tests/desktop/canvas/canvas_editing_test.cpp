#include "app/desktop/canvas/canvas_panel.h"
#include "engine/document/document_edits.h"
#include "engine/export/export.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/canvas/choice_popup.h"
#include <QClipboard>
#include <QMenu>
#include <QTextBlock>

namespace millrace {

namespace {

QString exportedText(const WindowDriver& app) {
  const std::filesystem::path& base = app.workspace().document.source().baseDirectory;
  return QString::fromStdString(exportPython(app.document(), *app.workspace().checks.result().plan, base, base));
}

} // namespace

namespace {

/// Types into the popup or the editor that has just opened, and confirms.
void typeAndEnter(WindowDriver& app, const QString& text) {
  QVERIFY(app.window().focusWidget() != &app.canvas());
  QTest::keyClicks(app.window().focusWidget(), text);
  app.press(Qt::Key_Return);
}

void pressKeys(WindowDriver& app, std::initializer_list<Qt::Key> keys, Qt::KeyboardModifiers modifiers = {}) {
  for (const Qt::Key key : keys) {
    app.press(key, modifiers);
  }
}

bool popupOffers(const WindowDriver& app, const QString& title) {
  return !app.find<QWidget>("choicePopup").findChild<QListWidget*>()->findItems(title, Qt::MatchExactly).isEmpty();
}

QPoint onCanvas(const WindowDriver& app, const QPointF& point) { return app.canvas().toWidget(point).toPoint(); }

/// Zooms out, so that there is room around the pipeline, and gives a point above it.
QPoint emptySpot(WindowDriver& app) {
  pressKeys(app, {Qt::Key_Minus, Qt::Key_Minus, Qt::Key_Minus}, Qt::ControlModifier);
  return onCanvas(app, {400, -110});
}

QString selectionText(const WindowDriver& app) { return app.workspace().document.selection().join(' '); }

QString inputsText(const WindowDriver& app, const std::string& id) {
  QStringList ids;
  for (const std::string& input : findDocumentStage(app.document(), id)->inputs()) {
    ids << QString::fromStdString(input);
  }
  return ids.join(' ');
}

} // namespace

class CanvasEditingTest : public QObject {
  Q_OBJECT

private slots:
  void quickAddPutsAStageAtThePointer() {
    WindowDriver app;
    const QPoint spot = emptySpot(app);
    QTest::mouseDClick(&app.canvas(), Qt::LeftButton, {}, spot);
    typeAndEnter(app, "range");
    QVERIFY((app.centerOf("range") - spot).manhattanLength() < 12);
    QVERIFY(app.canvas().hasFocus());

    const QPoint wire = (app.outputOf("read") + app.inputOf("mix")) / 2;
    app.drag(wire, wire);
    app.press(Qt::Key_A, Qt::ShiftModifier);
    QVERIFY(!popupOffers(app, "Range"));
    typeAndEnter(app, "take");
    QCOMPARE(app.chain(), "files read take mix epochs decode batch ahead");
    for (const char* neighbour : {"read", "mix"}) {
      QVERIFY(!nodeRect(app.node("take")).intersects(nodeRect(app.node(neighbour))));
    }

    pressKeys(app, {Qt::Key_Space, Qt::Key_Escape});
    QVERIFY(app.canvas().hasFocus());
    QCOMPARE(app.document().stages_size(), 9);
  }

  void aWireLetGoOffersTheStagesThatCanReadIt() {
    WindowDriver app;
    const QPoint spot = emptySpot(app);
    app.drag(app.outputOf("files"), spot);
    QVERIFY(popupOffers(app, "TFRecord"));
    QVERIFY(!popupOffers(app, "Unbatch"));
    app.press(Qt::Key_Escape);
    app.drag(app.outputOf("batch"), spot);
    QVERIFY(!popupOffers(app, "TFRecord"));
    QVERIFY(popupOffers(app, "Unbatch"));
    typeAndEnter(app, "zip");
    QCOMPARE(inputsText(app, "zip"), "batch");
    QCOMPARE(inputsText(app, "ahead"), "batch");

    app.drag(app.inputOf("zip", 1), onCanvas(app, {150, -110}));
    typeAndEnter(app, "range");
    QCOMPARE(inputsText(app, "zip"), "batch range");
  }

  void aWireSnapsToAPortThatItMisses() {
    const WindowDriver app;
    app.drag(app.outputOf("decode"), onCanvas(app, inputPort(app.node("ahead"), 0) + QPointF(-24, 16)));
    QCOMPARE(app.chain(), "files read mix epochs decode ahead");
  }

  void aBypassedStageLeavesThePlanTheProfileAndTheExport() {
    WindowDriver app;
    app.clickStage("files");
    app.press(Qt::Key_B);
    QVERIFY(app.canvas().notice().contains("is a source"));
    QVERIFY(!app.workspace().document.isModified());

    app.clickStage("epochs");
    app.drag(app.centerOf("batch"), app.centerOf("batch"), Qt::ShiftModifier);
    app.press(Qt::Key_B);
    app.waitUntilChecked();
    QVERIFY(app.node("batch").isBypassed);
    const auto plan = app.workspace().checks.result().plan;
    QCOMPARE(plan->findStage("batch")->dataset, plan->findStage("decode")->dataset);
    QCOMPARE(plan->output->spec().toString(), plan->findStage("decode")->dataset->spec().toString());
    QVERIFY(exportedText(app).contains(".shuffle("));
    QVERIFY(!exportedText(app).contains(".batch("));
    const Profile& profile = app.profile();
    QVERIFY(profile.elements > 0);
    QCOMPARE(profile.findStage("batch"), nullptr);

    app.clickStage("batch");
    app.press(Qt::Key_B);
    app.waitUntilChecked();
    QVERIFY(exportedText(app).contains(".batch("));
  }

  void stagesTravelBetweenWindowsWithTheirWiresDefinitionsAndFiles() {
    WindowDriver source;
    source.clickStage("files");
    pressKeys(source, {Qt::Key_A, Qt::Key_C}, Qt::ControlModifier);
    const QString type = source.canvas().graph().wires.back().labels.front();

    const ScratchFolder folder;
    WindowDriver target(folder.write(
        "other.millrace", "format_version: 1 definitions: 'FEATURES = 3' stages { id: 'a' name: 'read' op: 'range' }"));
    target.clickStage("a");
    target.press(Qt::Key_V, Qt::ControlModifier);
    QCOMPARE(selectionText(target), "files read_2 mix epochs decode batch ahead");
    QCOMPARE(inputsText(target, "mix"), "read_2");
    QVERIFY(target.argument("decode", "map_func").contains("FEATURES_2"));
    QVERIFY(target.document().definitions().starts_with("FEATURES = 3\n"));
    target.waitUntilChecked();
    const PlannedStage* last = target.workspace().checks.result().plan->findStage("ahead");
    QVERIFY2(last->dataset, last->problem ? last->problem->describe().c_str() : "");
    QCOMPARE(QString::fromStdString(last->dataset->spec().toString()), type);
  }

  void cutDuplicateAndPasteInOneWindow() {
    WindowDriver app;
    const std::string definitions = app.document().definitions();
    app.clickStage("decode");
    app.press(Qt::Key_Right, Qt::ShiftModifier);
    app.press(Qt::Key_D, Qt::ControlModifier);
    QCOMPARE(selectionText(app), "decode_2 batch_2");
    QCOMPARE(inputsText(app, "batch_2"), "decode_2");
    QVERIFY(!nodeRect(app.node("decode_2")).intersects(nodeRect(app.node("decode"))));
    app.press(Qt::Key_X, Qt::ControlModifier);
    QCOMPARE(app.document().stages_size(), 7);
    pressKeys(app, {Qt::Key_V, Qt::Key_V}, Qt::ControlModifier);
    QCOMPARE(selectionText(app), "decode_3 batch_3");
    QCOMPARE(app.document().definitions(), definitions);

    QGuiApplication::clipboard()->setText("format_version: 1 stages { id: 'a' inputs: 'a' }");
    app.press(Qt::Key_V, Qt::ControlModifier);
    QVERIFY(app.canvas().notice().contains("circle"));
    QCOMPARE(app.document().stages_size(), 11);
  }

  void notesAreAddedEditedMovedResizedAndDeleted() {
    WindowDriver app;
    const std::string fingerprint = app.workspace().document.fingerprint();
    const QPoint spot = emptySpot(app);
    app.drag(spot, spot);
    app.press(Qt::Key_N);
    typeAndEnter(app, "<b>slow");
    QCOMPARE(app.document().notes(0).text(), "<b>slow");
    const auto box = [&] { return app.canvas().graph().notes.at(0).box; };
    const QRectF first = box();
    QTest::mouseDClick(&app.canvas(), Qt::LeftButton, {}, onCanvas(app, first.center()));
    app.press(Qt::Key_Return, Qt::ShiftModifier);
    typeAndEnter(app, "here");
    QCOMPARE(app.document().notes(0).text(), "<b>slow\nhere");
    app.drag(onCanvas(app, first.center()), onCanvas(app, first.center() - QPointF(100, 0)));
    const QPointF grip = box().bottomRight() - QPointF(8, 8);
    app.drag(onCanvas(app, grip), onCanvas(app, grip + QPointF(60, -20)));
    app.press(Qt::Key_Right, Qt::AltModifier);
    QCOMPARE(box(), first.translated(-100, 0).adjusted(0, 0, 70, -20));
    app.drag(onCanvas(app, box().center()), app.centerOf("mix"));
    app.press(Qt::Key_L, Qt::ControlModifier);
    QVERIFY(box().bottom() < app.node("mix").position.y());
    QCOMPARE(app.workspace().document.fingerprint(), fingerprint);
    app.press(Qt::Key_Delete);
    QCOMPARE(app.document().notes_size(), 0);
  }

  void theKeyboardAloneRewiresThePipeline() {
    WindowDriver app;
    app.canvas().setFocus();
    pressKeys(app, {Qt::Key_Escape, Qt::Key_Right, Qt::Key_Down});
    QCOMPARE(selectionText(app), "decode");
    QVERIFY(app.canvas().accessibleDescription().startsWith("decode (Map)"));
    app.press(Qt::Key_Left);
    QCOMPARE(selectionText(app), "epochs");
    app.press(Qt::Key_F2);
    typeAndEnter(app, "again");
    const QPointF before = app.node("epochs").position;
    app.press(Qt::Key_Up, Qt::ControlModifier);
    QCOMPARE(app.node("epochs").position, before - QPointF(0, 10));
    app.press(Qt::Key_Space);
    typeAndEnter(app, "skip");
    QCOMPARE(app.chain(), "files read mix again skip decode batch ahead");
    app.press(Qt::Key_D);
    QCOMPARE(app.chain(), "files read mix again decode batch ahead");
    pressKeys(app, {Qt::Key_Delete, Qt::Key_PageDown, Qt::Key_PageDown, Qt::Key_W, Qt::Key_Down});
    QCOMPARE(app.canvas().accessibleDescription(), "Wire from read to mix");
    app.press(Qt::Key_Delete);
    QCOMPARE(app.chain(), "mix again decode batch ahead");
    pressKeys(app, {Qt::Key_PageDown, Qt::Key_Right, Qt::Key_C});
    typeAndEnter(app, "files");
    pressKeys(app, {Qt::Key_Escape, Qt::Key_C});
    typeAndEnter(app, "decode");
    QCOMPARE(app.chain(), "files read decode batch ahead");
  }

  void anInnerPipelineOpensInPlace() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("inner.py",
                                  "import tensorflow as tf\n"
                                  "ds = tf.data.Dataset.range(50).interleave(lambda i: "
                                  "tf.data.Dataset.range(i).map(lambda x: x * 2, name='double').batch(2), name='fan')\n"
                                  "ds = ds.skip(1).skip(1).take(9, name='below')\n"));
    const auto named = [&](const QString& name) -> const CanvasNode& {
      return *std::ranges::find(app.canvas().graph().nodes, name, &CanvasNode::name);
    };
    app.profile();
    const QPoint toggle = onCanvas(app, toggleRect(named("fan")).center());
    app.drag(toggle, toggle);
    const CanvasNode fan = named("fan");
    QVERIFY(fan.isOpen);
    QStringList inner;
    for (const InnerStage& stage : fan.inner) {
      inner << stage.name + ' ' + stage.type + (stage.heat ? " measured" : "");
    }
    QCOMPARE(inner.join("; "), "Range int64; double int64 measured; Batch int64 [?]");
    QVERIFY(named("below").position.y() > nodeRect(fan).bottom());
    const QPoint second = onCanvas(app, innerRect(fan, 1).center());
    app.drag(second, second);
    const auto* editor = qobject_cast<QPlainTextEdit*>(app.window().focusWidget());
    QVERIFY(editor != nullptr);
    QVERIFY(editor->textCursor().block().text().contains("double"));
    app.canvas().setFocus();
    app.press(Qt::Key_I);
    QVERIFY(!named("fan").isOpen);
  }

  void aReaderInsideAnInterleaveIsOneStage() {
    const WindowDriver app;
    QCOMPARE(app.node("read").inner.size(), 1);
    QCOMPARE(app.node("read").inner.front().name, "TFRecord");
    QVERIFY(app.node("decode").inner.empty());
  }

  void wiresShowCountsAndStagesShowWarnings() {
    const ScratchFolder folder;
    const WindowDriver app(folder.write("split.py",
                                        "import tensorflow as tf\nd = tf.data.Dataset.range(2000).shuffle(2000)\nds = "
                                        "d.take(5).concatenate(d.skip(5)).repeat()\n"));
    QCOMPARE(app.canvas().graph().wires.front().count, "× 2,000");
    QCOMPARE(app.canvas().graph().wires.back().count, "× ∞");
    QVERIFY(std::ranges::any_of(app.canvas().graph().nodes, [](const CanvasNode& node) {
      return node.warning.contains("overlap") && node.problem.isEmpty();
    }));
  }

  void theWheelZoomsAtThePointerAndTheMiddleButtonPans() {
    const WindowDriver app;
    CanvasView& canvas = app.canvas();
    const QPoint point = app.centerOf("mix");
    const double zoom = canvas.zoom();
    QWheelEvent turn(point, canvas.mapToGlobal(point), {}, {0, 240}, {}, {}, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&canvas, &turn);
    QVERIFY(canvas.zoom() > zoom);
    QVERIFY((app.centerOf("mix") - point).manhattanLength() <= 2);
    const QPoint zoomed = app.centerOf("mix");
    QTest::mousePress(&canvas, Qt::MiddleButton, {}, point);
    QTest::mouseMove(&canvas, point + QPoint(30, 20));
    QTest::mouseRelease(&canvas, Qt::MiddleButton, {}, point + QPoint(30, 20));
    QCOMPARE(app.centerOf("mix"), zoomed + QPoint(30, 20));
  }

  void theContextMenuActsOnWhatIsUnderThePointer() {
    const WindowDriver app;
    QTest::mouseClick(&app.canvas(), Qt::RightButton, {}, app.centerOf("mix"));
    auto& menu = app.find<QMenu>("canvasMenu");
    QTest::mouseClick(&menu, Qt::LeftButton, {},
                      menu.actionGeometry(app.canvas().findChild<QAction*>("delete")).center());
    QCOMPARE(app.chain(), "files read epochs decode batch ahead");
  }

  void theGraphSavesAsSvgAndPng() {
    const WindowDriver app;
    const ScratchFolder folder;
    auto& panel = *static_cast<CanvasPanel*>(app.canvas().parentWidget());
    panel.saveImage(folder.filePath("graph.svg"));
    panel.saveImage(folder.filePath("graph.png"));
    QVERIFY(folder.read("graph.svg").contains(">decode</text>"));
    QVERIFY(!folder.read("graph.svg").contains("<image"));
    const QImage image(folder.filePath("graph.png"));
    const QRectF bounds = graphBounds(app.canvas().graph());
    QCOMPARE(image.size(), bounds.size().toSize() * 2);
    QCOMPARE(image.pixelColor(((app.node("mix").position + QPointF(20, 21) - bounds.topLeft()) * 2).toPoint()),
             app.node("mix").color);
    QVERIFY_THROWS_EXCEPTION(Error, panel.saveImage(folder.filePath("graph.gif")));
  }
};

const bool canvasEditingSuite = addSuite<CanvasEditingTest>("canvas_editing");

} // namespace millrace

#include "canvas_editing_test.moc"
