#include "app/desktop/results_panel.h"

#include "widgets/charts/latency_chart.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/charts/work_chart.h"
#include "widgets/elements/elements_view.h"
#include "widgets/inspector/code_editor.h"
#include "widgets/report/rewrites_view.h"
#include "widgets/report/stages_table.h"
#include "widgets/report/statistics_table.h"
#include <QHBoxLayout>

namespace millrace {

namespace {

/// Of the selected stage, or else of the bottleneck.
void showLatency(LatencyChart& chart, const Workspace& workspace) {
  const Profile* profile = workspace.profiles.profile();
  const proto::Stage* selected = workspace.document.selectedStage();
  if (profile == nullptr) {
    chart.setStage(nullptr, "Press F5, then select a stage to see how its time per element is spread.");
    return;
  }
  chart.setStage(profile->findStage(selected != nullptr ? selected->id() : profile->verdict.bottleneckId),
                 profile->stages.empty() ? "No stage has run." : "This stage was not part of the run.");
}

} // namespace

ResultsPanel::ResultsPanel(Workspace& workspace) : workspace_(&workspace) {
  setObjectName("results");
  addOverview();
  addStagesTable();
  addStatistics();
  addRewrites();
  addElements();
  addProblems();
  addPython();
  connect(&workspace.profiles, &ProfileController::started, this, [this] {
    constexpr int lastProfileTab = 2;
    if (currentIndex() > lastProfileTab) {
      setCurrentIndex(0);
    }
  });
}

int ResultsPanel::addPage(const QString& title, const QList<QWidget*>& views) {
  auto* page = new QWidget;
  auto* layout = new QHBoxLayout(page);
  layout->setContentsMargins(11, 3, 11, 10);
  layout->setSpacing(11);
  for (QWidget* view : views) {
    layout->addWidget(view, 1);
  }
  return addTab(page, title);
}

void ResultsPanel::addOverview() {
  auto* work = new WorkChart;
  auto* throughput = new ThroughputChart;
  auto* latency = new LatencyChart;
  addPage("Overview", {work, throughput, latency});
  connect(work, &WorkChart::stageChosen, this, &ResultsPanel::stageChosen);
  connect(&workspace_->document, &OpenDocument::selectionChanged, this,
          [this, latency] { showLatency(*latency, *workspace_); });
  connect(&workspace_->profiles, &ProfileController::updated, this, [this, work, throughput, latency] {
    work->setProfile(workspace_->profiles.profile());
    throughput->setProfiles(workspace_->profiles.profile(), workspace_->profiles.previousProfile());
    showLatency(*latency, *workspace_);
  });
}

void ResultsPanel::addStagesTable() {
  auto* table = new StagesTable;
  addPage("Stages", {table});
  connect(table, &StagesTable::stageChosen, this, &ResultsPanel::stageChosen);
  connect(&workspace_->profiles, &ProfileController::updated, table,
          [this, table] { table->setProfile(workspace_->profiles.profile()); });
  connect(&workspace_->document, &OpenDocument::selectionChanged, table,
          [this, table] { table->setSelectedStage(workspace_->document.selection().value(0)); });
}

void ResultsPanel::addStatistics() {
  auto* table = new StatisticsTable;
  addPage("Statistics", {table});
  connect(&workspace_->profiles, &ProfileController::updated, table,
          [this, table] { table->setProfile(workspace_->profiles.profile()); });
}

void ResultsPanel::addRewrites() {
  auto* view = new RewritesView;
  addPage("Rewrites", {view});
  connect(view, &RewritesView::stageChosen, this, &ResultsPanel::stageChosen);
  connect(&workspace_->checks, &CheckController::checked, view,
          [this, view] { view->setReport(workspace_->checks.result().rewrites.get()); });
  connect(&workspace_->document, &OpenDocument::selectionChanged, view,
          [this, view] { view->setSelectedStage(workspace_->document.selection().value(0)); });
}

void ResultsPanel::addElements() {
  auto* elements = new ElementsView;
  addPage("Elements", {elements});
  connect(&workspace_->previews, &PreviewController::updated, elements,
          [this, elements] { elements->setPreview(workspace_->previews.preview()); });
}

void ResultsPanel::addProblems() {
  auto* list = new ProblemList;
  const int tab = addPage("Problems", {list});
  connect(list, &ProblemList::problemChosen, this, &ResultsPanel::problemChosen);
  connect(workspace_, &Workspace::problemsChanged, list, [this, list, tab] {
    const std::vector<ProblemEntry>& problems = workspace_->problems();
    list->setProblems(problems);
    setTabText(tab, problems.empty() ? "Problems" : QString("Problems (%1)").arg(problems.size()));
  });
}

void ResultsPanel::addPython() {
  auto* code = new CodeEditor("python");
  code->setAccessibleName("Exported Python");
  code->setReadOnly(true);
  auto* state = new EmptyState(code);
  addPage("Python", {state});
  connect(&workspace_->checks, &CheckController::checked, code, [this, code, state] {
    const CheckResult& result = workspace_->checks.result();
    code->setCode(result.python);
    if (result.exportProblem.isEmpty()) {
      state->showContent();
    } else {
      state->showMessage("Nothing to export yet", result.exportProblem);
    }
  });
}

} // namespace millrace
