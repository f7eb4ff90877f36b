#include "widgets/canvas/canvas_view.h"
#include <QMimeData>
#include <QMouseEvent>
#include <cmath>

namespace millrace {

namespace {

/// In pixels.
constexpr double clickReach = 8;
constexpr double dragThreshold = 4;
/// In the graph's units.
constexpr double spliceReach = 32;
constexpr double portSnapReach = 36;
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

bool addsToSelection(Qt::KeyboardModifiers modifiers) {
  return modifiers.testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier);
}

} // namespace

std::optional<WireEnds> CanvasView::wireEndsNear(const QPointF& point, double reach) const {
  const CanvasWire* wire = wireNear(graph_, point, reach);
  return wire != nullptr ? std::optional(wire->ends) : std::nullopt;
}

std::optional<WireEnds> CanvasView::wireAt(const QPointF& point) const {
  return wireEndsNear(point, clickReach / zoom_);
}

QString CanvasView::itemAt(const QPointF& point) const {
  if (const CanvasNode* node = nodeAt(graph_, point).node) {
    return node->id;
  }
  const CanvasNote* note = noteAt(graph_, point);
  return note != nullptr && !wireAt(point) ? note->id : QString();
}

void CanvasView::mousePressEvent(QMouseEvent* event) {
  // A second button gives up the gesture, and starts nothing.
  const bool wasBusy = gesture_ != Gesture::None;
  endGesture();
  if (wasBusy) {
    return;
  }
  notice_.clear();
  pointer_ = event->position();
  pressPoint_ = toGraph(event->position());
  const CanvasHit hit = nodeAt(graph_, pressPoint_);
  const QString id = itemAt(pressPoint_);
  if (event->button() != Qt::LeftButton || event->modifiers().testFlag(Qt::AltModifier)) {
    gesture_ = Gesture::Pan;
  } else if (id.isEmpty()) {
    gesture_ = Gesture::Box;
  } else if (hit.part == CanvasHit::Part::Input || hit.part == CanvasHit::Part::Output) {
    pressPort(hit);
  } else if (const CanvasNote* note = graph_.findNote(id); note != nullptr && noteGrip(*note).contains(pressPoint_)) {
    emit selectionRequested({id});
    gesture_ = Gesture::Resize;
  } else {
    pressItem(id, event->modifiers());
    gesture_ = Gesture::Move;
  }
}

void CanvasView::mouseDoubleClickEvent(QMouseEvent* event) {
  const QPointF point = toGraph(event->position());
  const CanvasHit::Part part = nodeAt(graph_, point).part;
  if (event->button() != Qt::LeftButton || event->modifiers() != Qt::NoModifier ||
      (part != CanvasHit::Part::Nothing && part != CanvasHit::Part::Body)) {
    mousePressEvent(event);
    return;
  }
  endGesture();
  pointer_ = event->position();
  if (const QString id = itemAt(point); id.isEmpty()) {
    emit quickAddRequested();
  } else {
    emit textEditRequested(id);
  }
}

