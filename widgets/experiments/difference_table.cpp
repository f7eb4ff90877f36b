#include "widgets/experiments/difference_table.h"

#include "engine/core/text.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

namespace millrace {

namespace {

/// From -1 to 1.
constexpr int barLengthRole = Qt::UserRole;
constexpr int differenceColumn = 3;

class DifferenceBarDelegate final : public QStyledItemDelegate {
public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    const double half = (option.rect.width() - 12) / 2.0;
    const QPointF zero = QRectF(option.rect).center();
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->fillRect(QRectF(zero.x() - 0.5, option.rect.top(), 1, option.rect.height()), theme().border);
    painter->setBrush(inPresentTheme(index.data(Qt::ForegroundRole).value<QBrush>().color()));
    painter->drawRoundedRect(
        QRectF(zero.x(), zero.y() - 4, half * index.data(barLengthRole).toDouble(), 8).normalized(), 2, 2);
    painter->restore();
  }
};

QString changeText(const StageDifference& stage) {
  if (!stage.isInBaseline || !stage.isInCurrent) {
    return stage.isInCurrent ? "added" : "removed";
  }
  if (stage.work.isWithinNoise()) {
    return "within noise";
  }
  return stage.work.change() ? toQString(fmt::format("{:+.0f}%", 100 * *stage.work.change())) : "more";
}

} // namespace

DifferenceTable::DifferenceTable()
    : EmptyState(plainTable("differenceTable", {"Work per element", "Baseline", "This run", "Less | more", "Change"})),
      table_(findChild<QTableWidget*>()) {
  table_->setItemDelegateForColumn(differenceColumn, new DifferenceBarDelegate(table_));
  table_->verticalHeader()->setDefaultSectionSize(23);
  QHeaderView* header = table_->horizontalHeader();
  header->setStretchLastSection(false);
  header->setSectionResizeMode(QHeaderView::ResizeToContents);
  header->setSectionResizeMode(0, QHeaderView::Stretch);
  for (const int column : {1, 2, 4}) {
    table_->horizontalHeaderItem(column)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
  }
  table_->horizontalHeaderItem(differenceColumn)->setTextAlignment(Qt::AlignCenter);
  connect(table_, &QTableWidget::cellClicked, this,
          [this](int row) { emit stageChosen(table_->item(row, 0)->data(Qt::UserRole).toString()); });
}

void DifferenceTable::setComparison(const Comparison& comparison) {
  table_->horizontalHeaderItem(1)->setText(toQString(comparison.baselineTitle));
  table_->horizontalHeaderItem(2)->setText(toQString(comparison.currentTitle));
  double largest = 1e-12;
  for (const StageDifference& stage : comparison.stages) {
    largest = std::max({largest, stage.work.before, stage.work.after});
  }
  // The table is short, so the largest differences come first.
  std::vector<StageDifference> stages = comparison.stages;
  std::ranges::stable_sort(stages, std::greater(),
                           [](const StageDifference& stage) { return std::abs(stage.work.after - stage.work.before); });
  table_->setRowCount(static_cast<int>(stages.size()));
  for (int row = 0; row < table_->rowCount(); ++row) {
    const StageDifference& stage = stages[row];
    const Difference& work = stage.work;
    const auto figure = [&](int column, const QString& text) -> QTableWidgetItem& {
      QTableWidgetItem& cell = setCell(*table_, row, column, text);
      cell.setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
      return cell;
    };
    // A large change in a stage that costs next to nothing should not draw the eye.
    const bool isMinor = work.isWithinNoise() || std::abs(work.after - work.before) < 0.01 * largest;
    const QColor color = isMinor ? theme().muted : work.after < work.before ? theme().good : theme().hot;
    setCell(*table_, row, 0, toQString(stage.name)).setData(Qt::UserRole, toQString(stage.id));
    figure(1, stage.isInBaseline ? toQString(formatDuration(work.before)) : "–");
    figure(2, stage.isInCurrent ? toQString(formatDuration(work.after)) : "–");
    figure(differenceColumn, {}).setData(barLengthRole, (work.after - work.before) / largest);
    figure(4, changeText(stage));
    for (const int column : {differenceColumn, 4}) {
      table_->item(row, column)->setForeground(color);
      table_->item(row, column)
          ->setToolTip(plainToolTip(toQString(fmt::format(
              "Work for each output element: {} → {}, with noise of ±{}\np50: {} → {}\nMemory held at most: {} → {}",
              formatDuration(work.before), formatDuration(work.after), formatDuration(work.noise),
              formatDuration(stage.p50.before), formatDuration(stage.p50.after), formatBytes(stage.peakBytes.before),
              formatBytes(stage.peakBytes.after)))));
    }
  }
  showContent();
}

} // namespace millrace
