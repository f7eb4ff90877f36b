#include "app/desktop/profile_panel.h"
#include "widgets/charts/latency_chart.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/charts/work_chart.h"
#include "widgets/report/rewrites_view.h"
#include "widgets/report/stages_table.h"
#include "widgets/report/statistics_table.h"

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

void addOverviewPage(ProfilePanel& panel, Workspace& workspace) {
  auto* work = new WorkChart;
  auto* throughput = new ThroughputChart;
  auto* latency = new LatencyChart;
  panel.addPage("Overview", {work, throughput, latency});
  QObject::connect(work, &WorkChart::stageChosen, &panel, &ProfilePanel::stageChosen);
  QObject::connect(&workspace.document, &OpenDocument::selectionChanged, &panel,
                   [&workspace, latency] { showLatency(*latency, workspace); });
  QObject::connect(&workspace.profiles, &ProfileController::updated, &panel, [&workspace, work, throughput, latency] {
    work->setProfile(workspace.profiles.profile());
    throughput->setProfiles(workspace.profiles.profile(), workspace.profiles.previousProfile());
    showLatency(*latency, workspace);
  });
}

void addStagesPage(ProfilePanel& panel, Workspace& workspace) {
  auto* table = new StagesTable;
  panel.addPage("Stages", {table});
  QObject::connect(table, &StagesTable::stageChosen, &panel, &ProfilePanel::stageChosen);
  QObject::connect(&workspace.profiles, &ProfileController::updated, table,
                   [&workspace, table] { table->setProfile(workspace.profiles.profile()); });
  QObject::connect(&workspace.document, &OpenDocument::selectionChanged, table,
                   [&workspace, table] { table->setSelectedStage(workspace.document.selection().value(0)); });
}

void addStatisticsPage(ProfilePanel& panel, Workspace& workspace) {
  auto* table = new StatisticsTable;
  panel.addPage("Statistics", {table});
  QObject::connect(&workspace.profiles, &ProfileController::updated, table,
                   [&workspace, table] { table->setProfile(workspace.profiles.profile()); });
}

void addRewritesPage(ProfilePanel& panel, Workspace& workspace) {
  auto* view = new RewritesView;
  panel.addPage("Rewrites", {view});
  QObject::connect(view, &RewritesView::stageChosen, &panel, &ProfilePanel::stageChosen);
  QObject::connect(&workspace.checks, &CheckController::checked, view,
                   [&workspace, view] { view->setReport(workspace.checks.result().rewrites.get()); });
  QObject::connect(&workspace.document, &OpenDocument::selectionChanged, view,
                   [&workspace, view] { view->setSelectedStage(workspace.document.selection().value(0)); });
}

} // namespace

void addProfilePages(ProfilePanel& panel, Workspace& workspace) {
  addOverviewPage(panel, workspace);
  addStagesPage(panel, workspace);
  addStatisticsPage(panel, workspace);
  addRewritesPage(panel, workspace);
}

} // namespace millrace
