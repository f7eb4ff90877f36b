#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/report/verdict_banner.h"
#include <set>

namespace millrace {

struct PipelineRecipe;
struct Wire;

/// The banner and the canvas. It turns the canvas's requests into edits.
class CanvasPanel : public QWidget {
public:
  /// Puts the cursor at a place in the selected stage's arguments, or in the definitions.
  using CodeOpener = std::function<void(const ProblemEntry&)>;

  explicit CanvasPanel(Workspace& workspace);

  CanvasView& canvas() const { return *canvas_; }
  /// Adds the stage in the selected wire, after the selected stage, or else at the end. A recipe opens its form.
  void addStage(const QString& op);
  void openRecipe(const PipelineRecipe& recipe);
  void arrange();
  void selectAll();
  void showStage(const QString& id);
  /// For the Edit and View menus; null stands for a separator.
  QList<QAction*> editActions() const { return editActions_; }
  QList<QAction*> viewActions() const { return viewActions_; }
  /// Writes the graph as .svg or .png. Fails with the cause.
  void saveImage(const QString& path);
  void setCodeOpener(CodeOpener opener) { codeOpener_ = std::move(opener); }

private:
  void refresh();
  std::set<std::string> selectedIds() const;
  /// The only thing that is selected, if that is a node.
  const CanvasNode* selectedNode() const;

  /// Adds a stage whose middle is at `point`.
  void drop(const QString& op, const QPointF& point, const std::optional<WireEnds>& wire);
  void moveSelection(const QStringList& ids, const QPointF& offset, const std::optional<WireEnds>& target);
  void rewire(const std::optional<WireEnds>& removed, const std::optional<WireEnds>& added);
  void remove(const QString& title);
  void toggleBypass();
  void detach();
  void unfold();
  /// Asks for a name, and makes the stage an output under it.
  void nameOutput(const CanvasNode& node);
  Wire documentWire(const WireEnds& wire) const;
  void editText(const QString& id);
  void addNoteAtPointer();
  void resizeNote(const QString& id, const QSizeF& size);
  void toggleOpen(const QString& id);
  void openCode(const QString& id, std::optional<int> innerIndex);

  /// `wire` may lack an end, which the new stage then becomes.
  void offerStages(const QPointF& point, const std::optional<WireEnds>& wire);
  void offerNextStage();
  void offerConnections();

  void copy();
  void paste();
  void duplicate();
  void addFragment(const QString& title, const Document& fragment, const QPoint& position);

  void makeActions();
  void enableActions();
  void showMenu(const QPoint& globalPosition);

  Workspace* workspace_;
  OpenDocument* document_;
  VerdictBanner* banner_;
  CanvasView* canvas_;
  /// The stages that show their inner pipelines.
  QSet<QString> openStages_;
  CodeOpener codeOpener_;
  QList<QAction*> editActions_;
  QList<QAction*> viewActions_;
  /// When each action has something to work on.
  std::vector<std::pair<QAction*, std::function<bool()>>> conditions_;
};

} // namespace millrace