void CanvasView::pressItem(const QString& id, Qt::KeyboardModifiers modifiers) {
  QStringList ids = selection_;
  if (addsToSelection(modifiers)) {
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
  anchor_ = isOutput ? WireEnds{.from = hit.node->id} : WireEnds{.to = hit.node->id, .slot = hit.slot};
  for (const CanvasWire& wire : graph_.wires) {
    if (!isOutput && wire.ends.to == hit.node->id && wire.ends.slot == hit.slot) {
      gesture_ = Gesture::WireFromOutput;
      anchor_ = wire.ends;
      marks_.liftedWire = wire.ends;
    }
  }
  dragWire(pressPoint_);
}

void CanvasView::showCursorFor(const QPointF& point) {
  const CanvasHit::Part part = nodeAt(graph_, point).part;
  const CanvasNote* note = part == CanvasHit::Part::Nothing ? noteAt(graph_, point) : nullptr;
  setCursor(part == CanvasHit::Part::Input || part == CanvasHit::Part::Output   ? Qt::CrossCursor
            : part == CanvasHit::Part::Toggle || part == CanvasHit::Part::Inner ? Qt::PointingHandCursor
            : note != nullptr && noteGrip(*note).contains(point)                ? Qt::SizeFDiagCursor
                                                                                : Qt::ArrowCursor);
}

void CanvasView::mouseMoveEvent(QMouseEvent* event) {
  const QPointF position = event->position();
  pointer_ = position;
  if (gesture_ == Gesture::None) {
    showCursorFor(toGraph(position));
    return;
  }
  isDragging_ = isDragging_ || (position - toWidget(pressPoint_)).manhattanLength() > dragThreshold;
  if (!isDragging_) {
    return;
  }
  // Dragging past an edge brings in what lies beyond it.
  const QPointF inside(std::clamp<double>(position.x(), 0, width()), std::clamp<double>(position.y(), 0, height()));
  if (gesture_ != Gesture::Pan && inside != position) {
    panBy((inside - position) / 4);
  }
  const QPointF point = toGraph(position);
  if (gesture_ == Gesture::Pan) {
    setCursor(Qt::ClosedHandCursor);
    panBy(position - toWidget(pressPoint_));
  } else if (gesture_ == Gesture::Box) {
    marks_.selectionBox = QRectF(pressPoint_, point).normalized();
  } else if (gesture_ == Gesture::Move || gesture_ == Gesture::Resize) {
    dragSelection(point);
  } else {
    dragWire(point);
  }
  update();
}

void CanvasView::shiftSelection(const QPointF& offset) {
  for (CanvasNode& node : graph_.nodes) {
    if (marks_.selected.contains(node.id)) {
      node.position += offset;
    }
  }
  for (CanvasNote& note : graph_.notes) {
    if (marks_.selected.contains(note.id)) {
      note.box =
          gesture_ == Gesture::Resize ? note.box.adjusted(0, 0, offset.x(), offset.y()) : note.box.translated(offset);
    }
  }
}

void CanvasView::dragSelection(const QPointF& point) {
  QPointF offset = snapped(point - pressPoint_);
  if (const CanvasNote* note = graph_.findNote(selection_.value(0)); note != nullptr && gesture_ == Gesture::Resize) {
    const QSizeF spare = note->box.size() - leastNoteSize;
    offset = {std::max(offset.x(), moveOffset_.x() - spare.width()),
              std::max(offset.y(), moveOffset_.y() - spare.height())};
  }
  holdStill();
  shiftSelection(offset - std::exchange(moveOffset_, offset));
  const CanvasNode* node = selection_.size() == 1 ? graph_.findNode(selection_.front()) : nullptr;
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
  const CanvasHit under = nodeAt(graph_, point);
  const CanvasHit port =
      portNear(graph_, point, fromOutput ? CanvasHit::Part::Input : CanvasHit::Part::Output, portSnapReach);
  const CanvasHit hit = port.node != nullptr ? port : under;
  const bool isBackAtStart =
      under.node == anchor && under.part == (fromOutput ? CanvasHit::Part::Output : CanvasHit::Part::Input);
  proposedWire_.reset();
  marks_.refusal.clear();
  marks_.snappedPort.reset();
  if (hit.node != nullptr && !isBackAtStart) {
    proposedWire_ = fromOutput ? WireEnds{anchor_.from, hit.node->id, slotUnder(hit)}
                               : WireEnds{hit.node->id, anchor_.to, anchor_.slot};
    marks_.refusal = connectionQuery_ ? connectionQuery_(*proposedWire_) : QString();
    if (marks_.refusal.isEmpty()) {
      marks_.snappedPort = fromOutput ? inputPort(*hit.node, proposedWire_->slot) : outputPort(*hit.node);
    }
  }
  const QPointF end = marks_.snappedPort.value_or(point);
  marks_.looseWire = fromOutput ? QLineF(outputPort(*anchor), end) : QLineF(end, inputPort(*anchor, anchor_.slot));
}

QStringList CanvasView::itemsWithin(const QRectF& box) const {
  QStringList ids = itemIds(graph_);
  ids.removeIf([&](const QString& id) { return !box.intersects(itemRect(graph_, id)); });
  return ids;
}

void CanvasView::click(const QMouseEvent& event) {
  const bool isRight = event.button() == Qt::RightButton;
  if (!isRight && (event.button() != Qt::LeftButton || addsToSelection(event.modifiers()))) {
    return;
  }
  const CanvasHit hit = nodeAt(graph_, pressPoint_);
  const QString id = itemAt(pressPoint_);
  if (id.isEmpty()) {
    const std::optional<WireEnds> wire = wireAt(pressPoint_);
    wireOwner_ = wire ? wire->to : QString();
    selectWire(wire);
  } else if (!isRight || !selection_.contains(id)) {
    emit selectionRequested({id});
  }
  if (isRight) {
    emit menuRequested(event.globalPosition().toPoint());
  } else if (hit.part == CanvasHit::Part::Toggle) {
    emit toggleRequested(id);
  } else if (hit.part == CanvasHit::Part::Inner) {
    emit innerStageChosen(id, hit.slot);
  }
}

void CanvasView::mouseReleaseEvent(QMouseEvent* event) {
  const Gesture gesture = gesture_;
  const bool hasDragged = isDragging_;
  const CanvasMarks marks = marks_;
  const QStringList selection = selection_;
  const QPointF offset = moveOffset_;
  const QSizeF size = itemRect(graph_, selection.value(0)).size();
  const std::optional<WireEnds> proposed = proposedWire_;
  const QPointF point = toGraph(event->position());
  endGesture();
  if (gesture == Gesture::None) {
    return;
  }
  if (!hasDragged) {
    click(*event);
  } else if (marks.selectionBox) {
    QStringList ids =
        (addsToSelection(event->modifiers()) ? selection : QStringList()) + itemsWithin(*marks.selectionBox);
    ids.removeDuplicates();
    marks_.selectedWire.reset();
    emit selectionRequested(ids);
  } else if (gesture == Gesture::Resize) {
    emit resizeRequested(selection.value(0), size);
  } else if (!offset.isNull()) {
    emit moveRequested(selection, offset, marks.targetWire);
  } else if (!marks.refusal.isEmpty()) {
    showNotice(marks.refusal);
  } else if (proposed != marks.liftedWire) {
    emit rewireRequested(marks.liftedWire, proposed);
  } else if (marks.looseWire && !proposed && nodeAt(graph_, point).node == nullptr) {
    emit wireReleased(WireEnds(anchor_), point);
  }
}

void CanvasView::endGesture() {
  shiftSelection(-std::exchange(moveOffset_, {}));
  gesture_ = Gesture::None;
  isDragging_ = false;
  proposedWire_.reset();
  marks_ = {.selected = marks_.selected, .selectedWire = marks_.selectedWire};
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
  if (!event->mimeData()->hasFormat(stageMimeType)) {
    event->ignore();
    return;
  }
  const QPointF point = toGraph(event->position());
  endGesture();
  event->acceptProposedAction();
  setFocus();
  emit stageDropped(QString::fromUtf8(event->mimeData()->data(stageMimeType)), point, wireEndsNear(point, spliceReach));
}

} // namespace millrace
