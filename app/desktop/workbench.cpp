#include "app/desktop/workbench.h"

#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/inspector/data_tab.h"
#include "app/desktop/inspector/elements_tab.h"
#include "app/desktop/inspector/inspector_panel.h"
#include "app/desktop/inspector/python_panel.h"
#include "app/desktop/profile/advice_panel.h"
#include "app/desktop/profile/experiment_pages.h"
#include "widgets/canvas/stage_palette.h"
#include "widgets/common/page_picker.h"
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
constexpr int layoutVersion = 2;

} // namespace

Workbench::Workbench(Workspace& workspace)
    : canvasPanel_(new CanvasPanel(workspace)), palette_(new StagePalette), inspector_(new InspectorPanel(workspace)),
      profilePanel_(new ProfilePanel(workspace)), comparePage_(addExperimentPages(*profilePanel_, workspace)),
      paletteDock_(new DockPanel(*this, "paletteDock", "Palette", palette_, true)),
      inspectorDock_(new DockPanel(*this, "inspectorDock", "Inspector", inspector_, true)),
      profileDock_(new DockPanel(*this, "profileDock", "What holds it back", profilePanel_, false)),
      places_{{"Palette", {paletteDock_}}, {"Inspector", {inspectorDock_}}, {"Profile", {profileDock_}}} {
  setWindowFlags(Qt::Widget);
  setDockOptions(AllowTabbedDocks | AllowNestedDocks);
  setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  setCentralWidget(canvasPanel_);
  dataDock_ = addQuestion("dataDock", "What is in the data",
                          {{"Elements", makeElementsTab(workspace)}, {"Data", makeDataTab(workspace)}});
  addChanges(workspace);
  dockPanels();

  canvasPanel_->setCodeOpener([this](const ProblemEntry& place) {
    showView("Inspector");
    inspector_->goTo(place);
  });
  connect(inspector_, &InspectorPanel::expansionRequested, this, [this] { expandInspector(!isInspectorExpanded()); });
  connect(palette_, &StagePalette::stageChosen, canvasPanel_, &CanvasPanel::addStage);
  connect(profilePanel_, &ProfilePanel::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(&workspace.profiles, &ProfileController::started, this, [this] { showView("Profile"); });
  connect(&workspace.profiles, &ProfileController::opened, this, [this] { showView("Profile"); });
  connect(&workspace.profiles, &ProfileController::ended, this, [this, &workspace] {
    const Profile& profile = *workspace.profiles.profile();
    if (profile.error && !workspace.profiles.isStale() &&
        findDocumentStage(workspace.document.document(), profile.error->stageId) != nullptr) {
      canvasPanel_->showStage(toQString(profile.error->stageId));
      showView("Elements");
    }
  });
}

Workbench::~Workbench() {
  for (DockPanel* panel : panels()) {
    panel->blockSignals(true);
  }
}

DockPanel* Workbench::addQuestion(const QString& name, const QString& title, const Pages& pages) {
  auto* content = new QWidget;
  auto* stack = new QStackedWidget;
  auto* picker = new PagePicker(*stack);
  auto* layout = new QVBoxLayout(content);
  layout->setContentsMargins(11, 0, 11, 8);
  layout->setSpacing(4);
  layout->addWidget(picker, 0, Qt::AlignLeft);
  layout->addWidget(stack, 1);
  auto* dock = new DockPanel(*this, name, title, content, false);
  for (const auto& [view, page] : pages) {
    picker->addPage(view, page);
    places_[view] = {dock, page};
  }
  return dock;
}

void Workbench::addChanges(Workspace& workspace) {
  const QString title = "What should change";
  auto* problems = new ProblemList;
  auto* advice = new AdvicePanel(workspace);
  auto* python = new PythonPanel(workspace);
  auto* banner = canvasPanel_->findChild<VerdictBanner*>();
  changesDock_ = addQuestion("changesDock", title, {{"Problems", problems}, {"Advice", advice}, {"Python", python}});
  const auto showCounts = [this, &workspace, banner, title, picker = changesDock_->findChild<PagePicker*>()] {
    const auto problemCount = std::ranges::count(workspace.problems(), false, &ProblemEntry::isRemark);
    const auto adviceCount = std::ssize(workspace.advice.items());
    picker->setCount(0, problemCount);
    picker->setCount(1, adviceCount);
    const auto sum = problemCount + adviceCount;
    changesDock_->setWindowTitle(sum == 0 ? title : QString("%1 (%2)").arg(title).arg(sum));
    banner->offerAdvice(adviceCount == 0 ? QString() : QString("Advice (%1)").arg(adviceCount));
  };
  connect(&workspace.advice, &AdviceController::updated, advice, showCounts);
  connect(&advice->view(), &AdviceView::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(banner, &VerdictBanner::adviceRequested, this, [this] { showView("Advice"); });
  connect(python, &PythonPanel::stageChosen, canvasPanel_, &CanvasPanel::showStage);
  connect(&workspace, &Workspace::problemsChanged, problems, [&workspace, problems, showCounts] {
    problems->setProblems(workspace.problems());
    showCounts();
  });
  connect(problems, &ProblemList::fixRequested, &workspace, &Workspace::applyFix);
  connect(problems, &ProblemList::acceptRequested, &workspace, &Workspace::accept);
  connect(problems, &ProblemList::problemChosen, this, [this](const ProblemEntry& problem) {
    if (!problem.stageId.isEmpty()) {
      canvasPanel_->showStage(problem.stageId);
    }
    showView("Inspector");
    inspector_->goTo(problem);
  });
}

void Workbench::dockPanels() {
  addDockWidget(Qt::LeftDockWidgetArea, paletteDock_);
  addDockWidget(Qt::RightDockWidgetArea, inspectorDock_);
  addDockWidget(Qt::BottomDockWidgetArea, profileDock_);
  tabifyDockWidget(profileDock_, dataDock_);
  tabifyDockWidget(profileDock_, changesDock_);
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
}

void Workbench::showView(const QString& name, bool takesFocus) {
  const auto [dock, page] = places_.value(name);
  if (dock != inspectorDock_) {
    expandInspector(false);
  }
  if (page != nullptr) {
    qobject_cast<QStackedWidget*>(page->parentWidget())->setCurrentWidget(page);
  }
  takesFocus ? dock->takeFocus(page) : dock->reveal();
}

void Workbench::searchPalette() {
  showView("Palette");
  palette_->activateWindow();
  palette_->focusSearch();
}

void Workbench::showComparison() {
  showView("Profile");
  profilePanel_->showPage(comparePage_);
}

void Workbench::expandInspector(bool isExpanded) {
  if (isExpanded == isInspectorExpanded()) {
    return;
  }
  inspector_->showExpansion(isExpanded);
  if (!isExpanded) {
    canvasPanel_->show();
    restoreState(std::exchange(usualLayout_, {}), layoutVersion);
    return;
  }
  usualLayout_ = saveState(layoutVersion);
  canvasPanel_->hide();
  for (DockPanel* panel : panels()) {
    panel->setVisible(panel == inspectorDock_);
  }
  inspectorDock_->setFloating(false);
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
  expandInspector(false);
  restoreState(defaultLayout_);
  for (DockPanel* panel : panels()) {
    panel->show();
  }
  profileDock_->raise();
  sizePanels();
}

void Workbench::rememberLayout() const {
  if (isSized_) {
    QSettings().setValue(layoutSetting, isInspectorExpanded() ? usualLayout_ : saveState(layoutVersion));
  }
}

} // namespace millrace
