#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/files/examples.h"
#include "app/desktop/files/path_mapping_dialog.h"
#include "app/desktop/files/project_dialog.h"
#include "app/desktop/files/recent_files.h"
#include "app/desktop/main_window.h"
#include "app/desktop/profile/simulation_fields.h"
#include "app/desktop/shortcuts_dialog.h"
#include "app/desktop/tools/patch_dialog.h"
#include "app/desktop/tools/python_dialog.h"
#include "app/desktop/tools/records_dialog.h"
#include "app/desktop/tools/service_dialog.h"
#include "app/desktop/tools/tune_dialog.h"
#include "app/desktop/tools/verify_dialog.h"
#include "app/desktop/tools/workers_dialog.h"
#include "app/desktop/workbench.h"
#include "engine/document/captured_document.h"
#include "engine/recipes/recipe.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/theme.h"
#include "widgets/common/toolbar_fitter.h"
#include <QApplication>
#include <QMenuBar>
#include <QToolBar>
#include <QToolButton>

namespace millrace {

namespace {

void setCommandIcon(QAction& action) {
  static const QHash<QString, QString> icons = {{"new", "new"},
                                                {"newWindow", "window"},
                                                {"openProject", "play"},
                                                {"captureAgain", "redo"},
                                                {"open", "folder"},
                                                {"import", "code"},
                                                {"pasteCode", "paste"},
                                                {"welcome", "home"},
                                                {"save", "save"},
                                                {"export", "export"},
                                                {"saveImage", "image"},
                                                {"close", "close"},
                                                {"undo", "undo"},
                                                {"redo", "redo"},
                                                {"addStage", "search"},
                                                {"quickAdd", "add"},
                                                {"addNote", "note"},
                                                {"bypass", "bypass"},
                                                {"cut", "cut"},
                                                {"copy", "copy"},
                                                {"paste", "paste"},
                                                {"delete", "delete"},
                                                {"arrange", "arrange"},
                                                {"zoomIn", "zoom-in"},
                                                {"zoomOut", "zoom-out"},
                                                {"fit", "fit"},
                                                {"theme", "theme"},
                                                {"resetLayout", "layout"},
                                                {"profile", "play"},
                                                {"stop", "stop"},
                                                {"addFiles", "data"},
                                                {"addFolder", "data"},
                                                {"workers", "workers"},
                                                {"gestures", "keys"},
                                                {"storage", "storage"},
                                                {"saveProfile", "save"},
                                                {"exportTrace", "export"},
                                                {"exportCsv", "export"},
                                                {"addBaseline", "folder"},
                                                {"tune", "tune"},
                                                {"patch", "code"},
                                                {"verify", "verify"}};
  if (icons.contains(action.objectName())) {
    action.setIcon(themedIcon(icons[action.objectName()]));
  }
}

/// Not every window: a floating panel that closed first would be remembered as closed.
void closeMainWindows() {
  for (QWidget* window : QApplication::topLevelWidgets()) {
    if (dynamic_cast<MainWindow*>(window) != nullptr && !window->close()) {
      return;
    }
  }
}

/// Null stands for a separator.
void addPanelActions(QMenu& menu, const QList<QAction*>& actions) {
  for (QAction* action : actions) {
    if (action == nullptr) {
      menu.addSeparator();
    } else {
      setCommandIcon(*action);
      menu.addAction(action);
    }
  }
}

/// Gives the button's item in the bar.
QAction* addToolButton(QToolBar& bar, QAction* action, const QString& role = {}) {
  if (role == "primary") {
    action->setIcon(themedIcon("play", theme().well));
    action->setIconVisibleInMenu(false);
  }
  const QString label = action->iconText().remove("…");
  action->setToolTip(label + " (" + action->shortcut().toString(QKeySequence::NativeText) + ')');
  action->setIconText(' ' + action->iconText());
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setProperty("role", role);
  button->setObjectName("tool " + action->objectName());
  button->setAccessibleName(label);
  button->setFocusPolicy(Qt::NoFocus);
  button->setToolButtonStyle(role == "icon" ? Qt::ToolButtonIconOnly : Qt::ToolButtonTextBesideIcon);
  return bar.addWidget(button);
}

template <class Dialog> void raiseDialog(std::unique_ptr<QDialog>& dialog, auto& subject, QWidget* window) {
  if (!dialog) {
    dialog = std::make_unique<Dialog>(subject, window);
  }
  dialog->show();
  dialog->raise();
  dialog->activateWindow();
}

} // namespace

QAction* MainWindow::addCommand(QMenu* menu, const QString& name, const QString& text, const QKeySequence& keys,
                                std::function<void()> command) {
  QAction* action = menu->addAction(text, keys);
  action->setObjectName(name);
  setCommandIcon(*action);
  connect(action, &QAction::triggered, this, [this, command = std::move(command)] {
    finishTyping();
    command();
  });
  return action;
}

QAction* MainWindow::commandNamed(const QString& name) const { return findChild<QAction*>(name); }

void MainWindow::makeFileMenu() {
  QMenu* menu = menuBar()->addMenu("&File");
  addCommand(menu, "new", "&New pipeline", Qt::CTRL | Qt::Key_N, [this] { files_.startNew(); });
  addCommand(menu, "newWindow", "New &window", Qt::CTRL | Qt::SHIFT | Qt::Key_N, [] { openNew().showWelcome(); });
  addCommand(menu, "welcome", "We&lcome", Qt::CTRL | Qt::SHIFT | Qt::Key_H,
             [this] { showsWelcome() ? showWorkbench() : showWelcome(); });
  menu->addSeparator();
  addCommand(menu, "openProject", "Open pro&ject…", Qt::CTRL | Qt::Key_P, [this] { showProjectDialog(); });
  QAction* again = addCommand(menu, "captureAgain", "Cap&ture again", Qt::CTRL | Qt::Key_R,
                              [this] { showProjectDialog().captureAgain(); });
  connect(&workspace_.document, &OpenDocument::changed, again,
          [this, again] { again->setEnabled(workspace_.document.document().has_command()); });
  addCommand(menu, "open", "&Open…", Qt::CTRL | Qt::Key_O, [this] { files_.chooseAndOpen(); });
  QMenu* recent = menu->addMenu(themedIcon("recent"), "Open &recent");
  connect(menu, &QMenu::aboutToShow, recent, [this, recent] {
    recent->clear();
    for (const QString& path : recentFiles()) {
      addCommand(recent, {}, QString(path).replace('&', "&&"), {}, [this, path] { files_.open(path); });
    }
    recent->setEnabled(!recent->isEmpty());
  });
  QMenu* examples = menu->addMenu("E&xamples");
  for (const QFileInfo& example : exampleDocuments()) {
    addCommand(examples, example.fileName(), titleOfIdentifier(example.baseName().toStdString()), {},
               [this, example] { files_.open(example.filePath()); });
  }
  examples->setEnabled(!examples->isEmpty());
  addCommand(menu, "import", "&Import script…", Qt::CTRL | Qt::Key_I, [this] { files_.chooseAndImport(); });
  addCommand(menu, "pasteCode", "&Paste code…", Qt::CTRL | Qt::SHIFT | Qt::Key_V, [this] { files_.pasteCode(); });
  menu->addSeparator();
  addCommand(menu, "save", "&Save", Qt::CTRL | Qt::Key_S, [this] { files_.save(); });
  addCommand(menu, "saveAs", "Save &as…", Qt::CTRL | Qt::SHIFT | Qt::Key_S, [this] { files_.saveAs(); });
  addCommand(menu, "export", "&Export…", Qt::CTRL | Qt::Key_E, [this] {
    showWorkbench();
    exports_.showDialog();
  });
  addCommand(menu, "saveImage", "Save &graph as image…", {}, [this] { saveGraphImage(); });
  menu->addSeparator();
  addCommand(menu, "close", "&Close", Qt::CTRL | Qt::Key_W, [this] {
    if (showsWelcome() && workspace_.document.document().stages().empty()) {
      close();
    } else if (files_.startNew()) {
      showWelcome();
    }
  });
  addCommand(menu, "quit", "&Quit", Qt::CTRL | Qt::Key_Q, closeMainWindows);
}

void MainWindow::makeEditMenu() {
  QMenu* menu = menuBar()->addMenu("&Edit");
  QUndoStack* history = &workspace_.document.history();
  QAction* undo = addCommand(menu, "undo", "&Undo", Qt::CTRL | Qt::Key_Z, [history] { history->undo(); });
  QAction* redo = addCommand(menu, "redo", "&Redo", {}, [history] { history->redo(); });
  redo->setShortcuts({Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y});
  const auto showHistory = [history, undo, redo] {
    undo->setEnabled(history->canUndo());
    redo->setEnabled(history->canRedo());
    undo->setText(history->canUndo() ? "&Undo “" + history->undoText() + "”" : "&Undo");
    redo->setText(history->canRedo() ? "&Redo “" + history->redoText() + "”" : "&Redo");
  };
  connect(history, &QUndoStack::indexChanged, this, showHistory);
  showHistory();
  menu->addSeparator();
  addCommand(menu, "addStage", "Search the pa&lette", Qt::CTRL | Qt::Key_K, [this] {
    showWorkbench();
    workbench_->searchPalette();
  });
  addPanelActions(*menu, workbench_->canvasPanel().editActions());
}

void MainWindow::makeViewMenu() {
  QMenu* menu = menuBar()->addMenu("&View");
  addPanelActions(*menu, workbench_->canvasPanel().viewActions());
  menu->addSeparator();
  addCommand(menu, "goToCanvas", "Go to the &canvas", Qt::CTRL | Qt::Key_1, [this] {
    showWorkbench();
    activateWindow();
    workbench_->expandInspector(false);
    workbench_->canvasPanel().canvas().setFocus();
  });
  for (int key = Qt::Key_2; const QString& view : Workbench::viewNames()) {
    addCommand(menu, "goTo" + view, "Go to " + view, Qt::CTRL | static_cast<Qt::Key>(key++), [this, view] {
      showWorkbench();
      workbench_->showView(view, true);
    });
  }
  addCommand(menu, "expand", "E&xpand the inspector", Qt::Key_F11, [this] {
    showWorkbench();
    workbench_->expandInspector(!workbench_->isInspectorExpanded());
  });
  auto* shown = new QMenu("Show &panels", menu);
  for (const DockPanel* panel : workbench_->panels()) {
    shown->addAction(panel->toggleViewAction());
  }
  menu->addSeparator();
  menu->addMenu(shown);
  addCommand(menu, "resetLayout", "&Reset layout", {}, [this] {
    showWorkbench();
    workbench_->resetLayout();
  });
  addCommand(menu, "theme", "Light or dark &theme", Qt::CTRL | Qt::SHIFT | Qt::Key_T,
             [] { switchTheme(themeKind() == ThemeKind::Dark ? ThemeKind::Light : ThemeKind::Dark); });
}

void MainWindow::makeRunMenu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  QAction* profile = addCommand(menu, "profile", "&Profile", Qt::Key_F5, [this] { startProfile(); });
  QAction* stop = addCommand(menu, "stop", "&Stop", Qt::SHIFT | Qt::Key_F5, [this] {
    workspace_.profiles.stop();
    workspace_.sweeps.stop();
  });
  QAction* tune = addCommand(menu, "tune", "T&une", Qt::CTRL | Qt::Key_T, [this] {
    showWorkbench();
    raiseDialog<TuneDialog>(tuneDialog_, workspace_, this);
    static_cast<TuneDialog&>(*tuneDialog_).start();
  });
  QAction* patch = addCommand(menu, "patch", "Appl&y to my code…", Qt::CTRL | Qt::SHIFT | Qt::Key_Y, [this] {
    raiseDialog<PatchDialog>(patchDialog_, workspace_, this);
    static_cast<PatchDialog&>(*patchDialog_).start();
  });
  connect(&workspace_.document, &OpenDocument::changed, tune, [this, tune, patch] {
    const Document& document = workspace_.document.document();
    tune->setEnabled(!document.output().empty() && !isCaptured(document));
    patch->setEnabled(document.has_command() || !workspace_.document.source().scriptPath.empty());
  });
  QAction* storage = addCommand(menu, "storage", "Simulated st&orage…", Qt::Key_F8,
                                [this] { raiseDialog<StorageDialog>(storageDialog_, workspace_.document, this); });
  connect(&workspace_.document, &OpenDocument::changed, storage, [this, storage] {
    const QString name = storageNameOf(simulationOf(workspace_.document.document()));
    storage->setIconText(' ' + (name.isEmpty() ? "Storage…" : name));
    storage->setIcon(themedIcon("storage", name.isEmpty() ? theme().text : theme().warning));
  });
  menu->addSeparator();
  addCommand(menu, "verify", "V&erify in TensorFlow", Qt::CTRL | Qt::SHIFT | Qt::Key_E, [this] {
    showWorkbench();
    raiseDialog<VerifyDialog>(verifyDialog_, workspace_.document, this);
    static_cast<VerifyDialog&>(*verifyDialog_).verify();
  });
  addCommand(menu, "interpreter", "TensorFlow &interpreter…", {}, [this] { showPythonDialog(this); });
  menu->addSeparator();
  const std::array writers = {
      addCommand(menu, "saveProfile", "Sa&ve profile…", Qt::CTRL | Qt::ALT | Qt::Key_S,
                 [this] { profileFiles_.chooseAndSave(); }),
      addCommand(menu, "exportTrace", "Export &trace for Perfetto…", {},
                 [this] { profileFiles_.chooseAndExportTrace(); }),
      addCommand(menu, "exportCsv", "Export stages as &CSV…", {}, [this] { profileFiles_.chooseAndExportCsv(); })};
  addCommand(menu, "addBaseline", "Add &baseline from a profile…", {}, [this] { profileFiles_.chooseBaseline(); });
  const auto showState = [this, profile, stop, writers] {
    const ProfileController& profiles = workspace_.profiles;
    const bool isBusy = profiles.isRunning() || workspace_.sweeps.isRunning();
    const Document& document = workspace_.document.document();
    profile->setEnabled(!isBusy && !document.stages().empty() && !isCaptured(document));
    stop->setEnabled(isBusy);
    for (QAction* writer : writers) {
      writer->setEnabled(profiles.profile() != nullptr && !profiles.isRunning() && !profiles.profile()->stages.empty());
    }
  };
  connect(&workspace_.sweeps, &SweepController::updated, this, showState);
  connect(&workspace_.profiles, &ProfileController::updated, this, showState);
  connect(&workspace_.document, &OpenDocument::changed, this, showState);
}

