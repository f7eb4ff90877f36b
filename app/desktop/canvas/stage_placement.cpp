#include "app/desktop/canvas/stage_placement.h"

#include "engine/document/note_edits.h"
#include "engine/import/fragment.h"
#include "widgets/canvas/canvas_geometry.h"

namespace millrace {

namespace {

QPoint qPointOf(const proto::Point& point) { return {point.x(), point.y()}; }

QPoint positionOfNode(const Document& document, const std::string& id) {
  for (const proto::Output& output : document.other_outputs()) {
    if (outputNodeId(output.name()) == id) {
      return qPointOf(output.position());
    }
  }
  const proto::Stage* stage = findDocumentStage(document, id);
  return qPointOf(stage != nullptr ? stage->position() : document.output_position());
}

/// Calls `visit` with the id and the position of each stage, note and further output.
template <class Visit> void visitPositions(Document& document, const Visit& visit) {
  for (proto::Stage& stage : *document.mutable_stages()) {
    visit(stage.id(), *stage.mutable_position());
  }
  for (proto::Output& output : *document.mutable_other_outputs()) {
    visit(outputNodeId(output.name()), *output.mutable_position());
  }
  for (proto::Note& note : *document.mutable_notes()) {
    visit(note.id(), *note.mutable_position());
  }
}

void shiftPoint(proto::Point& point, const QPoint& offset) {
  point.set_x(point.x() + offset.x());
  point.set_y(point.y() + offset.y());
}

std::vector<QPoint> stagePositions(const Document& document) {
  std::vector<QPoint> positions;
  for (const proto::Stage& stage : document.stages()) {
    positions.push_back(qPointOf(stage.position()));
  }
  for (const proto::Output& output : document.other_outputs()) {
    positions.push_back(qPointOf(output.position()));
  }
  return positions;
}

/// A layout that nobody has adjusted by hand is kept tidy as stages come and go.
bool isAutoArranged(const Document& document) {
  Document arranged = document;
  arrangeStages(arranged);
  return positionOfNode(arranged, {}) == positionOfNode(document, {}) &&
         stagePositions(arranged) == stagePositions(document);
}

/// How far down stages at these positions must go to cover none of the document's.
QPoint dropToFreeSpace(const Document& document, const std::vector<QPoint>& positions) {
  std::vector<QPoint> taken = stagePositions(document);
  if (!taken.empty()) {
    taken.push_back(positionOfNode(document, {}));
  }
  QPoint offset;
  const auto covers = [&](const QPoint& position) {
    return std::ranges::any_of(taken, [&](const QPoint& other) {
      const QPoint apart = position + offset - other;
      return std::abs(apart.x()) < nodeSize.width() + 20 && std::abs(apart.y()) < nodeSize.height() + 20;
    });
  };
  while (std::ranges::any_of(positions, covers)) {
    offset.ry() += stageRowPitch / 3;
  }
  return offset;
}

QPoint freeSpotBelow(const Document& document, const QPoint& spot) { return spot + dropToFreeSpace(document, {spot}); }

} // namespace

void arrangeItems(Document& document) {
  arrangeStages(document);
  std::vector<QRectF> taken = {{positionOfNode(document, {}), nodeSize}};
  for (const QPoint& position : stagePositions(document)) {
    taken.emplace_back(position, nodeSize);
  }
  for (proto::Note& note : *document.mutable_notes()) {
    QRectF box(qPointOf(note.position()), QSizeF(note.size().x(), note.size().y()));
    while (std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(box); })) {
      box.moveBottom(std::min(box.top(), 0.0) - 30);
      note.mutable_position()->set_y(qRound(box.top()));
    }
    taken.push_back(box);
  }
}

void moveItems(Document& document, const std::set<std::string>& ids, const QPoint& offset) {
  visitPositions(document, [&](const std::string& id, proto::Point& point) {
    shiftPoint(point, ids.contains(id) ? offset : QPoint());
  });
  if (ids.contains(std::string(trainingJobId))) {
    shiftPoint(*document.mutable_output_position(), offset);
  }
}

void insertStage(Document& document, const std::string& id, const Wire& wire) {
  spliceStage(document, id, wire);
  const QPoint from = positionOfNode(document, wire.from);
  const QPoint to = positionOfNode(document, wire.to);
  const QPoint own = positionOfNode(document, id);
  const auto isInRow = [&](const QPoint& point) { return std::abs(point.y() - own.y()) < nodeSize.height(); };
  if (to.x() <= from.x() || !isInRow(to)) {
    return;
  }
  const int x = isInRow(from) ? std::max(own.x(), from.x() + stageColumnPitch) : own.x();
  std::set<std::string> pushed;
  for (const proto::Stage& stage : document.stages()) {
    if (stage.position().x() >= to.x() && isInRow(qPointOf(stage.position()))) {
      pushed.insert(stage.id());
    }
  }
  if (const QPoint job = positionOfNode(document, {}); job.x() >= to.x() && isInRow(job)) {
    pushed.emplace(trainingJobId);
  }
  moveItems(document, pushed, {std::max(x + stageColumnPitch - to.x(), 0), 0});
  moveNode(document, id, x, to.y());
}

