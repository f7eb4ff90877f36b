#include "widgets/canvas/canvas_view.h"
#include <QKeyEvent>
#include <cmath>

namespace millrace {

void CanvasView::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key == Qt::Key_Escape) {
    if (gesture_ == Gesture::None) {
      selectWire(std::nullopt);
    }
    endGesture();
  } else if (gesture_ != Gesture::None) {
    return;
  } else if (key == Qt::Key_Left || key == Qt::Key_Right) {
    pressArrow({key == Qt::Key_Left ? -1.0 : 1.0, 0}, *event);
  } else if (key == Qt::Key_Up || key == Qt::Key_Down) {
    pressArrow({0, key == Qt::Key_Up ? -1.0 : 1.0}, *event);
  } else if (key == Qt::Key_PageUp || key == Qt::Key_PageDown) {
    const QStringList ids = itemIds(graph_);
    const qsizetype next =
        selection_.isEmpty()
            ? 0
            : (ids.indexOf(selection_.back()) + (key == Qt::Key_PageUp ? ids.size() - 1 : 1)) % ids.size();
    moveSelectionTo(ids.value(next), event->modifiers().testFlag(Qt::ShiftModifier));
  } else if (const CanvasNode* node = graph_.findNode(selection_.value(0)); node != nullptr && node->isOpen &&
                                                                            key >= Qt::Key_1 && key <= Qt::Key_9 &&
                                                                            key - Qt::Key_1 < std::ssize(node->inner)) {
    emit innerStageChosen(QString(node->id), key - Qt::Key_1);
  } else {
    QWidget::keyPressEvent(event);
  }
}

void CanvasView::pressArrow(const QPointF& direction, const QKeyEvent& event) {
  const bool withShift = event.modifiers().testFlag(Qt::ShiftModifier);
  const QPointF step = direction * (withShift ? 50 : 10);
  const CanvasNote* note = selection_.size() == 1 ? graph_.findNote(selection_.front()) : nullptr;
  if (event.modifiers().testFlag(Qt::ControlModifier)) {
    holdStill();
    emit nudgeRequested(step, event.isAutoRepeat());
  } else if (event.modifiers().testFlag(Qt::AltModifier) && note != nullptr) {
    emit resizeRequested(QString(note->id), (note->box.size() + QSizeF(step.x(), step.y())).expandedTo(leastNoteSize));
  } else if (event.modifiers().testFlag(Qt::AltModifier)) {
    panBy(-step * 6);
  } else if (marks_.selectedWire && direction.x() == 0) {
    selectNextWire();
  } else if (const std::optional<WireEnds> wire = marks_.selectedWire) {
    moveSelectionTo(direction.x() < 0 ? wire->from : wire->to, false);
  } else {
    moveSelectionTo(selection_.isEmpty() ? itemIds(graph_).value(0) : neighbourOf(selection_.back(), direction),
                    withShift);
  }
}

QString CanvasView::neighbourOf(const QString& id, const QPointF& direction) const {
  // Left and right follow the wires, so that they go on where a chain wraps.
  for (const CanvasWire& wire : graph_.wires) {
    if (direction.x() != 0 && (direction.x() < 0 ? wire.ends.to : wire.ends.from) == id) {
      return direction.x() < 0 ? wire.ends.from : wire.ends.to;
    }
  }
  const QPointF start = itemRect(graph_, id).topLeft();
  QString nearest;
  double least = std::numeric_limits<double>::max();
  for (const QString& other : itemIds(graph_)) {
    const QPointF offset = itemRect(graph_, other).topLeft() - start;
    const double ahead = QPointF::dotProduct(offset, direction);
    const double aside = (offset - direction * ahead).manhattanLength();
    if (ahead > 0 && (direction.x() == 0 || aside < nodeSize.height()) && ahead + 2 * aside < least) {
      least = ahead + 2 * aside;
      nearest = other;
    }
  }
  return nearest;
}

void CanvasView::moveSelectionTo(const QString& id, bool extends) {
  if (id.isEmpty()) {
    return;
  }
  QStringList ids = extends ? selection_ : QStringList();
  ids.removeOne(id);
  emit selectionRequested(ids << id);
  reveal(id);
}

void CanvasView::selectWire(const std::optional<WireEnds>& wire) {
  marks_.selectedWire = wire;
  emit selectionRequested({});
  describeSelection();
  update();
}

void CanvasView::selectNextWire() {
  if (!selection_.isEmpty()) {
    wireOwner_ = selection_.back();
  }
  QList<WireEnds> wires;
  for (const CanvasWire& wire : graph_.wires) {
    if (wire.ends.from == wireOwner_ || wire.ends.to == wireOwner_) {
      wires << wire.ends;
    }
  }
  if (wires.isEmpty()) {
    showNotice("Select a stage that has a wire first.");
    return;
  }
  selectWire(wires[(wires.indexOf(marks_.selectedWire.value_or(WireEnds())) + 1) % wires.size()]);
}

} // namespace millrace
