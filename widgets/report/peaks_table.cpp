#include "widgets/report/peaks_table.h"

#include "engine/core/text.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include <QHeaderView>

namespace millrace {

PeaksTable::PeaksTable()
    : EmptyState(plainTable("peaksTable", {"Held by", "Peak", "At the end"})), table_(findChild<QTableWidget*>()) {
  table_->setAccessibleName("Peaks of memory");
  table_->verticalHeader()->setDefaultSectionSize(23);
  table_->horizontalHeader()->setStretchLastSection(false);
  table_->horizontalHeader()->setDefaultSectionSize(88);
  table_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
  connect(table_, &QTableWidget::itemSelectionChanged, this, [this] {
    const QList<QTableWidgetItem*> cells = table_->selectedItems();
    if (!cells.isEmpty() && cells.front()->row() > 0) {
      emit stageChosen(table_->item(cells.front()->row(), 0)->data(Qt::UserRole).toString());
    }
  });
  setRun({});
}

void PeaksTable::setRun(const ShownRun& run) {
  if (!run.part || run.part->stages.empty()) {
    showMessage("Peaks", "The most that each stage held is listed here.");
    return;
  }
  const Profile& part = *run.part;
  StageProfile process{.name = "Whole process"};
  for (const auto& sample : part.recording.samples) {
    if (sample->seconds >= part.startSeconds && sample->seconds - part.startSeconds <= part.seconds) {
      process.heldBytes = sample->residentBytes;
      process.peakBytes = std::max(process.peakBytes, sample->residentBytes);
    }
  }
  std::vector<const StageProfile*> holders = {&process};
  for (const StageProfile& stage : part.stages) {
    if (stage.peakBytes > 0) {
      holders.push_back(&stage);
    }
  }
  std::ranges::stable_sort(holders.begin() + 1, holders.end(), std::greater(), &StageProfile::peakBytes);
  const QSignalBlocker blocker(table_);
  table_->setRowCount(static_cast<int>(holders.size()));
  table_->clearSelection();
  for (int row = 0; row < table_->rowCount(); ++row) {
    const StageProfile& holder = *holders[row];
    setCell(*table_, row, 0, toQString(holder.name)).setData(Qt::UserRole, toQString(holder.id));
    setCell(*table_, row, 1, toQString(formatBytes(static_cast<double>(holder.peakBytes))));
    setCell(*table_, row, 2, toQString(formatBytes(static_cast<double>(holder.heldBytes))));
    if (row > 0 && holder.id == run.selectedId) {
      table_->setRangeSelected({row, 0, row, 2}, true);
    }
  }
  showContent();
}

} // namespace millrace