void MainWindow::makeDataMenu() {
  QMenu* menu = menuBar()->addMenu("&Data");
  addCommand(menu, "addFiles", "&Add data files…", Qt::CTRL | Qt::SHIFT | Qt::Key_D,
             [this] { data_.chooseFiles(showsWelcome()); });
  addCommand(menu, "addFolder", "Add data &folder…", Qt::CTRL | Qt::SHIFT | Qt::Key_O,
             [this] { data_.chooseFolder(showsWelcome()); });
  addCommand(menu, "mapPaths", "Data that is &elsewhere…", {}, [this] { askForPathMappings(workspace_, this); });
  menu->addSeparator();
  for (const PipelineRecipe& recipe : allRecipes()) {
    addCommand(menu, "recipe " + toQString(recipe.name), toQString(recipe.title) + "…", {}, [this, &recipe] {
      showWorkbench();
      workbench_->canvasPanel().openRecipe(recipe);
    });
  }
  menu->addSeparator();
  addCommand(menu, "workers", "&Workers…", Qt::Key_F6,
             [this] { raiseDialog<WorkersDialog>(workersDialog_, workspace_.document, this); });
  addCommand(menu, "serviceWorkers", "&Service workers…", Qt::SHIFT | Qt::Key_F6,
             [this] { raiseDialog<ServiceDialog>(serviceDialog_, workspace_.profiles, this); });
  addCommand(menu, "records", "&TFRecord files…", Qt::Key_F7,
             [this] { raiseDialog<RecordsDialog>(recordsDialog_, workspace_.document, this); });
}