std::string dropStage(Document& document, const StageDescriptor& descriptor, const QPoint& position,
                      const std::optional<Wire>& wire) {
  const bool wasArranged = isAutoArranged(document);
  const bool isFirst = document.stages().empty();
  std::string id = placeStage(document, descriptor, position.x(), position.y());
  if (wire && wire->from.empty()) {
    connectWire(document, {id, wire->to, wire->slot});
  } else if (wire && wire->to.empty()) {
    connectWire(document, {wire->from, id, 0});
  } else if (wire && inputCountOf(descriptor).most > 0) {
    insertStage(document, id, *wire);
    if (wasArranged) {
      arrangeItems(document);
    }
  } else if (isFirst) {
    document.set_output(id);
    moveNode(document, trainingJobId, position.x() + stageColumnPitch, position.y());
  }
  return id;
}

std::string appendStage(Document& document, const StageDescriptor& descriptor, const std::string& afterId) {
  const bool wasArranged = document.stages().empty() || isAutoArranged(document);
  const InputCount inputs = inputCountOf(descriptor);
  // A reader can follow a list of files, but only when the user points at one.
  const std::string previous = inputs.most == 0                      ? ""
                               : afterId.empty() && inputs.least > 0 ? document.output()
                                                                     : afterId;
  const QPoint beside = previous.empty() ? QPoint() : positionOfNode(document, previous) + QPoint(stageColumnPitch, 0);
  const QPoint spot = freeSpotBelow(document, beside);
  std::vector<Wire> wires = wiresOf(document);
  std::erase_if(wires, [&](const Wire& wire) { return wire.from != previous; });
  // One stage in the way can be pushed along the row.
  const bool takesItsPlace = wires.size() == 1 && positionOfNode(document, wires.front().to) == beside;
  std::string id = placeStage(document, descriptor, spot.x(), takesItsPlace ? beside.y() : spot.y());
  if (!previous.empty()) {
    connectWire(document, {previous, id, 0});
  }
  for (const Wire& wire : wires) {
    if (takesItsPlace) {
      insertStage(document, id, wire);
    } else {
      connectWire(document, {id, wire.to, wire.slot});
    }
  }
  if (document.stages_size() == 1) {
    document.set_output(id);
  }
  if (wasArranged) {
    arrangeItems(document);
  }
  return id;
}

void placeOutput(Document& document, const std::string& nodeId, const QPoint& position) {
  // It must not count as being in its own way.
  moveNode(document, nodeId, position.x(), position.y() - 10 * stageRowPitch);
  const QPoint spot = freeSpotBelow(document, position);
  moveNode(document, nodeId, spot.x(), spot.y());
}

void detachStage(Document& document, const std::string& id) {
  const std::vector<Wire> wires = wiresOf(document);
  if (std::ranges::none_of(wires, [&](const Wire& wire) { return wire.from == id || wire.to == id; })) {
    return;
  }
  proto::Stage stage = *findDocumentStage(document, id);
  removeStage(document, id);
  stage.clear_inputs();
  stage.clear_bypassed();
  // Half a row down clears the wire that closes the chain.
  const QPoint spot = freeSpotBelow(document, qPointOf(stage.position()) + QPoint(0, stageRowPitch / 2));
  *document.add_stages() = std::move(stage);
  moveNode(document, id, spot.x(), spot.y());
}

void removeItems(Document& document, const std::set<std::string>& ids) {
  const bool wasArranged = isAutoArranged(document);
  const int stages = document.stages_size();
  for (const std::string& id : ids) {
    if (findDocumentStage(document, id) != nullptr) {
      removeStage(document, id);
    } else if (findNote(document, id) != nullptr) {
      removeNote(document, id);
    } else {
      removeOutput(document, id);
    }
  }
  if (wasArranged && document.stages_size() < stages) {
    arrangeItems(document);
  }
}

QPoint cornerOf(const Document& document) {
  std::vector<QPoint> positions = stagePositions(document);
  for (const proto::Note& note : document.notes()) {
    positions.push_back(qPointOf(note.position()));
  }
  QPoint corner = positions.empty() ? QPoint() : positions.front();
  for (const QPoint& position : positions) {
    corner = {std::min(corner.x(), position.x()), std::min(corner.y(), position.y())};
  }
  return corner;
}

std::vector<std::string> placeFragment(Document& document, Document fragment, const QPoint& position) {
  const auto shiftAll = [&](const QPoint& offset) {
    visitPositions(fragment, [&](const std::string& /*id*/, proto::Point& point) { shiftPoint(point, offset); });
  };
  shiftAll(position - cornerOf(fragment));
  shiftAll(dropToFreeSpace(document, stagePositions(fragment)));
  const bool isFirst = document.stages().empty() && !fragment.stages().empty();
  std::vector<std::string> ids = pasteFragment(document, std::move(fragment));
  if (isFirst) {
    const QPoint last =
        positionOfNode(document, document.output().empty() ? stagesInOrder(document).back()->id() : document.output());
    const QPoint spot = freeSpotBelow(document, last + QPoint(stageColumnPitch, 0));
    moveNode(document, trainingJobId, spot.x(), spot.y());
  }
  return ids;
}

} // namespace millrace
