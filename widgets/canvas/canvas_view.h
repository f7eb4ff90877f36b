#pragma once

#include "widgets/canvas/canvas_painter.h"
#include "widgets/canvas/inline_editor.h"
#include <QPointer>
#include <QTimer>
#include <QWidget>

namespace millrace {

/// Dragged from the palette; the data is the stage's op.
constexpr const char* stageMimeType = "application/x-millrace-stage";

/// Draws a graph and turns gestures into requests. It changes nothing itself: its owner answers with a new graph.
/// Points are in the graph's coordinates unless they are said to be otherwise.
class CanvasView : public QWidget {
  Q_OBJECT

public:
  /// Gives the reason why a wire may not be made, or an empty text if it may.
  using ConnectionQuery = std::function<QString(const WireEnds&)>;

  CanvasView();

  const CanvasGraph& graph() const { return graph_; }
  void setGraph(CanvasGraph graph);
  void setSelection(const QStringList& ids);
  const std::optional<WireEnds>& selectedWire() const { return marks_.selectedWire; }
  /// Selects the next of the wires at the stage that was selected last.
  void selectNextWire();
  void setConnectionQuery(ConnectionQuery query) { connectionQuery_ = std::move(query); }

  /// Shows the whole graph, and keeps doing so until the user zooms, pans or moves a stage.
  void fit();
  /// Fills the view with the selection.
  void frameSelection();
  /// Stops following the graph's size, so that what is added stays where it was put.
  void holdStill() { staysFitted_ = false; }
  double zoom() const { return zoom_; }
  void zoomBy(double factor) { zoomAround(QRectF(rect()).center(), factor); }
  void reveal(const QString& id);
  QPointF toWidget(const QPointF& point) const { return point * zoom_ + pan_; }
  QPointF toGraph(const QPointF& point) const { return (point - pan_) / zoom_; }
  /// Where the pointer last was on the canvas, or else the middle of the view.
  QPointF pointer() const;
  std::optional<WireEnds> wireAt(const QPointF& point) const;

  /// Shows a sentence over the canvas for a few seconds.
  void showNotice(const QString& text);
  const QString& notice() const { return notice_; }
  void requestRemoval();
  /// Opens an editor over `box`.
  void editText(const QRectF& box, const QString& text, bool takesLines, InlineEditor::Acceptor accept);
  void cancelEditing();

signals:
  void selectionRequested(const QStringList& ids);
  /// `target` is the wire on which a single unwired stage was dropped.
  void moveRequested(const QStringList& ids, const QPointF& offset, const std::optional<millrace::WireEnds>& target);
  /// The selection is to move by a key. `repeats` while the key is held.
  void nudgeRequested(const QPointF& offset, bool repeats);
  void resizeRequested(const QString& noteId, const QSizeF& size);
  void stageDropped(const QString& op, const QPointF& point, const std::optional<millrace::WireEnds>& target);
  /// A new wire, a wire carried to another input, or one taken away.
  void rewireRequested(const std::optional<millrace::WireEnds>& removed,
                       const std::optional<millrace::WireEnds>& added);
  /// A new wire was let go over empty space. The end that it lacks is empty.
  void wireReleased(const millrace::WireEnds& wire, const QPointF& point);
  void quickAddRequested();
  /// The graph's colours are out of date.
  void themeChanged();
  void textEditRequested(const QString& id);
  void toggleRequested(const QString& id);
  void innerStageChosen(const QString& id, int index);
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
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dragMoveEvent(QDragMoveEvent* event) override;
  void dragLeaveEvent(QDragLeaveEvent* event) override;
  void dropEvent(QDropEvent* event) override;

private:
  enum class Gesture : std::uint8_t { None, Pan, Box, Move, Resize, WireFromOutput, WireFromInput };

  void frame(const QRectF& bounds);
  void zoomAround(const QPointF& anchor, double factor);
  void panBy(const QPointF& pixels);
  void paintNotice(QPainter& painter) const;
  QString toolTipAt(const QPointF& point) const;
  void describeSelection();
  std::optional<WireEnds> wireEndsNear(const QPointF& point, double reach) const;

  void pressArrow(const QPointF& direction, const QKeyEvent& event);
  QString neighbourOf(const QString& id, const QPointF& direction) const;
  void moveSelectionTo(const QString& id, bool extends);
  void selectWire(const std::optional<WireEnds>& wire);

  /// The node or note that a click at the point selects.
  QString itemAt(const QPointF& point) const;
  void pressItem(const QString& id, Qt::KeyboardModifiers modifiers);
  void pressPort(const CanvasHit& hit);
  void showCursorFor(const QPointF& point);
  void dragSelection(const QPointF& point);
  void dragWire(const QPointF& point);
  /// Shows a move or a resize that is under way.
  void shiftSelection(const QPointF& offset);
  QStringList itemsWithin(const QRectF& box) const;
  void click(const QMouseEvent& event);
  void endGesture();

  CanvasGraph graph_;
  /// In the order of choosing; the keys start from the last.
  QStringList selection_;
  /// The stage whose wires `selectNextWire` goes through.
  QString wireOwner_;
  CanvasMarks marks_;
  SpriteCache sprites_;
  ConnectionQuery connectionQuery_;
  double zoom_ = 1;
  QPointF pan_;
  bool staysFitted_ = true;
  QString notice_;
  QTimer noticeTimer_;
  QPointer<InlineEditor> editor_;
  /// In the widget's coordinates.
  std::optional<QPointF> pointer_;

  Gesture gesture_ = Gesture::None;
  /// The pointer has gone too far for the press to be a click.
  bool isDragging_ = false;
  QPointF pressPoint_;
  QPointF moveOffset_;
  /// The end of the wire being drawn that stays put.
  WireEnds anchor_;
  std::optional<WireEnds> proposedWire_;
};

} // namespace millrace
