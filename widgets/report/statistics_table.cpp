#include "widgets/report/statistics_table.h"

#include "engine/core/text.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QHeaderView>
#include <cmath>

namespace millrace {

namespace {

constexpr int firstFigureColumn = 2;

QString statisticFigure(double value) {
  return value == std::round(value) ? QLocale(QLocale::English).toString(value, 'f', 0)
                                    : toQString(formatQuantity(value));
}

QStringList cellsOfStatistic(const Statistic& statistic) {
  QStringList cells = {toQString(statistic.name)};
  if (statistic.kind != Statistic::Kind::Histogram) {
    return cells << (statistic.kind == Statistic::Kind::Scalar ? "scalar" : "counter")
                 << statisticFigure(statistic.value);
  }
  cells << "histogram" << "";
  for (const double figure : {static_cast<double>(statistic.count), statistic.min, statistic.mean, statistic.p50,
                              statistic.p99, statistic.max}) {
    cells << statisticFigure(figure);
  }
  return cells;
}

} // namespace

StatisticsTable::StatisticsTable()
    : EmptyState(plainTable(
          "statistics", {"Statistic (latencies in µs)", "Kind", "Value", "Count", "Min", "Mean", "p50", "p99", "Max"})),
      table_(findChild<QTableWidget*>()) {
  table_->horizontalHeader()->setStretchLastSection(false);
  table_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
  for (int column = firstFigureColumn; column < table_->columnCount(); ++column) {
    table_->horizontalHeaderItem(column)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
  }
  setProfile(nullptr);
}

void StatisticsTable::setProfile(const Profile* profile) {
  if (profile == nullptr || profile->statistics.empty()) {
    showMessage("No statistics", "In the Options tab, set Aggregator to true, and Latency all edges too for a "
                                 "histogram after every stage. Then press F5.");
    return;
  }
  table_->setRowCount(static_cast<int>(profile->statistics.size()));
  for (int row = 0; row < table_->rowCount(); ++row) {
    const QStringList cells = cellsOfStatistic(profile->statistics[row]);
    for (int column = 0; column < table_->columnCount(); ++column) {
      setCell(*table_, row, column, cells.value(column))
          .setTextAlignment((column < firstFigureColumn ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    }
    table_->item(row, 1)->setForeground(theme().muted);
  }
  showContent();
}

} // namespace millrace
