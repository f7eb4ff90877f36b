#include "widgets/canvas/canvas_view.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QHelpEvent>
#include <QToolTip>
#include <cmath>

namespace millrace {

namespace {

constexpr double leastZoom = 0.05;
constexpr double mostZoom = 2.5;

} // namespace

CanvasView::CanvasView() {
  setObjectName("canvas");
  setAccessibleName("Pipeline canvas");
  setFocusPolicy(Qt::StrongFocus);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMouseTracking(true);
  setAcceptDrops(true);
  setMinimumSize(320, 160);
  noticeTimer_.setSingleShot(true);
  connect(&noticeTimer_, &QTimer::timeout, this, [this] { showNotice({}); });
}

void CanvasView::setGraph(CanvasGraph graph) {
  graph_ = std::move(graph);
  // A running profile renews the graph in the middle of a drag.
  shiftSelection(moveOffset_);
  if (std::none_of(graph_.wires.begin(), graph_.wires.end(),
                   [&](const CanvasWire& wire) { return wire.ends == marks_.selectedWire; })) {
    marks_.selectedWire.reset();
  }
  if (staysFitted_) {
    fit();
  }
  describeSelection();
  update();
}

void CanvasView::setSelection(const QStringList& ids) {
  // What is being dragged must be put back before another selection takes its place.
  if (!moveOffset_.isNull()) {
    endGesture();
  }
  selection_ = ids;
  marks_.selected = {ids.begin(), ids.end()};
  if (!ids.isEmpty()) {
    marks_.selectedWire.reset();
  }
  describeSelection();
  update();
}

void CanvasView::describeSelection() {
  QString text = counted(selection_.size(), "item") + " selected. The arrow keys move the selection.";
  if (const std::optional<WireEnds>& wire = marks_.selectedWire) {
    text = "Wire from " + graph_.findNode(wire->from)->name + " to " + graph_.findNode(wire->to)->name;
  } else if (const CanvasNode* node = graph_.findNode(selection_.value(0)); node != nullptr && selection_.size() == 1) {
    text = node->isTrainingJob ? node->name + '\n' + node->toolTip : node->toolTip;
  } else if (const CanvasNote* note = graph_.findNote(selection_.value(0)); note != nullptr && selection_.size() == 1) {
    text = "Note: " + note->text;
  }
  if (text != accessibleDescription()) {
    setAccessibleDescription(text);
  }
}

void CanvasView::frame(const QRectF& bounds) {
  zoom_ = std::clamp(std::min(width() / bounds.width(), height() / bounds.height()), leastZoom, 1.0);
  pan_ = (QRectF(rect()).center() - bounds.center() * zoom_).toPoint();
  update();
}

void CanvasView::fit() {
  frame(graphBounds(graph_));
  staysFitted_ = true;
}

void CanvasView::frameSelection() {
  QRectF bounds;
  for (const QString& id : selection_) {
    bounds |= itemRect(graph_, id);
  }
  frame(bounds.adjusted(-40, -20, 40, 20));
  holdStill();
}

void CanvasView::reveal(const QString& id) {
  const QRectF item = itemRect(graph_, id);
  const QRectF box(toWidget(item.topLeft()), item.size() * zoom_);
  if (item.isNull() || QRectF(rect()).contains(box)) {
    return;
  }
  constexpr double margin = 24;
  panBy({std::max(margin - box.left(), std::min(width() - margin - box.right(), 0.0)),
         std::max(margin - box.top(), std::min(height() - margin - box.bottom(), 0.0))});
}

void CanvasView::panBy(const QPointF& pixels) {
  // An editor would be left behind, so its text is accepted.
  if (editor_ && editor_->hasFocus()) {
    setFocus();
  }
  pan_ += pixels;
  holdStill();
  update();
}

void CanvasView::zoomAround(const QPointF& anchor, double factor) {
  const QPointF fixed = toGraph(anchor);
  zoom_ = std::clamp(zoom_ * factor, leastZoom, mostZoom);
  panBy(anchor - toWidget(fixed));
}

QPointF CanvasView::pointer() const {
  return toGraph(pointer_ && QRectF(rect()).contains(*pointer_) ? *pointer_ : QRectF(rect()).center());
}

void CanvasView::editText(const QRectF& box, const QString& text, bool takesLines, InlineEditor::Acceptor accept) {
  editor_ = new InlineEditor(*this, text, takesLines, std::move(accept));
  const QSize size = (box.size() * zoom_).toSize().expandedTo({150, takesLines ? 70 : 36}).boundedTo(this->size());
  const QPoint corner = toWidget(box.topLeft()).toPoint();
  editor_->setGeometry(
      {QPoint(std::clamp(corner.x(), 0, width() - size.width()), std::clamp(corner.y(), 0, height() - size.height())),
       size});
  editor_->show();
  editor_->setFocus();
}

void CanvasView::cancelEditing() {
  if (editor_) {
    editor_->cancel();
  }
}

void CanvasView::showNotice(const QString& text) {
  notice_ = text;
  if (!text.isEmpty()) {
    noticeTimer_.start(std::chrono::seconds(6));
  }
  update();
}

void CanvasView::requestRemoval() {
  if (const std::optional<WireEnds> wire = marks_.selectedWire) {
    emit rewireRequested(wire, std::nullopt);
  } else {
    emit removalRequested(QStringList(selection_));
  }
}

QString CanvasView::toolTipAt(const QPointF& point) const {
  const CanvasHit hit = nodeAt(graph_, point);
  if (hit.part == CanvasHit::Part::Inner) {
    const InnerStage& inner = hit.node->inner[hit.slot];
    return inner.name + '\n' + inner.type + "\nClick to go to its code.";
  }
  if (hit.node != nullptr) {
    return hit.part == CanvasHit::Part::Toggle ? "Open or close the inner pipeline (I)" : hit.node->toolTip;
  }
  const CanvasWire* wire = wireNear(graph_, point, 18);
  return wire != nullptr ? (wire->labels.value(0) + '\n' + wire->count).trimmed() : QString();
}

bool CanvasView::event(QEvent* event) {
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange) {
    emit themeChanged();
  }
  if (event->type() != QEvent::ToolTip) {
    return QWidget::event(event);
  }
  const auto* help = static_cast<QHelpEvent*>(event);
  QToolTip::showText(help->globalPos(), plainToolTip(toolTipAt(toGraph(help->pos()))), this);
  return true;
}

