#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/common/dock_panel.h"
#include <QMainWindow>

namespace millrace {

class CanvasPanel;
class InspectorPanel;
class ProfilePanel;
class StagePalette;

/// The canvas, and the dockable panels around it. Those below it each answer one of the user's questions.
class Workbench : public QMainWindow {
public:
  explicit Workbench(Workspace& workspace);
  ~Workbench() override;

  CanvasPanel& canvasPanel() const { return *canvasPanel_; }
  QList<DockPanel*> panels() const { return {paletteDock_, inspectorDock_, profileDock_, dataDock_, changesDock_}; }
  /// The views that the View menu goes to, in the order of their keys.
  static QStringList viewNames() {
    return {"Palette", "Inspector", "Profile", "Elements", "Problems", "Python", "Advice", "Data"};
  }
  void showView(const QString& name, bool takesFocus = false);
  void searchPalette();
  void showComparison();
  bool isInspectorExpanded() const { return !usualLayout_.isEmpty(); }
  /// Gives the inspector, and so the code in it, the whole window.
  void expandInspector(bool isExpanded);
  void resetLayout();
  void rememberLayout() const;

protected:
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

private:
  struct Place {
    DockPanel* dock = nullptr;
    /// Null for a view that has its panel to itself.
    QWidget* page = nullptr;
  };
  using Pages = std::vector<std::pair<QString, QWidget*>>;

  DockPanel* addQuestion(const QString& name, const QString& title, const Pages& pages);
  void addChanges(Workspace& workspace);
  void dockPanels();
  void sizePanels();

  CanvasPanel* canvasPanel_;
  StagePalette* palette_;
  InspectorPanel* inspector_;
  ProfilePanel* profilePanel_;
  int comparePage_;
  DockPanel* paletteDock_;
  DockPanel* inspectorDock_;
  DockPanel* profileDock_;
  DockPanel* dataDock_ = nullptr;
  DockPanel* changesDock_ = nullptr;
  QHash<QString, Place> places_;
  QByteArray defaultLayout_;
  /// Set while the inspector is expanded.
  QByteArray usualLayout_;
  /// False until the panels have sizes, which need the window's.
  bool isSized_ = false;
  QTimer titleUpdate_;
};

} // namespace millrace
