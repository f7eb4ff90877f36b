#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/common/dock_panel.h"
#include <QMainWindow>

namespace millrace {

class CanvasPanel;
class ProfilePanel;
class StagePalette;

/// The canvas, and the dockable panels around it.
class Workbench : public QMainWindow {
public:
  explicit Workbench(Workspace& workspace);
  ~Workbench() override;

  CanvasPanel& canvasPanel() const { return *canvasPanel_; }
  QList<DockPanel*> panels() const {
    return {paletteDock_, inspectorDock_, profileDock_, elementsDock_, problemsDock_, pythonDock_, adviceDock_};
  }
  void searchPalette();
  void showElements() { elementsDock_->reveal(); }
  void showComparison();
  void resetLayout();
  void rememberLayout() const;

protected:
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

private:
  void addAdvice(Workspace& workspace);
  void sizePanels();

  CanvasPanel* canvasPanel_;
  StagePalette* palette_;
  ProfilePanel* profilePanel_;
  int comparePage_;
  DockPanel* paletteDock_;
  DockPanel* inspectorDock_;
  DockPanel* profileDock_;
  DockPanel* elementsDock_;
  DockPanel* problemsDock_;
  DockPanel* pythonDock_;
  DockPanel* adviceDock_ = nullptr;
  QByteArray defaultLayout_;
  /// False until the panels have sizes, which need the window's.
  bool isSized_ = false;
  QTimer titleUpdate_;
};

} // namespace millrace
