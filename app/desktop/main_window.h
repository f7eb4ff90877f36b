#pragma once

#include "app/desktop/files/autosave.h"
#include "app/desktop/files/data_controller.h"
#include "app/desktop/files/export_controller.h"
#include "app/desktop/files/profile_files.h"
#include "app/desktop/workspace/workspace.h"
#include <QDialog>
#include <QMainWindow>

class QStackedWidget;

namespace millrace {

class NoticeBar;
class ProjectDialog;
class WelcomeView;
class Workbench;

/// Shows one workspace, or the welcome view in front of it, and holds the menus and the toolbar.
class MainWindow : public QMainWindow {
public:
  MainWindow();
  ~MainWindow() override;

  /// A window that is deleted when it closes.
  static MainWindow& openNew();
  /// Takes the paths like a drop. Without any it opens the default example, behind the welcome view if there are recent
  /// files.
  void openAtStart(const QStringList& paths);
  const Workspace& workspace() const { return workspace_; }

protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

private:
  void layOutViews();
  QWidget* makeOriginBar();
  void makeStatusBar();
  void showTitle();
  void showWelcome();
  void showWorkbench();
  bool showsWelcome() const;
  /// Opens documents, scripts and profiles, each after the first in a window of its own, and builds a reader for
  /// anything else.
  void openPaths(const QStringList& paths, bool startsAfresh);
  void offerReload(const QString& name);
  /// Nothing is offered for null.
  void offerRecovery(const std::shared_ptr<RecoveryFile>& file);
  /// For a script whose stages the tracer has marked.
  void offerCapture();
  ProjectDialog& showProjectDialog();
  void startProfile();
  void saveGraphImage();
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
  QAction* commandNamed(const QString& name) const;

  Workspace workspace_;
  FileController files_{workspace_.document, *this};
  DataController data_{workspace_.document, files_, *this};
  ExportController exports_{workspace_.document, *this};
  ProfileFiles profileFiles_{workspace_.profiles, files_, workspace_.document, *this};
  Autosave autosave_{workspace_.document};
  Workbench* workbench_;
  WelcomeView* welcome_ = nullptr;
  QStackedWidget* views_;
  NoticeBar* reloadNotice_;
  NoticeBar* recoveryNotice_;
  NoticeBar* captureNotice_;
  bool hasOfferedCapture_ = false;
  bool keepsWelcome_ = false;
  /// Made when first asked for.
  std::unique_ptr<QDialog> projectDialog_;
  std::unique_ptr<QDialog> tuneDialog_;
  std::unique_ptr<QDialog> patchDialog_;
  std::unique_ptr<QDialog> workersDialog_;
  std::unique_ptr<QDialog> serviceDialog_;
  std::unique_ptr<QDialog> recordsDialog_;
  std::unique_ptr<QDialog> storageDialog_;
  std::unique_ptr<QDialog> verifyDialog_;
};

} // namespace millrace
