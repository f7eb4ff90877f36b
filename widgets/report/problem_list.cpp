#include "widgets/report/problem_list.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include "widgets/experiments/controls.h"
#include <QHBoxLayout>
#include <QHeaderView>

namespace millrace {

ProblemList::ProblemList()
    : EmptyState(plainTable("problems", {"Kind", "Where", "Message", "Fix"})), table_(findChild<QTableWidget*>()) {
  table_->setAccessibleName("Problems");
  table_->setWordWrap(true);
  table_->setColumnWidth(0, 180);
  table_->setColumnWidth(1, 200);
  table_->horizontalHeader()->setStretchLastSection(false);
  table_->horizontalHeader()->setSectionResizeMode(2, QHeaderView::Stretch);
  table_->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table_->verticalHeader()->setMinimumSectionSize(28);
  const auto choose = [this](int row) { emit problemChosen(ProblemEntry(problems_.at(row))); };
  connect(table_, &QTableWidget::cellClicked, this, choose);
  connect(table_, &QTableWidget::cellActivated, this, choose);
  connect(table_->horizontalHeader(), &QHeaderView::sectionResized, table_, &QTableWidget::resizeRowsToContents);
  showRows();
}

void ProblemList::setProblems(const std::vector<ProblemEntry>& problems) {
  if (problems != problems_) {
    problems_ = problems;
    showRows();
  }
}

QWidget* ProblemList::makeFixCell(const ProblemEntry& problem) {
  auto* cell = new QWidget;
  auto* layout = new QHBoxLayout(cell);
  layout->setContentsMargins(0, 4, 0, 4);
  if (!problem.fixTitle.isEmpty()) {
    layout->addWidget(actionButton("fix " + problem.place, problem.fixTitle,
                                   problem.fixTitle.endsWith(u'…') ? "Asks before it changes anything"
                                                                   : "Makes this change, as one undo step",
                                   [this, problem] { emit fixRequested(problem); }));
  }
  if (problem.canAccept) {
    layout->addWidget(actionButton("accept " + problem.place, "Accept",
                                   "It is meant: says so in the stage's comment, and hides it for good",
                                   [this, problem] { emit acceptRequested(problem); }));
  }
  return cell;
}

void ProblemList::showRows() {
  table_->setRowCount(static_cast<int>(problems_.size()));
  const QIcon warning = themedIcon("warning", theme().warning);
  const QIcon error = themedIcon("error", theme().error);
  int fixWidth = 0;
  for (int row = 0; row < table_->rowCount(); ++row) {
    const ProblemEntry& problem = problems_[row];
    setCell(*table_, row, 0,
            problem.isRemark    ? "Remark"
            : problem.isWarning ? "Warning"
                                : problem.code)
        .setIcon(problem.isRemark    ? QIcon()
                 : problem.isWarning ? warning
                                     : error);
    setCell(*table_, row, 1, problem.place);
    setCell(*table_, row, 2, problem.message);
    table_->removeCellWidget(row, 3);
    if (!problem.fixTitle.isEmpty() || problem.canAccept) {
      table_->setCellWidget(row, 3, makeFixCell(problem));
      fixWidth = std::max(fixWidth, table_->cellWidget(row, 3)->sizeHint().width() + 20);
    }
  }
  table_->setColumnHidden(3, fixWidth == 0);
  table_->setColumnWidth(3, fixWidth);
  if (problems_.empty()) {
    showMessage("No problems",
                "The pipeline is checked as you edit it. Errors and warnings from runs appear here too.");
  } else {
    showContent();
  }
}

} // namespace millrace
