#include "widgets/canvas/canvas_view.h"
#include <QMimeData>
#include <QMouseEvent>
#include <cmath>

namespace millrace {

namespace {

constexpr double clickReach = 8;
constexpr double spliceReach = 32;
constexpr double snapPitch = 10;

QPointF snapped(const QPointF& point) {
  return {std::round(point.x() / snapPitch) * snapPitch, std::round(point.y() / snapPitch) * snapPitch};
}

bool canBeSpliced(const CanvasGraph& graph, const CanvasNode& node) {
  return !node.isTrainingJob && node.inputPorts > 0 && node.wiredInputs == 0 &&
         std::none_of(graph.wires.begin(), graph.wires.end(),
                      [&](const CanvasWire& wire) { return wire.ends.from == node.id; });
}

/// A wire dropped on a stage's body takes its first free input, or else its first.
int slotUnder(const CanvasHit& hit) {
  if (hit.part == CanvasHit::Part::Input) {
    return hit.slot;
  }
  return hit.node->wiredInputs < hit.node->inputPorts ? hit.node->wiredInputs : 0;
}

} // namespace

std::optional<WireEnds> CanvasView::wireEndsNear(const QPointF& point, double reach) const {
  const CanvasWire* wire = wireNear(graph_, point, reach);
  return wire != nullptr ? std::optional(wire->ends) : std::nullopt;
}

void CanvasView::mousePressEvent(QMouseEvent* event) {
  endGesture();
  notice_.clear();
  pressPoint_ = toGraph(event->position());
  const CanvasHit hit = nodeAt(graph_, pressPoint_);
  const bool isLeft = event->button() == Qt::LeftButton;
  if (event->button() == Qt::MiddleButton) {
    gesture_ = Gesture::Pan;
  } else if (hit.node == nullptr) {
    marks_.selectedWire = wireEndsNear(pressPoint_, clickReach / zoom_);
    if (isLeft) {
      gesture_ = event->modifiers().testFlag(Qt::ShiftModifier) ? Gesture::Box : Gesture::Pan;
    }
    if (marks_.selectedWire) {
      emit selectionRequested({});
    }
  } else if (hit.part == CanvasHit::Part::Body || !isLeft) {
    pressNode(QString(hit.node->id), event->modifiers());
    gesture_ = isLeft ? Gesture::Move : Gesture::None;
  } else {
    pressPort(hit);
  }
}

void CanvasView::pressNode(const QString& id, Qt::KeyboardModifiers modifiers) {
  QStringList ids = marks_.selectedNodes;
  if (modifiers.testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier)) {
    if (!ids.removeOne(id)) {
      ids << id;
    }
  } else if (!ids.contains(id)) {
    ids = QStringList{id};
  }
  emit selectionRequested(ids);
}

void CanvasView::pressPort(const CanvasHit& hit) {
  const bool isOutput = hit.part == CanvasHit::Part::Output;
  gesture_ = isOutput ? Gesture::WireFromOutput : Gesture::WireFromInput;
  anchor_ = {hit.node->id, hit.node->id, hit.slot};
  for (const CanvasWire& wire : graph_.wires) {
    if (!isOutput && wire.ends.to == hit.node->id && wire.ends.slot == hit.slot) {
      gesture_ = Gesture::WireFromOutput;
      anchor_ = wire.ends;
      marks_.liftedWire = wire.ends;
    }
  }
  dragWire(pressPoint_);
}

void CanvasView::mouseMoveEvent(QMouseEvent* event) {
  const QPointF point = toGraph(event->position());
  switch (gesture_) {
  case Gesture::None: {
    const CanvasHit::Part part = nodeAt(graph_, point).part;
    setCursor(part == CanvasHit::Part::Input || part == CanvasHit::Part::Output ? Qt::CrossCursor : Qt::ArrowCursor);
    return;
  }
  case Gesture::Pan:
    if (cursor().shape() == Qt::ClosedHandCursor || (point - pressPoint_).manhattanLength() * zoom_ > 4) {
      setCursor(Qt::ClosedHandCursor);
      pan_ = event->position() - pressPoint_ * zoom_;
      staysFitted_ = false;
    }
    break;
  case Gesture::Box:
    marks_.selectionBox = QRectF(pressPoint_, point).normalized();
    break;
  case Gesture::Move:
    dragNodes(point);
    break;
  default:
    dragWire(point);
  }
  update();
}

void CanvasView::shiftSelectedNodes(const QPointF& offset) {
  for (CanvasNode& node : graph_.nodes) {
    if (marks_.selectedNodes.contains(node.id)) {
      node.position += offset;
    }
  }
}

