#include "app/desktop/main_window.h"

#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/files/examples.h"
#include "app/desktop/files/project_dialog.h"
#include "app/desktop/files/recent_files.h"
#include "app/desktop/profile/simulation_fields.h"
#include "app/desktop/workbench.h"
#include "app/desktop/workspace/banner_presenter.h"
#include "app/desktop/workspace/trust.h"
#include "engine/core/text.h"
#include "engine/document/captured_document.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/notice_bar.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QCloseEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>
#include <QVBoxLayout>

namespace millrace {

namespace {

constexpr const char* geometrySetting = "window/geometry";

QStringList localPathsOf(const QMimeData& data) {
  QStringList paths;
  for (const QUrl& url : data.urls()) {
    if (url.isLocalFile()) {
      paths << url.toLocalFile();
    }
  }
  return paths;
}

/// By its name, or else by the first field of every document.
bool holdsPipeline(const QString& path) {
  QFile file(path);
  return path.endsWith(".millrace") || path.endsWith(".py") || path.endsWith(".ipynb") ||
         (QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) && file.read(15) == "format_version:");
}

} // namespace

MainWindow::MainWindow()
    : workbench_(new Workbench(workspace_)), views_(new QStackedWidget), reloadNotice_(new NoticeBar("reload")),
      recoveryNotice_(new NoticeBar("recovery")), captureNotice_(new NoticeBar("capture")) {
  if (!restoreGeometry(QSettings().value(geometrySetting).toByteArray())) {
    resize(QSize(1600, 960).boundedTo(screen()->availableSize() - QSize(0, 30)).expandedTo({1000, 620}));
  }
  setAcceptDrops(true);
  makeFileMenu();
  makeEditMenu();
  makeViewMenu();
  makeRunMenu();
  makeDataMenu();
  makeHelpMenu();
  layOutViews();
  makeToolBar();
  makeStatusBar();
  connect(&workspace_.document, &OpenDocument::titleChanged, this, &MainWindow::showTitle);
  connect(&workspace_.document, &OpenDocument::changed, this, [this] {
    // At the start, the example opens behind the welcome view.
    if (!std::exchange(keepsWelcome_, false) || !files_.showsUnchangedExample()) {
      showWorkbench();
    } else {
      showWelcome();
    }
  });
  connect(&files_, &FileController::changedOnDisk, this, &MainWindow::offerReload);
  connect(&files_, &FileController::settled, reloadNotice_, &QWidget::hide);
  connect(&files_, &FileController::captureRequested, this, [this](const QString& path, bool startsAtOnce) {
    ProjectDialog& dialog = showProjectDialog();
    dialog.proposeFile(path);
    if (startsAtOnce) {
      dialog.capture();
    }
  });
  connect(&workspace_.document, &OpenDocument::replaced, this, [this] {
    hasOfferedCapture_ = false;
    captureNotice_->hide();
  });
  connect(&workspace_.checks, &CheckController::checked, this, &MainWindow::offerCapture);
  connect(&data_, &DataController::readerAdded, this, [this](const QString& id) {
    workbench_->canvasPanel().canvas().fit();
    workbench_->canvasPanel().showStage(id);
    workbench_->showView("Elements");
    workbench_->canvasPanel().canvas().setFocus();
  });
  connect(&workspace_.profiles, &ProfileController::ended, this, [this] {
    const QString stageId = presentBanner(workspace_).stageId;
    if (workspace_.document.selection().isEmpty() && !stageId.isEmpty() &&
        workbench_->canvasPanel().canvas().hasFocus()) {
      workspace_.document.select({stageId});
    }
  });
  connect(&profileFiles_, &ProfileFiles::baselineAdded, this, [this] {
    showWorkbench();
    workbench_->showComparison();
  });
  files_.startNew();
  workbench_->canvasPanel().canvas().setFocus();
}

MainWindow::~MainWindow() {
  // The panels point into the workspace, which as a member would otherwise go first.
  workspace_.document.blockSignals(true);
  workspace_.document.history().blockSignals(true);
  delete takeCentralWidget();
  qDeleteAll(findChildren<QToolBar*>(Qt::FindDirectChildrenOnly));
}

MainWindow& MainWindow::openNew() {
  auto* window = new MainWindow;
  window->setAttribute(Qt::WA_DeleteOnClose);
  window->show();
  return *window;
}

void MainWindow::openAtStart(const QStringList& paths) {
  if (paths.isEmpty() && !recentFiles().isEmpty()) {
    showWelcome();
    keepsWelcome_ = true;
  }
  openPaths(paths.isEmpty() ? QStringList{defaultExamplePath()} : paths, true);
  offerRecovery(RecoveryFile::claimAbandoned());
}

