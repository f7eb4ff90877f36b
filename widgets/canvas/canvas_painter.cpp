#include "widgets/canvas/canvas_painter.h"

#include "widgets/canvas/node_painter.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <cmath>

namespace millrace {

namespace {

constexpr double leastReadableZoom = 0.45;
constexpr double labelLineHeight = 13;
constexpr double widestLabel = 520;

/// Draws around the origin, which is on the wire: the type above it and the count below.
void paintWireLabel(QPainter& painter, const CanvasWire& wire, double width, bool isMarked) {
  const auto drawLine = [&](const QString& text, double top, const QColor& color) {
    const double used = std::min(textWidth(painter, text), width);
    const QRectF box(-used / 2, top, used, labelLineHeight);
    // A sloping wire would run through its own label.
    fillRounded(painter, box, 3, theme().well);
    drawElided(painter, box, text, color, Qt::AlignHCenter);
  };
  painter.setFont(uiFont(11));
  const auto fitting = std::find_if(wire.labels.begin(), wire.labels.end(),
                                    [&](const QString& label) { return textWidth(painter, label) <= width; });
  const QStringList lines = fitting != wire.labels.end() ? QStringList(*fitting) : wire.stackedLabel;
  painter.setFont(uiFont(fitting != wire.labels.end() ? 11 : 10));
  for (qsizetype i = 0; i < lines.size(); ++i) {
    drawLine(lines[i], -5 - (lines.size() - i) * labelLineHeight, isMarked ? theme().text : theme().muted);
  }
  painter.setFont(uiFont(10));
  const QString inOneLine = (QStringList(wire.count) + wire.flow).join(" · ");
  if (!wire.flow.isEmpty() && textWidth(painter, inOneLine) <= width) {
    drawLine(inOneLine, 5, theme().accent);
    return;
  }
  drawLine(wire.count, 5, isMarked ? theme().text : blended(theme().faint, theme().muted, 0.6F));
  for (qsizetype i = 0; i < wire.flow.size(); ++i) {
    drawLine(wire.flow[i], 5 + (i + 1) * labelLineHeight, theme().accent);
  }
}

class GraphPainter {
public:
  GraphPainter(QPainter& painter, const CanvasMarks& marks, const QRectF& visible, SpriteCache* sprites)
      : painter_(painter), marks_(marks), reach_(visible.adjusted(-70, -70, 70, 70)), sprites_(sprites),
        zoom_(painter.worldTransform().m11()), isDistant_(sprites != nullptr && zoom_ < leastReadableZoom) {}

  void paint(const CanvasGraph& graph) {
    for (const CanvasNote& note : graph.notes) {
      if (reach_.intersects(note.box)) {
        paintNote(painter_, note, marks_.selected.contains(note.id));
      }
    }
    for (const CanvasWire& wire : graph.wires) {
      if (wire.ends != marks_.liftedWire) {
        drawWire(wire, routeOf(graph, wire.ends));
      }
    }
    // The selection lies on top, since it is what moves.
    for (const bool isSelected : {false, true}) {
      for (const CanvasNode& node : graph.nodes) {
        if (reach_.intersects(nodeRect(node)) && marks_.selected.contains(node.id) == isSelected) {
          const NodeLook look{isSelected, graph.isHeatStale, isDistant_};
          drawPart(nodeContent(node, look), node.position, QRectF({}, nodeRect(node).size()).adjusted(-9, -9, 9, 9),
                   [&](QPainter& painter) { paintNode(painter, node, look); });
        }
      }
    }
  }

private:
  void drawPart(std::size_t content, const QPointF& origin, const QRectF& bounds,
                const std::function<void(QPainter&)>& paint) {
    if (sprites_ != nullptr) {
      sprites_->draw(painter_, content, origin, bounds, paint);
      return;
    }
    painter_.save();
    painter_.translate(origin);
    paint(painter_);
    painter_.restore();
  }

  void drawWire(const CanvasWire& wire, const WireRoute& route) {
    if (!reach_.intersects(route.path.controlPointRect().adjusted(-1, -1, 1, 1))) {
      return;
    }
    const bool isMarked = wire.ends == marks_.selectedWire || wire.ends == marks_.targetWire;
    // Qt draws hairlines many times faster than wider ones.
    painter_.strokePath(route.path, isMarked ? QPen(theme().accent, std::max(3.0, 2 / zoom_))
                                             : QPen(theme().muted, sprites_ != nullptr && zoom_ < 0.6 ? 0 : 1.7));
    const double width = std::min(route.labelWidth, widestLabel);
    if (isDistant_ || wire.labels.isEmpty() || width < 30) {
      return;
    }
    const double above = 6 + std::max<qsizetype>(wire.stackedLabel.size(), 1) * labelLineHeight;
    drawPart(qHashMulti(0, wire.labels, wire.count, wire.flow, isMarked), route.middle,
             {-width / 2, -above, width, above + 6 + 3 * labelLineHeight},
             [&](QPainter& painter) { paintWireLabel(painter, wire, width, isMarked); });
  }

  QPainter& painter_;
  const CanvasMarks& marks_;
  QRectF reach_;
  SpriteCache* sprites_;
  double zoom_;
  bool isDistant_;
};

} // namespace

void paintGrid(QPainter& painter, const QRectF& visible) {
  const QTransform toScreen = painter.worldTransform();
  double pitch = 26;
  while (pitch * toScreen.m11() < 18) {
    pitch *= 2;
  }
  const QColor color = blended(theme().well, theme().faint, 0.3F);
  const QPointF first(std::ceil(visible.left() / pitch) * pitch, std::ceil(visible.top() / pitch) * pitch);
  painter.setWorldMatrixEnabled(false);
  for (int row = 0; row * pitch < visible.height(); ++row) {
    for (int column = 0; column * pitch < visible.width(); ++column) {
      painter.fillRect(QRect(toScreen.map(first + QPointF(column, row) * pitch).toPoint(), QSize(2, 2)), color);
    }
  }
  painter.setWorldMatrixEnabled(true);
}

void paintGraph(QPainter& painter, const CanvasGraph& graph, const CanvasMarks& marks, const QRectF& visible,
                SpriteCache* sprites) {
  GraphPainter(painter, marks, visible, sprites).paint(graph);
  const QPen loose(marks.refusal.isEmpty() ? theme().accent : theme().error, 2.2);
  if (marks.looseWire) {
    painter.strokePath(routeBetween(marks.looseWire->p1(), marks.looseWire->p2()).path, loose);
  }
  if (marks.snappedPort) {
    painter.setPen(loose);
    painter.setBrush(Qt::NoBrush);
    painter.drawEllipse(*marks.snappedPort, 9, 9);
  }
  if (marks.selectionBox) {
    QColor wash = theme().accent;
    wash.setAlpha(28);
    painter.setPen(QPen(theme().accent, 0));
    painter.setBrush(wash);
    painter.drawRect(*marks.selectionBox);
  }
}

} // namespace millrace
