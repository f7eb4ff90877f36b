#include "app/desktop/profile/profile_panel.h"
#include "app/desktop/profile/timeline_page.h"
#include "widgets/charts/latency_chart.h"
#include "widgets/charts/memory_chart.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/charts/work_chart.h"
#include "widgets/report/peaks_table.h"
#include "widgets/report/rewrites_view.h"
#include "widgets/report/slowest_table.h"
#include "widgets/report/stages_table.h"
#include "widgets/report/statistics_table.h"

namespace millrace {

namespace {

void addOverviewPage(ProfilePanel& panel, Workspace& workspace) {
  auto* work = new WorkChart;
  auto* throughput = new ThroughputChart;
  auto* latency = new LatencyChart;
  QObject::connect(work, &WorkChart::stageChosen, &panel, &ProfilePanel::chooseStage);
  panel.connectTimeChart(*throughput);
  panel.feedPage(panel.addPage("Overview", {work, throughput, latency}), [&workspace, work, throughput,
                                                                          latency](const ShownRun& run) {
    work->setRun(run);
    throughput->setRuns(run, workspace.profiles.previousProfile(), workspace.profiles.isBaselinePinned());
    latency->setRun(run);
  });
}

void addStagesPage(ProfilePanel& panel) {
  auto* table = new StagesTable;
  QObject::connect(table, &StagesTable::stageChosen, &panel, &ProfilePanel::chooseStage);
  panel.feedPage(panel.addPage("Stages", {table}), [table](const ShownRun& run) { table->setRun(run); });
}

void addLatencyPage(ProfilePanel& panel) {
  auto* chart = new LatencyChart;
  auto* slowest = new SlowestTable;
  slowest->setMaximumWidth(560);
  panel.feedPage(panel.addPage("Latency", {chart, slowest}, "Details"), [chart, slowest](const ShownRun& run) {
    chart->setRun(run);
    slowest->setStage(run.stageInFocus());
  });
}

void addTimelinePage(ProfilePanel& panel) {
  auto* timeline = new TimelinePage;
  panel.connectTimeChart(*timeline);
  panel.feedPage(panel.addPage("Timeline", {timeline}), [timeline](const ShownRun& run) { timeline->showRun(run); });
}

void addMemoryPage(ProfilePanel& panel) {
  auto* chart = new MemoryChart;
  auto* peaks = new PeaksTable;
  peaks->setMaximumWidth(350);
  panel.connectTimeChart(*chart);
  QObject::connect(peaks, &PeaksTable::stageChosen, &panel, &ProfilePanel::chooseStage);
  panel.feedPage(panel.addPage("Memory", {chart, peaks}, "Details"), [chart, peaks](const ShownRun& run) {
    chart->setRun(run);
    peaks->setRun(run);
  });
}

void addStatisticsPage(ProfilePanel& panel) {
  auto* table = new StatisticsTable;
  panel.feedPage(panel.addPage("Statistics", {table}, "Details"),
                 [table](const ShownRun& run) { table->setProfile(run.whole.get()); });
}

void addRewritesPage(ProfilePanel& panel, Workspace& workspace) {
  auto* view = new RewritesView;
  panel.addPage("Rewrites", {view}, "Details");
  QObject::connect(view, &RewritesView::stageChosen, &panel, &ProfilePanel::stageChosen);
  QObject::connect(&workspace.checks, &CheckController::checked, view,
                   [&workspace, view] { view->setReport(workspace.checks.result().rewrites.get()); });
  QObject::connect(&workspace.document, &OpenDocument::selectionChanged, view,
                   [&workspace, view] { view->setSelectedStage(workspace.document.selection().value(0)); });
}

} // namespace

void addProfilePages(ProfilePanel& panel, Workspace& workspace) {
  addOverviewPage(panel, workspace);
  addStagesPage(panel);
  addTimelinePage(panel);
  addLatencyPage(panel);
  addMemoryPage(panel);
  addStatisticsPage(panel);
  addRewritesPage(panel, workspace);
}

} // namespace millrace