void MainWindow::openPaths(const QStringList& paths, bool startsAfresh) {
  QStringList pipelines;
  QStringList dataPaths;
  for (const QString& path : paths) {
    (holdsPipeline(path) || holdsProfile(toPath(path)) ? pipelines : dataPaths) << path;
  }
  if (!dataPaths.isEmpty()) {
    data_.add(dataPaths, startsAfresh);
  } else if (!pipelines.isEmpty()) {
    files_.open(pipelines.takeFirst());
  }
  for (const QString& path : pipelines) {
    openNew().files_.open(path);
  }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!localPathsOf(*event->mimeData()).isEmpty()) {
    // Accepting a move would let the file manager delete the files.
    event->setDropAction(Qt::CopyAction);
    event->accept();
  }
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->setDropAction(Qt::CopyAction);
  event->accept();
  // A question asked here would leave the other program in the middle of its drag.
  QTimer::singleShot(0, this, [this, paths = localPathsOf(*event->mimeData())] {
    activateWindow();
    finishTyping();
    openPaths(paths, showsWelcome());
  });
}

void MainWindow::layOutViews() {
  welcome_ = new WelcomeView({commandNamed("openProject"), commandNamed("addFolder"), commandNamed("new"),
                              commandNamed("open"), commandNamed("import"), commandNamed("pasteCode")},
                             exampleCards());
  connect(welcome_, &WelcomeView::fileChosen, this, [this](const QString& path) {
    keepsWelcome_ = false;
    files_.open(path);
  });
  connect(welcome_, &WelcomeView::dismissed, this, &MainWindow::showWorkbench);
  views_->addWidget(workbench_);
  views_->addWidget(welcome_);
  setCentralWidget(new QWidget);
  auto* layout = new QVBoxLayout(centralWidget());
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(recoveryNotice_);
  layout->addWidget(reloadNotice_);
  layout->addWidget(captureNotice_);
  layout->addWidget(makeOriginBar());
  layout->addWidget(views_, 1);
}

/// Says where and when the profile was taken, while it is one from a file.
QWidget* MainWindow::makeOriginBar() {
  auto* bar = new QFrame;
  bar->setProperty("role", "notice");
  auto* text = new ElidedLabel;
  text->setObjectName("profileOrigin");
  auto* layout = new QHBoxLayout(bar);
  layout->setContentsMargins(14, 4, 10, 4);
  layout->addWidget(text);
  const auto showOrigin = [this, bar, text] {
    const KeptRun* shown = workspace_.profiles.shownRun();
    const bool isFromFile = shown != nullptr && !shown->fileName.isEmpty() && !showsWelcome();
    bar->setVisible(isFromFile);
    if (isFromFile) {
      const bool cannotRun = workspace_.checks.result().plan->outputProblem && !workspace_.profiles.isStale();
      text->setFullText(shown->fileName + " was taken " + shown->origin() + '.' +
                        (isCaptured(workspace_.document.document())
                             ? " It is a capture, so only its own script can run it."
                         : cannotRun ? " Its pipeline cannot run on this machine: Problems says why."
                                     : ""));
    }
  };
  connect(&workspace_.profiles, &ProfileController::runsChanged, bar, showOrigin);
  connect(&workspace_.checks, &CheckController::checked, bar, showOrigin);
  connect(views_, &QStackedWidget::currentChanged, text, showOrigin);
  bar->hide();
  return bar;
}

bool MainWindow::showsWelcome() const { return views_->currentWidget() == welcome_; }

void MainWindow::showWelcome() {
  const OpenDocument& open = workspace_.document;
  welcome_->setFiles(recentFiles(), open.document().stages().empty() ? QString() : open.source().title);
  views_->setCurrentWidget(welcome_);
  welcome_->setFocus();
}

void MainWindow::showWorkbench() {
  keepsWelcome_ = false;
  if (showsWelcome()) {
    views_->setCurrentWidget(workbench_);
    workbench_->canvasPanel().canvas().setFocus();
  }
}

void MainWindow::offerReload(const QString& name) {
  reloadNotice_->ask(name + " has changed on disk." +
                         (workspace_.document.isModified() ? " You have unsaved changes here too." : ""),
                     {"Re&load",
                      [this] {
                        finishTyping();
                        files_.reload();
                      }},
                     {"&Keep this version", [this] { workspace_.document.history().resetClean(); }});
}

void MainWindow::offerCapture() {
  const std::optional<Error>& problem = workspace_.checks.result().plan->outputProblem;
  const QString script = toQString(workspace_.document.source().scriptPath.string());
  if (!std::exchange(hasOfferedCapture_, true) && !script.isEmpty() && problem &&
      problem->message.ends_with(capturePointer)) {
    captureNotice_->ask(QFileInfo(script).fileName() +
                            " needs real Python: " + toQString(replacedAll(problem->message, capturePointer, "")) + '.',
                        {"R&un it and capture", [this, script] { emit files_.captureRequested(script, true); }},
                        {"&Not now", [] {}});
  }
}

ProjectDialog& MainWindow::showProjectDialog() {
  if (!projectDialog_) {
    projectDialog_ = std::make_unique<ProjectDialog>(workspace_.document, files_, this);
  }
  projectDialog_->show();
  projectDialog_->raise();
  projectDialog_->activateWindow();
  return static_cast<ProjectDialog&>(*projectDialog_);
}

