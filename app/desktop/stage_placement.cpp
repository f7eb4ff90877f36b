#include "app/desktop/stage_placement.h"

#include "widgets/canvas/canvas_geometry.h"

namespace millrace {

namespace {

QPoint positionOfNode(const Document& document, const std::string& id) {
  const proto::Stage* stage = findDocumentStage(document, id);
  const proto::Point& point = stage != nullptr ? stage->position() : document.output_position();
  return {point.x(), point.y()};
}

/// A layout that nobody has adjusted by hand is kept tidy as stages come and go.
bool isAutoArranged(const Document& document) {
  Document arranged = document;
  arrangeStages(arranged);
  return positionOfNode(arranged, {}) == positionOfNode(document, {}) &&
         std::all_of(document.stages().begin(), document.stages().end(), [&](const proto::Stage& stage) {
           return positionOfNode(arranged, stage.id()) == positionOfNode(document, stage.id());
         });
}

QPoint freeSpotBelow(const Document& document, QPoint spot) {
  const auto covers = [&](const proto::Point& point) {
    return QRectF(QPointF(point.x(), point.y()), nodeSize)
        .adjusted(-20, -20, 20, 20)
        .intersects(QRectF(spot, nodeSize));
  };
  while (covers(document.output_position()) ||
         std::any_of(document.stages().begin(), document.stages().end(),
                     [&](const proto::Stage& stage) { return covers(stage.position()); })) {
    spot.ry() += stageRowPitch;
  }
  return spot;
}

} // namespace

std::string dropStage(Document& document, const StageDescriptor& descriptor, const QPoint& position,
                      const std::optional<Wire>& wire) {
  const bool wasArranged = isAutoArranged(document);
  const bool isFirst = document.stages().empty();
  std::string id = placeStage(document, descriptor, position.x(), position.y());
  if (wire && inputCountOf(descriptor).most > 0) {
    spliceStage(document, id, *wire);
    if (wasArranged) {
      arrangeStages(document);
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
  const QPoint spot = freeSpotBelow(
      document, previous.empty() ? QPoint() : positionOfNode(document, previous) + QPoint(stageColumnPitch, 0));
  const std::vector<Wire> wires = wiresOf(document);
  std::string id = placeStage(document, descriptor, spot.x(), spot.y());
  if (!previous.empty()) {
    connectWire(document, {previous, id, 0});
  }
  for (const Wire& wire : wires) {
    if (wire.from == previous) {
      connectWire(document, {id, wire.to, wire.slot});
    }
  }
  if (document.stages_size() == 1) {
    document.set_output(id);
  }
  if (wasArranged) {
    arrangeStages(document);
  }
  return id;
}

void removeStages(Document& document, const std::vector<std::string>& ids) {
  const bool wasArranged = isAutoArranged(document);
  for (const std::string& id : ids) {
    removeStage(document, id);
  }
  if (wasArranged && !ids.empty()) {
    arrangeStages(document);
  }
}

} // namespace millrace
