#include "widgets/advice/change_view.h"

#include "widgets/common/plain_text.h"
#include <QButtonGroup>
#include <QGridLayout>
#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>

namespace millrace {

ChangeView::ChangeView()
    : before_(new RewrittenGraph), after_(new RewrittenGraph),
      code_(new DiffView("The change to the exported Python")) {
  auto* pages = new QStackedWidget;
  auto* group = new QButtonGroup(this);
  auto* switches = new QVBoxLayout;
  switches->setSpacing(3);
  for (const auto& [title, page] : {std::pair<QString, QWidget*>("Graph", makeGraphs()), {"Code", code_}}) {
    auto* button = new QPushButton(title);
    button->setObjectName("change " + title);
    button->setProperty("role", "page");
    button->setCheckable(true);
    button->setAutoDefault(false);
    group->addButton(button, pages->addWidget(page));
    switches->addWidget(button);
  }
  switches->addStretch();
  group->button(0)->setChecked(true);
  connect(group, &QButtonGroup::idClicked, pages, &QStackedWidget::setCurrentIndex);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->addLayout(switches);
  layout->addWidget(pages, 1);
}

QWidget* ChangeView::makeGraphs() {
  auto* graphs = new QWidget;
  auto* grid = new QGridLayout(graphs);
  grid->setContentsMargins(12, 0, 0, 0);
  grid->setSpacing(0);
  grid->setColumnStretch(1, 1);
  grid->setRowStretch(2, 1);
  for (int row = 0; const auto& [title, graph] : {std::pair("Before", before_), std::pair("After", after_)}) {
    QLabel* label = plainLabel(title, "hint");
    label->setContentsMargins(0, 28, 0, 0);
    grid->addWidget(label, row, 0, Qt::AlignTop);
    grid->addWidget(graph, row++, 1);
    graph->setObjectName(QString("graph") + title);
    connect(graph, &RewrittenGraph::stageChosen, this, &ChangeView::stageChosen);
  }
  auto* scroller = new QScrollArea;
  scroller->setAccessibleName("The graph before and after");
  scroller->setProperty("role", "card");
  scroller->setWidget(graphs);
  scroller->setWidgetResizable(true);
  graphs->setAutoFillBackground(false);
  scroller->viewport()->setAutoFillBackground(false);
  return scroller;
}

void ChangeView::setChange(const PipelineChange& change) {
  before_->setReport(change.before);
  after_->setReport(change.after);
  code_->setLines(change.code);
}

} // namespace millrace
