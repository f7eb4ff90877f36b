#include "app/desktop/canvas_panel.h"
#include "app/desktop/dialogs.h"
#include "app/desktop/examples.h"
#include "app/desktop/main_window.h"
#include "app/desktop/records_dialog.h"
#include "app/desktop/workers_dialog.h"
#include "widgets/canvas/stage_palette.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QDoubleSpinBox>
#include <QMenuBar>
#include <QToolBar>
#include <QToolButton>

namespace millrace {

namespace {

constexpr const char* gesturesHelp = "Add a stage: drag it from the palette, or Ctrl+K, type, Enter.\n"
                                     "Insert one: drop it on a wire.\n"
                                     "Wire: drag from an output to a stage.\n"
                                     "Move or remove a wire: drag it off its input.\n"
                                     "Select: click, Shift+click, Shift+drag, or Left and Right.\n"
                                     "Pan: drag the background. Zoom: turn the wheel.\n"
                                     "In code, Tab indents and Escape leaves the editor.";

/// Shows 20 as "20" and 0.5 as "0.5".
class CompactSpinBox final : public QDoubleSpinBox {
protected:
  QString textFromValue(double value) const override {
    return locale().toString(value, 'g', 8).remove(locale().groupSeparator());
  }
};

QDoubleSpinBox* addNumberField(QToolBar& bar, const QString& name, const QString& label, const QString& help) {
  auto* field = new CompactSpinBox;
  field->setObjectName(name);
  field->setAccessibleName(label);
  field->setToolTip(plainToolTip(help));
  field->setButtonSymbols(QAbstractSpinBox::NoButtons);
  field->setRange(0, 86400);
  field->setFixedWidth(84);
  bar.addWidget(plainLabel(' ' + label, "muted"));
  bar.addWidget(field);
  return field;
}

void addToolButton(QToolBar& bar, QAction* action, const QString& icon, const QString& role = {}) {
  action->setIcon(themedIcon(icon, role == "primary" ? theme().well : theme().text));
  action->setIconVisibleInMenu(false);
  action->setToolTip(action->toolTip() + " (" + action->shortcut().toString(QKeySequence::NativeText) + ')');
  action->setIconText(' ' + action->iconText());
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setProperty("role", role);
  button->setFocusPolicy(Qt::NoFocus);
  button->setToolButtonStyle(role == "icon" ? Qt::ToolButtonIconOnly : Qt::ToolButtonTextBesideIcon);
  bar.addWidget(button);
}

template <class Dialog> void raiseDialog(std::unique_ptr<QDialog>& dialog, OpenDocument& document, QWidget* window) {
  if (!dialog) {
    dialog = std::make_unique<Dialog>(document, window);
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
  connect(action, &QAction::triggered, this, [this, command = std::move(command)] {
    finishTyping();
    command();
  });
  return action;
}

void MainWindow::makeFileMenu() {
  QMenu* menu = menuBar()->addMenu("&File");
  addCommand(menu, "new", "&New", Qt::CTRL | Qt::Key_N, [this] { files_.startNew(); });
  addCommand(menu, "open", "&Open or import…", Qt::CTRL | Qt::Key_O, [this] { files_.chooseAndOpen(); });
  QMenu* examples = menu->addMenu("E&xamples");
  for (const QFileInfo& example : exampleDocuments()) {
    addCommand(examples, example.fileName(), titleOfIdentifier(example.baseName().toStdString()), {},
               [this, example] { files_.open(example.filePath()); });
  }
  examples->setEnabled(!examples->isEmpty());
  menu->addSeparator();
  addCommand(menu, "save", "&Save", Qt::CTRL | Qt::Key_S, [this] { files_.save(); });
  addCommand(menu, "saveAs", "Save &as…", Qt::CTRL | Qt::SHIFT | Qt::Key_S, [this] { files_.saveAs(); });
  addCommand(menu, "export", "&Export…", Qt::CTRL | Qt::Key_E, [this] { exports_.chooseAndExport(); });
  menu->addSeparator();
  addCommand(menu, "quit", "&Quit", Qt::CTRL | Qt::Key_Q, [this] { close(); });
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
  CanvasView* canvas = &canvasPanel_->canvas();
  addCommand(menu, "addStage", "&Add a stage", Qt::CTRL | Qt::Key_K, [this] { palette_->focusSearch(); });
  // Delete pressed in a form must not remove the stage that is being edited.
  for (QAction* action :
       {addCommand(menu, "delete", "&Delete", Qt::Key_Delete, [canvas] { canvas->requestRemoval(); }),
        addCommand(menu, "selectAll", "&Select all", Qt::CTRL | Qt::Key_A, [this] { canvasPanel_->selectAll(); })}) {
    action->setShortcutContext(Qt::WidgetShortcut);
    canvas->addAction(action);
  }
  addCommand(menu, "arrange", "Arran&ge stages", Qt::CTRL | Qt::Key_L, [this] { canvasPanel_->arrange(); });
  connect(canvas, &CanvasView::menuRequested, menu, [menu](const QPoint& position) { menu->popup(position); });
}

void MainWindow::makeViewMenu() {
  QMenu* menu = menuBar()->addMenu("&View");
  CanvasView* canvas = &canvasPanel_->canvas();
  addCommand(menu, "zoomIn", "Zoom &in", {}, [canvas] {
    canvas->zoomBy(1.25);
  })->setShortcuts({Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal});
  addCommand(menu, "zoomOut", "Zoom &out", Qt::CTRL | Qt::Key_Minus, [canvas] { canvas->zoomBy(0.8); });
  addCommand(menu, "fit", "&Fit the pipeline", Qt::CTRL | Qt::Key_0, [canvas] { canvas->fit(); });
}

void MainWindow::makeRunMenu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  QAction* profile = addCommand(menu, "profile", "&Profile", Qt::Key_F5, [this] { startProfile(); });
  QAction* stop = addCommand(menu, "stop", "&Stop", Qt::SHIFT | Qt::Key_F5, [this] { workspace_.profiles.stop(); });
  const auto showState = [this, profile, stop] {
    profile->setEnabled(!workspace_.profiles.isRunning() && !workspace_.document.document().stages().empty());
    stop->setEnabled(workspace_.profiles.isRunning());
  };
  connect(&workspace_.profiles, &ProfileController::updated, this, showState);
  connect(&workspace_.document, &OpenDocument::changed, this, showState);
}

void MainWindow::makeDataMenu() {
  QMenu* menu = menuBar()->addMenu("&Data");
  addCommand(menu, "workers", "&Workers…", Qt::Key_F6,
             [this] { raiseDialog<WorkersDialog>(workersDialog_, workspace_.document, this); });
  addCommand(menu, "records", "&TFRecord files…", Qt::Key_F7,
             [this] { raiseDialog<RecordsDialog>(recordsDialog_, workspace_.document, this); });
}

void MainWindow::makeHelpMenu() {
  QMenu* menu = menuBar()->addMenu("&Help");
  addCommand(menu, "gestures", "&Mouse and keys", Qt::Key_F1,
             [this] { showMessageBox(this, "Mouse and keys", gesturesHelp); });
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
  const auto add = [&](const char* name, const QString& icon, const QString& role = {}) {
    addToolButton(bar, menuBar()->findChild<QAction*>(name), icon, role);
  };
  add("profile", "play", "primary");
  add("stop", "stop");
  bar.addSeparator();

  stepMilliseconds_ = addNumberField(
      bar, "step", "Training step",
      "How long your model takes for one element of the pipeline’s output. With 0, the pipeline runs flat out.");
  stepMilliseconds_->setSuffix(" ms");
  stepMilliseconds_->setSpecialValueText("none");
  stepMilliseconds_->setValue(20);
  limitSeconds_ = addNumberField(bar, "limit", "Stop after",
                                 "A profile ends after one pass, or after this long. With 0, it takes the whole pass, "
                                 "or ten seconds of an endless pipeline.");
  limitSeconds_->setSuffix(" s");
  limitSeconds_->setSpecialValueText("one pass");
  limitSeconds_->setValue(15);
  bar.addSeparator();

  for (const char* name : {"undo", "redo", "arrange", "fit"}) {
    add(name, name, "icon");
  }
  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  bar.addWidget(gap);
  add("workers", "workers");
  add("export", "export");
}

} // namespace millrace
