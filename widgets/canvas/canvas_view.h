#pragma once

#include "widgets/canvas/canvas_painter.h"
#include <QTimer>
#include <QWidget>
#include <functional>

namespace millrace {

/// Dragged from the palette; the data is the stage's op.
constexpr const char* stageMimeType = "application/x-millrace-stage";

/// Draws a graph and turns gestures into requests. It changes nothing itself: its owner answers with a new graph.
class CanvasView : public QWidget {
  Q_OBJECT

public:
  /// Gives the reason why a wire may not be made, or an empty text if it may.
  using ConnectionQuery = std::function<QString(const WireEnds&)>;

  CanvasView();

  const CanvasGraph& graph() const { return graph_; }
  void setGraph(CanvasGraph graph);
  void setSelection(const QStringList& ids);
  void setConnectionQuery(ConnectionQuery query) { connectionQuery_ = std::move(query); }

  /// Shows the whole graph, and keeps doing so until the user zooms, pans or moves a stage.
  void fit();
  void zoomBy(double factor) { zoomAround(QRectF(rect()).center(), factor); }
  void reveal(const QString& id);
  QPointF toWidget(const QPointF& point) const { return point * zoom_ + pan_; }
  QPointF toGraph(const QPointF& point) const { return (point - pan_) / zoom_; }

  /// Shows a sentence over the canvas for a few seconds.
  void showNotice(const QString& text);
  const QString& notice() const { return notice_; }
  void requestRemoval();

signals:
  void selectionRequested(const QStringList& ids);
  /// `target` is the wire on which a single unwired stage was dropped.
  void moveRequested(const QStringList& ids, const QPointF& offset, const std::optional<millrace::WireEnds>& target);
  void stageDropped(const QString& op, const QPointF& position, const std::optional<millrace::WireEnds>& target);
  /// A new wire, a wire carried to another input, or one taken away.
  void rewireRequested(const std::optional<millrace::WireEnds>& removed,
                       const std::optional<millrace::WireEnds>& added);
  void removalRequested(const QStringList& ids);
  void menuRequested(const QPoint& globalPosition);

protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dragMoveEvent(QDragMoveEvent* event) override;
  void dragLeaveEvent(QDragLeaveEvent* event) override;
  void dropEvent(QDropEvent* event) override;

private:
  enum class Gesture : std::uint8_t { None, Pan, Box, Move, WireFromOutput, WireFromInput };

  void zoomAround(const QPointF& anchor, double factor);
  void paintNotice(QPainter& painter) const;
  QString toolTipAt(const QPointF& point) const;
  std::optional<WireEnds> wireEndsNear(const QPointF& point, double reach) const;
  void selectNeighbour(int step);

  void pressNode(const QString& id, Qt::KeyboardModifiers modifiers);
  void pressPort(const CanvasHit& hit);
  void dragNodes(const QPointF& point);
  void dragWire(const QPointF& point);
  void shiftSelectedNodes(const QPointF& offset);
  QStringList nodesWithin(const QRectF& box) const;
  void endGesture();

  CanvasGraph graph_;
  CanvasMarks marks_;
  ConnectionQuery connectionQuery_;
  double zoom_ = 1;
  QPointF pan_;
  bool staysFitted_ = true;
  QString notice_;
  QTimer noticeTimer_;

  Gesture gesture_ = Gesture::None;
  /// In the graph's coordinates.
  QPointF pressPoint_;
  QPointF moveOffset_;
  /// The end of the wire being drawn that stays put.
  WireEnds anchor_;
  std::optional<WireEnds> proposedWire_;
};

} // namespace millrace
