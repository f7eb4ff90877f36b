#include "widgets/canvas/canvas_view.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QHelpEvent>
#include <QToolTip>
#include <cmath>

namespace millrace {

namespace {

constexpr double leastZoom = 0.15;
constexpr double mostZoom = 2.5;

} // namespace

CanvasView::CanvasView() {
  setObjectName("canvas");
  setAccessibleName("Pipeline canvas");
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  setAcceptDrops(true);
  setMinimumSize(320, 160);
  noticeTimer_.setSingleShot(true);
  connect(&noticeTimer_, &QTimer::timeout, this, [this] { showNotice({}); });
}

void CanvasView::setGraph(CanvasGraph graph) {
  graph_ = std::move(graph);
  // A running profile renews the graph in the middle of a drag.
  shiftSelectedNodes(moveOffset_);
  if (std::none_of(graph_.wires.begin(), graph_.wires.end(),
                   [&](const CanvasWire& wire) { return wire.ends == marks_.selectedWire; })) {
    marks_.selectedWire.reset();
  }
  if (staysFitted_) {
    fit();
  }
  update();
}

void CanvasView::setSelection(const QStringList& ids) {
  marks_.selectedNodes = ids;
  if (!ids.isEmpty()) {
    marks_.selectedWire.reset();
  }
  update();
}

void CanvasView::fit() {
  const QRectF bounds = graphBounds(graph_);
  zoom_ = std::clamp(std::min(width() / bounds.width(), height() / bounds.height()), leastZoom, 1.0);
  pan_ = (QRectF(rect()).center() - bounds.center() * zoom_).toPoint();
  staysFitted_ = true;
  update();
}

void CanvasView::reveal(const QString& id) {
  const CanvasNode* node = graph_.findNode(id);
  if (node != nullptr && !QRectF(rect()).contains(QRectF(toWidget(node->position), nodeSize * zoom_))) {
    pan_ = QRectF(rect()).center() - nodeRect(*node).center() * zoom_;
    update();
  }
}

void CanvasView::zoomAround(const QPointF& anchor, double factor) {
  const QPointF fixed = toGraph(anchor);
  zoom_ = std::clamp(zoom_ * factor, leastZoom, mostZoom);
  pan_ = anchor - fixed * zoom_;
  staysFitted_ = false;
  update();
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
    emit removalRequested(QStringList(marks_.selectedNodes));
  }
}

void CanvasView::selectNeighbour(int step) {
  if (graph_.nodes.empty()) {
    return;
  }
  const CanvasNode* current = graph_.findNode(marks_.selectedNodes.value(0));
  const qsizetype count = std::ssize(graph_.nodes);
  const QString id = graph_.nodes[current == nullptr ? 0 : (current - graph_.nodes.data() + step + count) % count].id;
  emit selectionRequested({id});
  reveal(id);
}

QString CanvasView::toolTipAt(const QPointF& point) const {
  if (const CanvasNode* node = nodeAt(graph_, point).node) {
    return node->toolTip;
  }
  const CanvasWire* wire = wireNear(graph_, point, 18);
  return wire != nullptr ? wire->labels.value(0) : QString();
}

bool CanvasView::event(QEvent* event) {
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
  paintGraph(painter, graph_, marks_, visible);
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
  zoomAround(event->position(), std::pow(1.0012, event->angleDelta().y()));
}

void CanvasView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
  case Qt::Key_Escape:
    if (gesture_ == Gesture::None) {
      emit selectionRequested({});
    }
    endGesture();
    break;
  case Qt::Key_Backspace:
    requestRemoval();
    break;
  case Qt::Key_Left:
    selectNeighbour(-1);
    break;
  case Qt::Key_Right:
    selectNeighbour(1);
    break;
  default:
    QWidget::keyPressEvent(event);
  }
}

void CanvasView::contextMenuEvent(QContextMenuEvent* event) { emit menuRequested(event->globalPos()); }

} // namespace millrace
