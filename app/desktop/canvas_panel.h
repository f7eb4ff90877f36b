#pragma once

#include "app/desktop/workspace.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/report/verdict_banner.h"

namespace millrace {

/// The banner and the canvas. It turns the canvas's requests into edits.
class CanvasPanel : public QWidget {
public:
  explicit CanvasPanel(Workspace& workspace);

  CanvasView& canvas() const { return *canvas_; }
  /// Adds the stage after the selected one, or else at the end.
  void addStage(const QString& op);
  void arrange();
  void selectAll();
  void showStage(const QString& id);
  /// For the Edit and View menus; null stands for a separator.
  QList<QAction*> editActions();
  QList<QAction*> viewActions();
  /// Writes the graph as .svg or .png. Fails with the cause.
  void saveImage(const QString& path);

private:
  void refresh();
  void drop(const QString& op, const QPointF& position, const std::optional<WireEnds>& target);
  void moveNodes(const QStringList& ids, const QPointF& offset, const std::optional<WireEnds>& target);
  void rewire(const std::optional<WireEnds>& removed, const std::optional<WireEnds>& added);
  void remove(const QStringList& ids);

  Workspace* workspace_;
  OpenDocument* document_;
  VerdictBanner* banner_;
  CanvasView* canvas_;
};

} // namespace millrace
