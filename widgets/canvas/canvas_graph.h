#pragma once

#include <QColor>
#include <QPointF>
#include <QStringList>
#include <optional>
#include <vector>

namespace millrace {

/// What the canvas draws for a stage or for the training job.
struct CanvasNode {
  QString id;
  QString name;
  /// The kind of stage, such as "Map".
  QString kind;
  QString summary;
  /// Takes the place of the heat bar until there is a profile. For the training job, the measured rate.
  QString figure;
  /// Empty if there is none.
  QString problem;
  QString toolTip;
  QColor color;
  /// Of the top left corner.
  QPointF position;
  int inputPorts = 0;
  int wiredInputs = 0;
  /// Its part of the work, from 0 to 1.
  std::optional<double> heat;
  /// The bottleneck, or a training job that is kept waiting.
  bool isHot = false;
  bool isTrainingJob = false;
};

struct WireEnds {
  bool operator==(const WireEnds& other) const = default;

  QString from;
  QString to;
  int slot = 0;
};

struct CanvasWire {
  WireEnds ends;
  /// Ways to write the element type, longest first. The first that fits is drawn.
  QStringList labels;
};

struct CanvasGraph {
  const CanvasNode* findNode(const QString& id) const {
    const auto found = std::find_if(nodes.begin(), nodes.end(), [&](const CanvasNode& node) { return node.id == id; });
    return found == nodes.end() ? nullptr : &*found;
  }

  std::vector<CanvasNode> nodes;
  std::vector<CanvasWire> wires;
  /// The pipeline has changed since the heat was measured.
  bool isHeatStale = false;
};

} // namespace millrace