void MainWindow::makeHelpMenu() {
  QMenu* menu = menuBar()->addMenu("&Help");
  addCommand(menu, "gestures", "&Keys and gestures", Qt::Key_F1, [this] { showShortcuts(*menuBar()); });
  addCommand(menu, "about", "&About Millrace", {}, [this] {
    showMessageBox(this, "Millrace " + QApplication::applicationVersion(),
                   "Design, profile and export tf.data pipelines.\n\nFree software under the GNU General Public "
                   "License, version 3 or later, with no warranty. "
                   "It uses Qt and QCustomPlot.\n\nThe examples’ data is credited in " +
                       examplesDirectory().filePath("CREDITS"));
  });
}

void MainWindow::makeToolBar() {
  QToolBar& bar = *addToolBar("Toolbar");
  bar.setMovable(false);
  bar.setIconSize({16, 16});
  bar.toggleViewAction()->setVisible(false);
  QHash<QString, QAction*> items;
  const auto add = [&](const char* name, const QString& role = {}) {
    items[name] = addToolButton(bar, commandNamed(name), role);
  };
  add("profile", "primary");
  add("stop");
  bar.addSeparator();
  addDatasetField(bar, workspace_.document, workspace_.profiles);
  addEngineField(bar, workspace_.profiles);
  addSimulationFields(bar, workspace_.document);
  add("storage");
  for (const auto& group :
       {std::array{"welcome", "open", "save", "addFolder"}, std::array{"undo", "redo", "arrange", "fit"}}) {
    bar.addSeparator();
    for (const char* name : group) {
      add(name, "icon");
    }
  }
  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  bar.addWidget(gap);
  add("theme", "icon");
  add("verify", "icon");
  add("workers");
  add("tune");
  add("export");
  new ToolBarFitter(bar, {items["workers"], items["addFolder"], items["arrange"], items["open"], items["fit"],
                          items["save"], items["redo"], items["undo"], items["verify"], items["theme"]});
}

} // namespace millrace
