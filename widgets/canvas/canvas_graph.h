#pragma once

#include <QColor>
#include <QHash>
#include <QRectF>
#include <QStringList>
#include <map>
#include <optional>
#include <vector>

namespace millrace {

/// A stage that a function builds, as an interleave's does, or one of a library call's.
struct InnerStage {
  QString name;
  QString type;
  QColor color;
  /// Only a named stage is measured by itself.
  std::optional<double> heat;
  /// Where its code is: in this argument of the stage that holds it or, if that is empty, in the definitions.
  QString argument;
  int line = 0;
  /// Set if it is a stage of the document, folded into its group.
  QString stageId;
};

/// What the canvas draws for a stage or for the training job.
struct CanvasNode {
  QString id;
  QString name;
  /// The kind of stage, such as "Map".
  QString kind;
  QString summary;
  /// Takes the place of the heat bar until there is a profile. For the training job, the measured rate.
  QString figure;
  /// These two are empty if there is none.
  QString problem;
  QString warning;
  QString toolTip;
  QColor color;
  /// Of the top left corner.
  QPointF position;
  int inputPorts = 0;
  int wiredInputs = 0;
  /// Its part of the work, from 0 to 1.
  std::optional<double> heat;
  std::vector<InnerStage> inner;
  /// It shows its inner stages.
  bool isOpen = false;
  bool isBypassed = false;
  /// The bottleneck, or a training job that is kept waiting.
  bool isHot = false;
  /// Also for the other outputs.
  bool isTrainingJob = false;
};

struct CanvasNote {
  QString id;
  QString text;
  QRectF box;
};

struct WireEnds {
  bool operator==(const WireEnds& other) const = default;

  QString from;
  QString to;
  int slot = 0;
};

struct CanvasWire {
  WireEnds ends;
  /// Ways to write the element type on one line, longest first. The first that fits is drawn.
  QStringList labels;
  /// The type in short lines, for when none fits.
  QStringList stackedLabel;
  /// How many elements it carries.
  QString count;
  /// After a profile, their rate and the size of one.
  QStringList flow;
};

struct CanvasGraph {
  void addNode(CanvasNode node) {
    nodeIndex.insert(node.id, std::ssize(nodes));
    nodes.push_back(std::move(node));
  }
  const CanvasNode* findNode(const QString& id) const {
    const qsizetype index = nodeIndex.value(id, -1);
    return index < 0 ? nullptr : &nodes[index];
  }
  const CanvasNote* findNote(const QString& id) const {
    const auto found = std::find_if(notes.begin(), notes.end(), [&](const CanvasNote& note) { return note.id == id; });
    return found == notes.end() ? nullptr : &*found;
  }

  std::vector<CanvasNode> nodes;
  QHash<QString, qsizetype> nodeIndex;
  std::vector<CanvasWire> wires;
  std::vector<CanvasNote> notes;
  /// The room made for open stages: what the document has at or below each key is drawn lower by its value.
  std::map<double, double> gaps;
  /// The pipeline has changed since the heat was measured.
  bool isHeatStale = false;
};

} // namespace millrace
