#include "app/desktop/canvas/canvas_panel.h"
#include "engine/document/document_edits.h"
#include "engine/stages/registry.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QElapsedTimer>
#include <QEventLoop>
#include <QTest>
#include <array>

// Measures the canvas on a pipeline of 500 stages: a frame while dragging, and the check after an edit.

namespace millrace {

namespace {

constexpr int stageCount = 500;
constexpr double frameBudgetMs = 16;
constexpr double checkBudgetMs = 100;

/// Every stage has a name of its own, and every map a function of its own, so that no two are drawn or traced alike.
Document longPipeline() {
  Document document = newDocument();
  document.set_output(placeStage(document, stageNamed("range"), 0, 0));
  const std::array ops = {"map", "filter", "map", "shuffle", "take", "prefetch"};
  while (document.stages_size() < stageCount) {
    const int number = document.stages_size();
    const std::string op = ops[number % ops.size()];
    const std::string id = placeStage(document, stageNamed(op), 0, 0);
    if (op == "map") {
      setArgument(document, id, "map_func", fmt::format("lambda x: x * 3 + {}", number));
    }
    connectWire(document, {document.output(), id, 0});
    document.set_output(id);
  }
  arrangeStages(document);
  return document;
}

void report(const std::string& what, int runs, double budget, const std::function<void(int)>& run) {
  std::vector<double> times;
  for (int i = 0; i < runs; ++i) {
    QElapsedTimer timer;
    timer.start();
    run(i);
    times.push_back(timer.nsecsElapsed() / 1e6);
  }
  std::ranges::sort(times);
  fmt::print("| {} | {:.1f} | {:.1f} | {:.1f} | {} |\n", what, times[runs / 2], times[runs * 95 / 100], times.back(),
             budget);
}

/// A frame is the mouse event and the repaint of the whole canvas that follows it.
void measureDrag(const std::string& what, CanvasView& canvas, const QString& id, Qt::MouseButton button,
                 bool fromPort = false) {
  const CanvasNode& node = *canvas.graph().findNode(id);
  const QPoint start = canvas.toWidget(fromPort ? outputPort(node) : nodeRect(node).center()).toPoint();
  QTest::mousePress(&canvas, button, {}, start);
  QCoreApplication::processEvents();
  report(fmt::format("{}, zoom {:.2f}", what, canvas.zoom()), 100, frameBudgetMs, [&](int frame) {
    const QPointF point = start + QPoint(10 + 2 * frame, frame);
    QMouseEvent move(QEvent::MouseMove, point, canvas.mapToGlobal(point), Qt::NoButton, button, {});
    QCoreApplication::sendEvent(&canvas, &move);
    canvas.repaint();
  });
  QTest::keyClick(&canvas, Qt::Key_Escape);
  QTest::mouseRelease(&canvas, button, {}, start);
}

void measure() {
  Workspace workspace;
  CanvasPanel panel(workspace);
  CanvasView& canvas = panel.canvas();
  panel.resize(1600, 960);
  panel.show();
  QEventLoop untilChecked;
  QObject::connect(&workspace.checks, &CheckController::checked, &untilChecked, &QEventLoop::quit);
  workspace.document.replace(longPipeline(), {});
  untilChecked.exec();
  workspace.checks.result().plan->requireOutput();
  if (!QTest::qWaitForWindowExposed(&panel)) {
    fail(ErrorCode::Internal, "the window did not appear");
  }

  fmt::print("| {} stages, {}×{} | Median ms | 95th percentile | Slowest | Budget |\n|---|---|---|---|---|\n",
             stageCount, canvas.width(), canvas.height());
  const QString middle = canvas.graph().nodes[stageCount / 2 + 2].id;
  for (const double zoom : {0.0, 0.46, 0.62, 1.0}) {
    workspace.document.select({middle});
    canvas.fit();
    if (zoom > 0) {
      canvas.frameSelection();
      canvas.zoomBy(zoom / canvas.zoom());
    }
    measureDrag("Drag a stage", canvas, middle, Qt::LeftButton);
    measureDrag("Drag a wire", canvas, middle, Qt::LeftButton, true);
    panel.selectAll();
    measureDrag("Drag all stages", canvas, middle, Qt::LeftButton);
    measureDrag("Pan", canvas, middle, Qt::MiddleButton);
  }
  workspace.document.select({middle});
  report("From an edit to its check", 40, checkBudgetMs, [&](int edit) {
    workspace.document.edit("Edit", [&](Document& document) {
      setArgument(document, "map", "map_func", fmt::format("lambda x: x - {}", edit));
    });
    untilChecked.exec();
  });
  workspace.checks.result().plan->requireOutput();
}

} // namespace

} // namespace millrace

int main(int argc, char** argv) {
  const QApplication application(argc, argv);
  millrace::applyTheme();
  try {
    millrace::measure();
  } catch (const std::exception& error) {
    qCritical("%s", error.what());
    return 1;
  }
}
