#include "widgets/data/compression_view.h"

#include "engine/core/text.h"
#include "widgets/charts/bar_chart.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include <QGridLayout>

namespace millrace {

CompressionView::CompressionView()
    : table_(plainTable("compressionTable", {"Setting", "Size", "Of uncompressed", "Read", "Write"})),
      sizes_(new BarChart("sizeChart", "File size", theme().accent)),
      speeds_(new BarChart("speedChart", "Read speed", theme().good)) {
  for (int column = 0; column < 4; ++column) {
    table_->setColumnWidth(column, 136);
  }
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins({});
  grid->setSpacing(10);
  grid->addWidget(table_, 0, 0, 1, 2);
  grid->addWidget(sizes_, 1, 0);
  grid->addWidget(speeds_, 1, 1);
  grid->setRowStretch(0, 1);
  grid->setRowStretch(1, 1);
  grid->setColumnStretch(0, 1);
  grid->setColumnStretch(1, 1);
  setTrials({});
}

void CompressionView::setTrials(const std::vector<CompressionTrial>& trials) {
  table_->setRowCount(static_cast<int>(trials.size()));
  QList<LabelledBar> sizes;
  QList<LabelledBar> speeds;
  for (int row = 0; const CompressionTrial& trial : trials) {
    const auto bytes = static_cast<double>(trial.fileBytes);
    sizes.append({toQString(trial.label), bytes, toQString(formatBytes(bytes))});
    speeds.append({toQString(trial.label), trial.readRate, toQString(formatBytes(trial.readRate)) + "/s"});
    const QStringList cells = {sizes.back().label, sizes.back().text,
                               QString::number(100 * bytes / sizes.front().value, 'f', 1) + '%', speeds.back().text,
                               toQString(formatBytes(trial.writeRate)) + "/s"};
    for (int column = 0; column < cells.size(); ++column) {
      setCell(*table_, row, column, cells[column]);
    }
    ++row;
  }
  sizes_->setBars(sizes, "Press Compare to try each setting on your file.");
  speeds_->setBars(speeds, "Measured on one thread of this engine.");
}

} // namespace millrace
