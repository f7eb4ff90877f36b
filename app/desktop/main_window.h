#pragma once

#include "app/desktop/export_controller.h"
#include "app/desktop/file_controller.h"
#include "app/desktop/workspace.h"
#include <QDialog>
#include <QMainWindow>

class QDoubleSpinBox;

namespace millrace {

class CanvasPanel;
class StagePalette;

/// Lays out the panels around one workspace, and holds the menus and the toolbar.
class MainWindow : public QMainWindow {
public:
  MainWindow();
  ~MainWindow() override;

  /// Opens the file, or the default example if `path` is empty.
  void openAtStart(const QString& path);
  const Workspace& workspace() const { return workspace_; }

protected:
  void closeEvent(QCloseEvent* event) override;

private:
  void layOutPanels();
  void makeStatusBar();
  void showTitle();
  void startProfile();
  /// A field reports its text when it loses the focus, which a shortcut or toolbar button does not take.
  void finishTyping();

  void makeFileMenu();
  void makeEditMenu();
  void makeViewMenu();
  void makeRunMenu();
  void makeDataMenu();
  void makeHelpMenu();
  void makeToolBar();
  QAction* addCommand(QMenu* menu, const QString& name, const QString& text, const QKeySequence& keys,
                      std::function<void()> command);

  Workspace workspace_;
  FileController files_{workspace_.document, *this};
  ExportController exports_{workspace_.document, *this};
  StagePalette* palette_;
  CanvasPanel* canvasPanel_;
  /// Made when first asked for.
  std::unique_ptr<QDialog> workersDialog_;
  std::unique_ptr<QDialog> recordsDialog_;
  QDoubleSpinBox* stepMilliseconds_ = nullptr;
  QDoubleSpinBox* limitSeconds_ = nullptr;
};

} // namespace millrace
