#include "app/desktop/canvas_panel.h"

#include "app/desktop/banner_presenter.h"
#include "app/desktop/graph_presenter.h"
#include "app/desktop/stage_placement.h"
#include "engine/stages/registry.h"
#include "widgets/canvas/canvas_image.h"
#include <QAction>
#include <QVBoxLayout>

namespace millrace {

namespace {

Wire documentWire(const WireEnds& ends) { return {ends.from.toStdString(), ends.to.toStdString(), ends.slot}; }

QAction* canvasCommand(QWidget* canvas, const char* name, const QString& text, const QList<QKeySequence>& keys,
                       Qt::ShortcutContext context, const std::function<void()>& command) {
  auto* action = new QAction(text, canvas);
  action->setObjectName(name);
  action->setShortcuts(keys);
  action->setShortcutContext(context);
  canvas->addAction(action);
  QObject::connect(action, &QAction::triggered, canvas, command);
  return action;
}

} // namespace

QList<QAction*> CanvasPanel::editActions() {
  return {canvasCommand(canvas_, "delete", "&Delete", {QKeySequence("Del")}, Qt::WidgetShortcut,
                        [this] { canvas_->requestRemoval(); }),
          canvasCommand(canvas_, "selectAll", "&Select all", {QKeySequence("Ctrl+A")}, Qt::WidgetShortcut,
                        [this] { selectAll(); }),
          canvasCommand(canvas_, "arrange", "Arran&ge stages", {QKeySequence("Ctrl+L")}, Qt::WindowShortcut,
                        [this] { arrange(); })};
}

QList<QAction*> CanvasPanel::viewActions() {
  return {canvasCommand(canvas_, "zoomIn", "Zoom &in", {QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")},
                        Qt::WindowShortcut, [this] { canvas_->zoomBy(1.25); }),
          canvasCommand(canvas_, "zoomOut", "Zoom &out", {QKeySequence("Ctrl+-")}, Qt::WindowShortcut,
                        [this] { canvas_->zoomBy(0.8); }),
          canvasCommand(canvas_, "fit", "&Fit the pipeline", {QKeySequence("Ctrl+0")}, Qt::WindowShortcut,
                        [this] { canvas_->fit(); })};
}

void CanvasPanel::saveImage(const QString& path) { saveGraphImage(canvas_->graph(), path); }

CanvasPanel::CanvasPanel(Workspace& workspace)
    : workspace_(&workspace), document_(&workspace.document), banner_(new VerdictBanner), canvas_(new CanvasView) {
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  layout->addWidget(banner_);
  layout->addWidget(canvas_, 1);

  canvas_->setConnectionQuery([this](const WireEnds& wire) {
    return toQString(connectionRefusal(document_->document(), documentWire(wire)).value_or(""));
  });
  connect(canvas_, &CanvasView::selectionRequested, document_, &OpenDocument::select);
  connect(canvas_, &CanvasView::stageDropped, this, &CanvasPanel::drop);
  connect(canvas_, &CanvasView::moveRequested, this, &CanvasPanel::moveNodes);
  connect(canvas_, &CanvasView::rewireRequested, this, &CanvasPanel::rewire);
  connect(canvas_, &CanvasView::removalRequested, this, &CanvasPanel::remove);
  connect(banner_, &VerdictBanner::stageRequested, this, &CanvasPanel::showStage);

  connect(document_, &OpenDocument::replaced, canvas_, &CanvasView::fit);
  connect(document_, &OpenDocument::editRefused, canvas_, &CanvasView::showNotice);
  connect(document_, &OpenDocument::selectionChanged, this, [this] { canvas_->setSelection(document_->selection()); });
  connect(document_, &OpenDocument::changed, this, &CanvasPanel::refresh);
  connect(&workspace, &Workspace::problemsChanged, this, &CanvasPanel::refresh);
  connect(&workspace.checks, &CheckController::checked, this, &CanvasPanel::refresh);
  connect(&workspace.profiles, &ProfileController::updated, this, &CanvasPanel::refresh);
}

void CanvasPanel::refresh() {
  canvas_->setGraph(presentGraph(*workspace_));
  banner_->setMessage(presentBanner(*workspace_));
}

void CanvasPanel::showStage(const QString& id) {
  document_->select({id});
  canvas_->reveal(id);
}

void CanvasPanel::addStage(const QString& op) {
  const proto::Stage* selected = document_->selectedStage();
  const std::string after = selected != nullptr ? selected->id() : "";
  std::string id;
  if (document_->edit("Add " + op,
                      [&](Document& document) { id = appendStage(document, stageNamed(op.toStdString()), after); })) {
    showStage(toQString(id));
  }
}

void CanvasPanel::drop(const QString& op, const QPointF& position, const std::optional<WireEnds>& target) {
  const std::optional<Wire> wire = target ? std::optional(documentWire(*target)) : std::nullopt;
  std::string id;
  if (document_->edit("Add " + op, [&](Document& document) {
        id = dropStage(document, stageNamed(op.toStdString()), position.toPoint(), wire);
      })) {
    document_->select({toQString(id)});
  }
}

void CanvasPanel::moveNodes(const QStringList& ids, const QPointF& offset, const std::optional<WireEnds>& target) {
  document_->edit(target ? "Insert stage" : "Move", [&](Document& document) {
    for (const CanvasNode& node : canvas_->graph().nodes) {
      if (const QPoint position = (node.position + offset).toPoint(); ids.contains(node.id)) {
        moveNode(document, node.id.toStdString(), position.x(), position.y());
      }
    }
    if (target) {
      spliceStage(document, ids.front().toStdString(), documentWire(*target));
    }
  });
}

void CanvasPanel::rewire(const std::optional<WireEnds>& removed, const std::optional<WireEnds>& added) {
  document_->edit(added ? "Connect" : "Disconnect", [&](Document& document) {
    // Connecting first keeps the slots numbered as the user saw them.
    if (added) {
      connectWire(document, documentWire(*added));
    }
    if (removed) {
      disconnectWire(document, documentWire(*removed));
    }
  });
}

void CanvasPanel::remove(const QStringList& ids) {
  std::vector<std::string> stages;
  for (const QString& id : ids) {
    if (id != toQString(trainingJobId)) {
      stages.push_back(id.toStdString());
    }
  }
  document_->edit("Delete", [&](Document& document) { removeStages(document, stages); });
}

void CanvasPanel::arrange() {
  document_->edit("Arrange", [](Document& document) { arrangeStages(document); });
  canvas_->fit();
}

void CanvasPanel::selectAll() {
  QStringList ids;
  for (const CanvasNode& node : canvas_->graph().nodes) {
    ids << node.id;
  }
  document_->select(ids);
}

} // namespace millrace
