#include "widgets/advice/trial_table.h"

#include "engine/core/text.h"
#include "widgets/advice/advice_view.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include <QHeaderView>

namespace millrace {

QTableWidget* makeTrialTable() {
  QTableWidget* table = plainTable("trials", {"Change", "Class", "Steps fed a second", "Kept", "Outcome"});
  table->setWordWrap(true);
  table->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Interactive);
  table->horizontalHeader()->setSectionResizeMode(4, QHeaderView::Stretch);
  table->setColumnWidth(0, 290);
  table->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table->verticalHeader()->setMinimumSectionSize(28);
  QObject::connect(table->horizontalHeader(), &QHeaderView::sectionResized, table, &QTableWidget::resizeRowsToContents);
  return table;
}

void showTrials(QTableWidget& table, const std::vector<Trial>& trials) {
  table.setRowCount(static_cast<int>(trials.size()));
  for (int row = 0; const Trial& trial : trials) {
    setCell(table, row, 0, toQString(trial.title));
    setCell(table, row, 1, toQString(fidelityText(trial.fidelity))).setForeground(fidelityColor(trial.fidelity));
    setCell(table, row, 2,
            trial.rateAfter > 0 ? toQString(formatQuantity(trial.rateBefore) + " → " + formatQuantity(trial.rateAfter))
                                : "not timed");
    setCell(table, row, 3, trial.isKept ? "yes" : "no");
    setCell(table, row++, 4, toQString(trial.outcome));
  }
}

void setTrialsAreFixes(QTableWidget& table, bool areFixes) {
  table.setColumnHidden(1, areFixes);
  table.setColumnHidden(2, areFixes);
}

} // namespace millrace
