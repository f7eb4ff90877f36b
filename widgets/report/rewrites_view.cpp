#include "widgets/report/rewrites_view.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QHBoxLayout>
#include <QHeaderView>
#include <QScrollArea>

namespace millrace {

RewritesView::RewritesView()
    : EmptyState(new QWidget), passes_(plainTable("rewritePasses", {"Pass", "What it did"})),
      graph_(new RewrittenGraph) {
  auto* scroller = new QScrollArea;
  scroller->setWidget(graph_);
  scroller->setAccessibleName("The pipeline after rewrites");
  scroller->setWidgetResizable(true);
  auto* layout = new QHBoxLayout(widget(0));
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(11);
  layout->addWidget(passes_, 4);
  layout->addWidget(scroller, 5);
  passes_->setWordWrap(true);
  passes_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
  passes_->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  passes_->verticalHeader()->setMinimumSectionSize(27);
  connect(passes_->horizontalHeader(), &QHeaderView::sectionResized, passes_, &QTableWidget::resizeRowsToContents);
  const auto choose = [this](int row) {
    if (const QString id = passes_->item(row, 0)->data(Qt::UserRole).toString(); !id.isEmpty()) {
      emit stageChosen(id);
    }
  };
  connect(passes_, &QTableWidget::cellClicked, this, choose);
  connect(passes_, &QTableWidget::cellActivated, this, choose);
  connect(graph_, &RewrittenGraph::stageChosen, this, &RewritesView::stageChosen);
  setReport(nullptr);
}

void RewritesView::setReport(const RewriteReport* report) {
  if (report == nullptr) {
    showMessage("Nothing to rewrite yet",
                "Once the pipeline can run, this shows how the optimizations in the Options tab change it.");
    return;
  }
  passes_->setRowCount(0);
  for (const RewritePassReport& pass : report->passes) {
    for (const RewriteChange& change : pass.changes) {
      addPassRow(pass, change.text, theme().text, change.stageIds.empty() ? "" : change.stageIds.front());
    }
  }
  for (const bool enabled : {true, false}) {
    for (const RewritePassReport& pass : report->passes) {
      if (pass.enabled == enabled && pass.changes.empty()) {
        addPassRow(pass, enabled ? "Found nothing to change." : "Off", enabled ? theme().muted : theme().faint);
      }
    }
  }
  graph_->setReport(*report);
  showContent();
}

void RewritesView::addPassRow(const RewritePassReport& pass, const std::string& effect, const QColor& color,
                              const std::string& stageId) {
  const int row = passes_->rowCount();
  passes_->insertRow(row);
  QTableWidgetItem& name = setCell(*passes_, row, 0, toQString(pass.name));
  name.setToolTip(plainToolTip(toQString(pass.help)));
  name.setData(Qt::UserRole, toQString(stageId));
  name.setForeground(color);
  setCell(*passes_, row, 1, toQString(effect)).setForeground(color);
}

} // namespace millrace
