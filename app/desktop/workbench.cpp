#include "app/desktop/workbench.h"

#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/inspector/elements_tab.h"
#include "app/desktop/inspector/inspector_panel.h"
#include "app/desktop/inspector/python_panel.h"
#include "app/desktop/profile/advice_panel.h"
#include "app/desktop/profile/experiment_pages.h"
#include "widgets/canvas/stage_palette.h"
#include "widgets/common/plain_text.h"
#include "widgets/report/verdict_banner.h"
#include <QHBoxLayout>
#include <QResizeEvent>
#include <QSettings>
#include <QTabBar>

namespace millrace {

namespace {

constexpr const char* layoutSetting = "window/panels";
/// A layout that was saved with other panels would have no place for the new ones.
constexpr int layoutVersion = 1;

DockPanel* resultsDock(QMainWindow& host, const QString& title, QWidget* view) {
  auto* page = new QWidget;
  auto* layout = new QHBoxLayout(page);
  layout->setContentsMargins(11, 0, 11, 10);
  layout->addWidget(view);
  return new DockPanel(host, title.toLower() + "Dock", title, page, false);
}

} // namespace

Workbench::Workbench(Workspace& workspace) : canvasPanel_(new CanvasPanel(workspace)), palette_(new StagePalette) {
  setWindowFlags(Qt::Widget);
  setDockOptions(AllowTabbedDocks | AllowNestedDocks);
  setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  setCentralWidget(canvasPanel_);
  auto* inspector = new InspectorPanel(workspace);
  profilePanel_ = new ProfilePanel(workspace);
  comparePage_ = addExperimentPages(*profilePanel_, workspace);

  auto* problems = new ProblemList;
  auto* python = new PythonPanel(workspace);
  paletteDock_ = new DockPanel(*this, "paletteDock", "Palette", palette_, true);
  inspectorDock_ = new DockPanel(*this, "inspectorDock", "Inspector", inspector, true);
  profileDock_ = new DockPanel(*this, "profileDock", "Profile", profilePanel_, false);
  elementsDock_ = resultsDock(*this, "Elements", makeElementsTab(workspace));
  problemsDock_ = resultsDock(*this, "Problems", problems);
  pythonDock_ = resultsDock(*this, "Python", python);
  addAdvice(workspace);
  addDockWidget(Qt::LeftDockWidgetArea, paletteDock_);
  addDockWidget(Qt::RightDockWidgetArea, inspectorDock_);
  addDockWidget(Qt::BottomDockWidgetArea, profileDock_);
  for (DockPanel* panel : {elementsDock_, adviceDock_, problemsDock_, pythonDock_}) {
    tabifyDockWidget(profileDock_, panel);
  }
  profileDock_->raise();
  defaultLayout_ = saveState();

  // Moving one panel can give another a tab, or take it away.
  titleUpdate_.setSingleShot(true);
  for (DockPanel* panel : panels()) {
    connect(panel, &QDockWidget::visibilityChanged, &titleUpdate_, qOverload<>(&QTimer::start));
    connect(panel, &QDockWidget::topLevelChanged, &titleUpdate_, qOverload<>(&QTimer::start));
    connect(&titleUpdate_, &QTimer::timeout, panel, &DockPanel::updateTitleBar);
  }
  connect(&titleUpdate_, &QTimer::timeout, this, [this] {
    for (QTabBar* bar : findChildren<QTabBar*>(Qt::FindDirectChildrenOnly)) {
      bar->setAccessibleName("Panels");
      bar->setDrawBase(false);
      bar->setElideMode(Qt::ElideNone);
    }
  });

  canvasPanel_->setCodeOpener([this, inspector](const ProblemEntry& place) {
    inspectorDock_->reveal();
    inspector->goTo(place);
  });
  connect(palette_, &StagePalette::stageChosen, canvasPanel_, &CanvasPanel::addStage);
  connect(profilePanel_, &ProfilePanel::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(python, &PythonPanel::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(&workspace.profiles, &ProfileController::started, profileDock_, &DockPanel::reveal);
  connect(&workspace.profiles, &ProfileController::opened, profileDock_, &DockPanel::reveal);
  connect(&workspace.profiles, &ProfileController::ended, this, [this, &workspace] {
    const Profile& profile = *workspace.profiles.profile();
    if (profile.error && !workspace.profiles.isStale() &&
        findDocumentStage(workspace.document.document(), profile.error->stageId) != nullptr) {
      canvasPanel_->showStage(toQString(profile.error->stageId));
      elementsDock_->reveal();
    }
  });

  connect(&workspace, &Workspace::problemsChanged, problems, [this, &workspace, problems] {
    const std::vector<ProblemEntry>& entries = workspace.problems();
    problems->setProblems(entries);
    const auto count = std::ranges::count(entries, false, &ProblemEntry::isRemark);
    problemsDock_->setWindowTitle(count == 0 ? "Problems" : QString("Problems (%1)").arg(count));
  });
  connect(problems, &ProblemList::fixRequested, &workspace, &Workspace::applyFix);
  connect(problems, &ProblemList::acceptRequested, &workspace, &Workspace::accept);
  connect(problems, &ProblemList::problemChosen, this, [this, inspector](const ProblemEntry& problem) {
    if (!problem.stageId.isEmpty()) {
      canvasPanel_->showStage(problem.stageId);
    }
    inspectorDock_->reveal();
    inspector->goTo(problem);
  });
}

Workbench::~Workbench() {
  for (DockPanel* panel : panels()) {
    panel->blockSignals(true);
  }
}

void Workbench::addAdvice(Workspace& workspace) {
  auto* panel = new AdvicePanel(workspace);
  auto* banner = canvasPanel_->findChild<VerdictBanner*>();
  adviceDock_ = resultsDock(*this, "Advice", panel);
  connect(&panel->view(), &AdviceView::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(banner, &VerdictBanner::adviceRequested, adviceDock_, &DockPanel::reveal);
  connect(&workspace.advice, &AdviceController::updated, panel, [this, &workspace, banner] {
    const std::size_t count = workspace.advice.items().size();
    adviceDock_->setWindowTitle(count == 0 ? "Advice" : QString("Advice (%1)").arg(count));
    banner->offerAdvice(count == 0 ? QString() : adviceDock_->windowTitle());
  });
}

void Workbench::searchPalette() {
  paletteDock_->reveal();
  palette_->activateWindow();
  palette_->focusSearch();
}

void Workbench::showComparison() {
  profileDock_->reveal();
  profilePanel_->showPage(comparePage_);
}

void Workbench::showEvent(QShowEvent* /*event*/) {
  if (!std::exchange(isSized_, true) && !restoreState(QSettings().value(layoutSetting).toByteArray(), layoutVersion)) {
    sizePanels();
  }
}

/// Qt would take all the lost height from the canvas.
void Workbench::resizeEvent(QResizeEvent* event) {
  const int most = height() * 36 / 100;
  if (!isSized_ || event->size().height() >= event->oldSize().height()) {
    return;
  }
  for (DockPanel* panel : panels()) {
    if (dockWidgetArea(panel) == Qt::BottomDockWidgetArea && !panel->isFloating() && panel->x() >= 0 &&
        panel->height() > most) {
      resizeDocks({panel}, {most}, Qt::Vertical);
    }
  }
}

void Workbench::sizePanels() {
  const QSize room = window()->size();
  resizeDocks({paletteDock_, inspectorDock_}, {185, room.width() >= 1500 ? 420 : 370}, Qt::Horizontal);
  resizeDocks({profileDock_}, {room.height() * 31 / 100}, Qt::Vertical);
}

void Workbench::resetLayout() {
  restoreState(defaultLayout_);
  for (DockPanel* panel : panels()) {
    panel->show();
  }
  profileDock_->raise();
  sizePanels();
}

void Workbench::rememberLayout() const {
  if (isSized_) {
    QSettings().setValue(layoutSetting, saveState(layoutVersion));
  }
}

} // namespace millrace
