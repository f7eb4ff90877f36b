#include "widgets/report/slowest_table.h"

#include "engine/core/text.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include <QFileInfo>
#include <QHeaderView>

namespace millrace {

SlowestTable::SlowestTable()
    : EmptyState(plainTable("slowestTable", {"Slowest", "Done at", "File", "Record"})),
      table_(findChild<QTableWidget*>()) {
  table_->setAccessibleName("Slowest elements");
  table_->verticalHeader()->setDefaultSectionSize(23);
  table_->horizontalHeader()->setStretchLastSection(false);
  table_->horizontalHeader()->setSectionResizeMode(2, QHeaderView::Stretch);
  setStage(nullptr);
}

void SlowestTable::setStage(const StageProfile* stage) {
  if (stage == nullptr || stage->slowest.empty()) {
    showMessage("Slowest elements", stage == nullptr
                                        ? "They are listed here with their file and record."
                                        : "The stage’s slowest elements all lie outside this part of the run.");
    return;
  }
  table_->setRowCount(static_cast<int>(stage->slowest.size()));
  for (int row = 0; const SlowElement& element : stage->slowest) {
    const Origin& origin = element.origin;
    const QString path = origin.file != nullptr ? toQString(*origin.file) : QString();
    setCell(*table_, row, 0, toQString(formatDuration(element.latencySeconds)));
    setCell(*table_, row, 1, toQString(formatDuration(element.atSeconds)));
    setCell(*table_, row, 2, path.isEmpty() ? "not from a file" : QFileInfo(path).fileName())
        .setToolTip(plainToolTip(path));
    setCell(*table_, row++, 3,
            origin.record < 0 ? "–"
            : origin.isLine   ? QString("line %1").arg(origin.record + 1)
                              : QString::number(origin.record));
  }
  showContent();
}

} // namespace millrace