void MainWindow::offerRecovery(const std::shared_ptr<RecoveryFile>& file) {
  if (!file) {
    return;
  }
  const auto recover = [this, file] {
    try {
      if (files_.adoptUnsaved(file->document(), file->source())) {
        autosave_.supersede(file);
        offerRecovery(RecoveryFile::claimAbandoned());
        return;
      }
    } catch (const Error& error) {
      showMessageBox(this, "Cannot recover the changes", toQString(error.describe()));
    }
    offerRecovery(file);
  };
  const auto discard = [this, file] {
    QFile::remove(file->path());
    offerRecovery(RecoveryFile::claimAbandoned());
  };
  recoveryNotice_->ask("Millrace ended unexpectedly with unsaved changes to " + file->source().title + ", from " +
                           file->savedAt().toString("d MMM, HH:mm") + '.',
                       {"Rec&over", recover}, {"Di&scard", discard});
}

void MainWindow::makeStatusBar() {
  auto* message = new ElidedLabel("hint");
  message->setObjectName("status");
  QLabel* run = plainLabel(presentRunStatus(nullptr), "hint");
  statusBar()->setSizeGripEnabled(false);
  statusBar()->addPermanentWidget(message, 1);
  QLabel* storage = plainLabel({}, "warning");
  storage->setObjectName("storageStatus");
  storage->setFont(uiFont(12));
  statusBar()->addPermanentWidget(storage);
  statusBar()->addPermanentWidget(run);
  connect(&workspace_.document, &OpenDocument::changed, storage, [this, storage] {
    const QString figures = storageFiguresOf(simulationOf(workspace_.document.document()));
    storage->setText("Storage is simulated: " + figures);
    storage->setVisible(!figures.isEmpty());
  });
  const auto showStatus = [this, message](const QString& text) {
    const OpenDocument& open = workspace_.document;
    const QString summary = counted(open.document().stages_size(), "stage");
    message->setFullText(text.isEmpty() ? open.source().title + " · " + summary : text);
    if (text.isEmpty()) {
      message->setToolTip(plainToolTip("Relative paths start at " + toQString(open.source().baseDirectory.string())));
    }
  };
  connect(&files_, &FileController::statusChanged, message, showStatus);
  connect(&data_, &DataController::statusChanged, message, showStatus);
  connect(&exports_, &ExportController::statusChanged, message, showStatus);
  connect(&profileFiles_, &ProfileFiles::statusChanged, message, showStatus);
  connect(&autosave_, &Autosave::failed, message, showStatus);
  connect(&workspace_.document, &OpenDocument::changed, message, [showStatus] { showStatus({}); });
  connect(&workspace_.profiles, &ProfileController::updated, run,
          [this, run] { run->setText(presentRunStatus(workspace_.profiles.profile())); });
}

void MainWindow::showTitle() {
  setWindowTitle(workspace_.document.source().title + "[*] – Millrace");
  setWindowModified(workspace_.document.isModified());
}

void MainWindow::finishTyping() {
  if (const QPointer<QWidget> focused =
          QApplication::focusWidget() != nullptr ? QApplication::focusWidget() : focusWidget()) {
    focused->clearFocus();
    if (focused) {
      focused->setFocus();
    }
  }
}

void MainWindow::startProfile() {
  if (workspace_.profiles.engine() == Engine::TensorFlow &&
      !askForTrust(this, workspace_.profiles.codeForTensorFlow(),
                   "Without it, only the built-in engine can profile the pipeline.")) {
    return;
  }
  ProfileRequest request = requestFrom(simulationOf(workspace_.document.document()));
  request.trace = {true, true};
  request.epochs = std::max<std::int64_t>(workspace_.document.document().training().epochs(), 1);
  request.stepsPerEpoch = workspace_.document.document().training().steps_per_epoch();
  showWorkbench();
  workspace_.checks.checkNow();
  workspace_.profiles.start(request);
}

void MainWindow::saveGraphImage() {
  QFileDialog dialog(this, "Save the graph as an image", files_.startingDirectory().path(),
                     "SVG drawing (*.svg);;PNG picture (*.png)");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix("svg");
  dialog.selectFile(QFileInfo(workspace_.document.source().title).completeBaseName());
  connect(&dialog, &QFileDialog::filterSelected, &dialog,
          [&dialog](const QString& filter) { dialog.setDefaultSuffix(filter.left(3).toLower()); });
  if (dialog.exec() != QDialog::Accepted ||
      !mayReplace(this, toPath(dialog.selectedFiles().value(0)), OutputKind::Picture)) {
    return;
  }
  const QString path = dialog.selectedFiles().value(0);
  try {
    workbench_->canvasPanel().saveImage(path);
    emit files_.statusChanged("Saved " + path);
  } catch (const Error& error) {
    showMessageBox(this, "Cannot save " + QFileInfo(path).fileName(), toQString(error.describe()));
  }
}

void MainWindow::closeEvent(QCloseEvent* event) {
  finishTyping();
  event->setAccepted(files_.offerToSave());
  if (event->isAccepted()) {
    workspace_.profiles.stop();
    workspace_.sweeps.stop();
    workbench_->rememberLayout();
    QSettings().setValue(geometrySetting, saveGeometry());
  }
}

} // namespace millrace