void CanvasView::dragNodes(const QPointF& point) {
  const QPointF offset = snapped(point - pressPoint_);
  staysFitted_ = staysFitted_ && offset.isNull();
  shiftSelectedNodes(offset - moveOffset_);
  moveOffset_ = offset;
  const CanvasNode* node = marks_.selectedNodes.size() == 1 ? graph_.findNode(marks_.selectedNodes.front()) : nullptr;
  marks_.targetWire = node != nullptr && canBeSpliced(graph_, *node)
                          ? wireEndsNear(nodeRect(*node).center(), spliceReach)
                          : std::nullopt;
}

void CanvasView::dragWire(const QPointF& point) {
  const bool fromOutput = gesture_ == Gesture::WireFromOutput;
  const CanvasNode* anchor = graph_.findNode(fromOutput ? anchor_.from : anchor_.to);
  if (anchor == nullptr) {
    endGesture();
    return;
  }
  QLineF line = fromOutput ? QLineF(outputPort(*anchor), point) : QLineF(point, inputPort(*anchor, anchor_.slot));
  proposedWire_.reset();
  marks_.refusal.clear();
  const CanvasHit hit = nodeAt(graph_, point);
  const bool isBackAtStart =
      hit.node == anchor && hit.part == (fromOutput ? CanvasHit::Part::Output : CanvasHit::Part::Input);
  if (hit.node != nullptr && !isBackAtStart) {
    const WireEnds wire = fromOutput ? WireEnds{anchor_.from, hit.node->id, slotUnder(hit)}
                                     : WireEnds{hit.node->id, anchor_.to, anchor_.slot};
    proposedWire_ = wire;
    marks_.refusal = connectionQuery_ ? connectionQuery_(wire) : QString();
    if (marks_.refusal.isEmpty()) {
      line = fromOutput ? QLineF(line.p1(), inputPort(*hit.node, wire.slot)) : QLineF(outputPort(*hit.node), line.p2());
    }
  }
  marks_.looseWire = line;
}

QStringList CanvasView::nodesWithin(const QRectF& box) const {
  QStringList ids;
  for (const CanvasNode& node : graph_.nodes) {
    if (box.intersects(nodeRect(node))) {
      ids << node.id;
    }
  }
  return ids;
}

void CanvasView::mouseReleaseEvent(QMouseEvent* event) {
  const Gesture gesture = gesture_;
  const CanvasMarks marks = marks_;
  const QPointF offset = moveOffset_;
  const std::optional<WireEnds> proposed = proposedWire_;
  const bool hasPanned = cursor().shape() == Qt::ClosedHandCursor;
  endGesture();
  if (gesture == Gesture::Pan && !hasPanned && event->button() == Qt::LeftButton) {
    emit selectionRequested({});
  } else if (marks.selectionBox) {
    emit selectionRequested(nodesWithin(*marks.selectionBox));
  } else if (!offset.isNull()) {
    emit moveRequested(marks.selectedNodes, offset, marks.targetWire);
  } else if (!marks.refusal.isEmpty()) {
    showNotice(marks.refusal);
  } else if (proposed != marks.liftedWire) {
    emit rewireRequested(marks.liftedWire, proposed);
  }
}

void CanvasView::endGesture() {
  shiftSelectedNodes(-std::exchange(moveOffset_, {}));
  gesture_ = Gesture::None;
  proposedWire_.reset();
  marks_ = {.selectedNodes = marks_.selectedNodes, .selectedWire = marks_.selectedWire};
  unsetCursor();
  update();
}

void CanvasView::dragEnterEvent(QDragEnterEvent* event) {
  event->setAccepted(event->mimeData()->hasFormat(stageMimeType));
}

void CanvasView::dragMoveEvent(QDragMoveEvent* event) {
  marks_.targetWire = wireEndsNear(toGraph(event->position()), spliceReach);
  update();
}

void CanvasView::dragLeaveEvent(QDragLeaveEvent* /*event*/) { endGesture(); }

void CanvasView::dropEvent(QDropEvent* event) {
  const QPointF point = toGraph(event->position());
  const std::optional<WireEnds> target = wireEndsNear(point, spliceReach);
  endGesture();
  staysFitted_ = staysFitted_ && target.has_value();
  event->acceptProposedAction();
  setFocus();
  emit stageDropped(QString::fromUtf8(event->mimeData()->data(stageMimeType)),
                    snapped(point - QRectF({}, nodeSize).center()), target);
}

} // namespace millrace
