#include "app/desktop/main_window.h"

#include "app/desktop/banner_presenter.h"
#include "app/desktop/canvas_panel.h"
#include "app/desktop/examples.h"
#include "app/desktop/inspector_panel.h"
#include "app/desktop/results_panel.h"
#include "widgets/canvas/stage_palette.h"
#include <QApplication>
#include <QCloseEvent>
#include <QDoubleSpinBox>
#include <QScreen>
#include <QSplitter>
#include <QStatusBar>

namespace millrace {

namespace {

QSplitter* splitterOf(Qt::Orientation orientation, const QList<QWidget*>& parts, const QList<int>& sizes,
                      const QList<int>& stretches) {
  auto* splitter = new QSplitter(orientation);
  splitter->setHandleWidth(1);
  splitter->setChildrenCollapsible(false);
  for (int i = 0; i < parts.size(); ++i) {
    splitter->addWidget(parts[i]);
    splitter->setStretchFactor(i, stretches[i]);
  }
  splitter->setSizes(sizes);
  return splitter;
}

} // namespace

MainWindow::MainWindow() : palette_(new StagePalette), canvasPanel_(new CanvasPanel(workspace_)) {
  resize(QSize(1600, 960).boundedTo(screen()->availableSize() - QSize(0, 30)).expandedTo({1000, 620}));
  layOutPanels();
  makeFileMenu();
  makeEditMenu();
  makeViewMenu();
  makeRunMenu();
  makeDataMenu();
  makeHelpMenu();
  makeToolBar();
  makeStatusBar();
  connect(&workspace_.document, &OpenDocument::titleChanged, this, &MainWindow::showTitle);
  connect(&workspace_.profiles, &ProfileController::ended, this, [this] {
    const QString stageId = presentBanner(workspace_).stageId;
    if (workspace_.document.selection().isEmpty() && !stageId.isEmpty() && canvasPanel_->canvas().hasFocus()) {
      workspace_.document.select({stageId});
    }
  });
  files_.startNew();
  canvasPanel_->canvas().setFocus();
}

MainWindow::~MainWindow() {
  // The panels point into the workspace, which as a member would otherwise go first.
  workspace_.document.blockSignals(true);
  workspace_.document.history().blockSignals(true);
  delete takeCentralWidget();
}

void MainWindow::openAtStart(const QString& path) { files_.open(path.isEmpty() ? defaultExamplePath() : path); }

void MainWindow::layOutPanels() {
  auto* inspector = new InspectorPanel(workspace_);
  auto* results = new ResultsPanel(workspace_);
  const int inspectorWidth = width() >= 1500 ? 420 : 370;
  const int resultsHeight = height() * 31 / 100;
  QSplitter* design = splitterOf(Qt::Horizontal, {palette_, canvasPanel_, inspector},
                                 {185, width() - 187 - inspectorWidth, inspectorWidth}, {0, 1, 0});
  setCentralWidget(
      splitterOf(Qt::Vertical, {design, results}, {height() - resultsHeight - 100, resultsHeight}, {1, 1}));
  connect(palette_, &StagePalette::stageChosen, canvasPanel_, &CanvasPanel::addStage);
  connect(results, &ResultsPanel::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(results, &ResultsPanel::problemChosen, this, [this, inspector](const ProblemEntry& problem) {
    if (!problem.stageId.isEmpty()) {
      canvasPanel_->showStage(problem.stageId);
    }
    inspector->goTo(problem);
  });
}

void MainWindow::makeStatusBar() {
  auto* message = new ElidedLabel("hint");
  message->setObjectName("status");
  QLabel* run = plainLabel(presentRunStatus(nullptr), "hint");
  statusBar()->setSizeGripEnabled(false);
  statusBar()->addPermanentWidget(message, 1);
  statusBar()->addPermanentWidget(run);
  const auto showStatus = [this, message](const QString& text) {
    const OpenDocument& open = workspace_.document;
    const QString summary = counted(open.document().stages_size(), "stage");
    message->setFullText(text.isEmpty() ? open.source().title + " · " + summary : text);
    if (text.isEmpty()) {
      message->setToolTip(plainToolTip("Relative paths start at " + toQString(open.source().baseDirectory.string())));
    }
  };
  connect(&files_, &FileController::statusChanged, message, showStatus);
  connect(&exports_, &ExportController::statusChanged, message, showStatus);
  connect(&workspace_.document, &OpenDocument::changed, message, [showStatus] { showStatus({}); });
  connect(&workspace_.profiles, &ProfileController::updated, run,
          [this, run] { run->setText(presentRunStatus(workspace_.profiles.profile())); });
}

void MainWindow::showTitle() {
  setWindowTitle(workspace_.document.source().title + "[*] – Millrace");
  setWindowModified(workspace_.document.isModified());
}

void MainWindow::finishTyping() {
  if (const QPointer<QWidget> focused = focusWidget()) {
    focused->clearFocus();
    if (focused) {
      focused->setFocus();
    }
  }
}

void MainWindow::startProfile() {
  const double limit = limitSeconds_->value();
  workspace_.checks.checkNow();
  workspace_.profiles.start(
      {.seconds = limit > 0 ? std::optional(limit) : std::nullopt, .stepSeconds = stepMilliseconds_->value() / 1000});
}

void MainWindow::closeEvent(QCloseEvent* event) {
  finishTyping();
  event->setAccepted(files_.offerToSave());
  if (event->isAccepted()) {
    workspace_.profiles.stop();
  }
}

} // namespace millrace