void CanvasView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().well);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.translate(pan_);
  painter.scale(zoom_, zoom_);
  const QRectF visible(toGraph({0, 0}), toGraph(QPointF(width(), height())));
  paintGrid(painter, visible);
  paintGraph(painter, graph_, marks_, visible, &sprites_);
  painter.resetTransform();
  paintNotice(painter);
}

void CanvasView::paintNotice(QPainter& painter) const {
  const QString& text = marks_.refusal.isEmpty() ? notice_ : marks_.refusal;
  if (text.isEmpty()) {
    return;
  }
  painter.setFont(uiFont());
  const double boxWidth = std::min(painter.fontMetrics().horizontalAdvance(text) + 32, width() - 24);
  const QRectF box((width() - boxWidth) / 2, height() - 44, boxWidth, 32);
  painter.setPen(theme().warning);
  painter.setBrush(blended(theme().well, theme().warning, 0.14F));
  painter.drawRoundedRect(box, 8, 8);
  drawElided(painter, box.adjusted(12, 0, -12, 0), text, theme().text, Qt::AlignHCenter);
}

void CanvasView::resizeEvent(QResizeEvent* /*event*/) {
  if (staysFitted_) {
    fit();
  }
}

void CanvasView::wheelEvent(QWheelEvent* event) {
  const QPointF turn = event->angleDelta();
  if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(turn.x()) > std::abs(turn.y())) {
    panBy(turn / 2);
  } else {
    zoomAround(event->position(), std::pow(1.0012, turn.y()));
  }
}

void CanvasView::contextMenuEvent(QContextMenuEvent* event) {
  // The right button also pans, so its menu waits for the release.
  if (event->reason() != QContextMenuEvent::Mouse) {
    const QPointF point = selection_.isEmpty() ? pointer() : itemRect(graph_, selection_.back()).center();
    emit menuRequested(mapToGlobal(toWidget(point).toPoint()));
  }
}

} // namespace millrace
