#include "widgets/report/stages_table.h"

#include "engine/core/text.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

namespace millrace {

namespace {

constexpr int sortKeyRole = Qt::UserRole;
constexpr int stageIdRole = Qt::UserRole + 1;
constexpr int barColorRole = Qt::UserRole + 2;
constexpr int shareColumn = 2;

class SortedCell final : public QTableWidgetItem {
public:
  bool operator<(const QTableWidgetItem& other) const override {
    return QVariant::compare(data(sortKeyRole), other.data(sortKeyRole)) == QPartialOrdering::Less;
  }
};

class ShareBarDelegate final : public QStyledItemDelegate {
public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    QRectF bar(option.rect.left() + 8, option.rect.center().y() - 3, option.rect.width() - 68, 8);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->setBrush(theme().card);
    painter->drawRoundedRect(bar, 4, 4);
    bar.setWidth(std::max(4.0, bar.width() * index.data(sortKeyRole).toDouble()));
    painter->setBrush(inPresentTheme(index.data(barColorRole).value<QColor>()));
    painter->drawRoundedRect(bar, 4, 4);
    painter->restore();
  }
};

} // namespace

StagesTable::StagesTable()
    : EmptyState(plainTable("stagesTable", {"Stage", "Op", "Share of work", "Elements", "Bytes", "Work", "Input wait",
                                            "p50", "p99", "Threads", "Buffer"})),
      table_(findChild<QTableWidget*>()) {
  table_->setItemDelegateForColumn(shareColumn, new ShareBarDelegate(table_));
  QHeaderView* header = table_->horizontalHeader();
  header->setStretchLastSection(false);
  header->setSectionResizeMode(QHeaderView::Stretch);
  for (int column = 0; column < table_->columnCount(); ++column) {
    if (column > shareColumn) {
      table_->horizontalHeaderItem(column)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    } else {
      header->setSectionResizeMode(column, QHeaderView::Interactive);
      table_->setColumnWidth(column, column == shareColumn ? 200 : 150);
    }
  }
  header->setSortIndicator(0, Qt::AscendingOrder);
  connect(table_, &QTableWidget::cellClicked, this,
          [this](int row) { emit stageChosen(table_->item(row, 0)->data(stageIdRole).toString()); });
  setProfile(nullptr);
}

void StagesTable::setProfile(const Profile* profile) {
  if (profile == nullptr || profile->stages.empty()) {
    showMessage("No profile yet", "Press F5 to measure the elements, work, waiting and latency of every stage.");
    return;
  }
  table_->setSortingEnabled(false);
  table_->setRowCount(static_cast<int>(profile->stages.size()));
  for (int row = 0; row < table_->rowCount(); ++row) {
    const StageProfile& stage = profile->stages[row];
    fillRow(row, stage, stage.id == profile->verdict.bottleneckId && !profile->verdict.keepsUp);
  }
  table_->setSortingEnabled(true);
  setSelectedStage(selectedId_);
  showContent();
}

void StagesTable::fillRow(int row, const StageProfile& stage, bool isBottleneck) {
  int column = 0;
  const auto add = [&](const std::string& text, const QVariant& sortKey) -> QTableWidgetItem& {
    if (table_->item(row, column) == nullptr) {
      table_->setItem(row, column, new SortedCell);
    }
    QTableWidgetItem& cell = setCell(*table_, row, column, toQString(text));
    cell.setData(sortKeyRole, sortKey);
    cell.setTextAlignment((column++ < shareColumn ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    return cell;
  };
  add(stage.name, row).setData(stageIdRole, toQString(stage.enclosingId.empty() ? stage.id : stage.enclosingId));
  add(stage.op, toQString(stage.op)).setForeground(theme().muted);
  add(fmt::format("{:.1f}%", 100 * stage.workShare), stage.workShare)
      .setData(barColorRole, isBottleneck ? theme().hot : theme().good);
  add(QLocale(QLocale::English).toString(qint64{stage.elements}).toStdString(), qint64{stage.elements});
  add(formatBytes(static_cast<double>(stage.bytes)), qint64{stage.bytes});
  for (const double seconds :
       {stage.workSeconds, stage.waitSeconds, stage.latency.percentile(0.5), stage.latency.percentile(0.99)}) {
    add(seconds > 0 ? formatDuration(seconds) : "–", seconds);
  }
  const auto addSize = [&](std::int64_t size, bool isTuned, const char* none) {
    QTableWidgetItem& cell = add(size == 0 ? none : fmt::format("{}{}", isTuned ? "auto → " : "", size), qint64{size});
    cell.setForeground(size > 0 && isTuned ? theme().accent : theme().text);
    if (size > 0 && isTuned) {
      cell.setToolTip(QString("AUTOTUNE chose %1.").arg(size));
    }
  };
  // A prefetch always has one thread; only its buffer is tuned.
  addSize(stage.parallelism, stage.isAutotuned && stage.op != "prefetch", "consumer’s");
  addSize(stage.bufferCapacity, stage.isAutotuned, "–");
}

void StagesTable::setSelectedStage(const QString& id) {
  selectedId_ = id;
  table_->clearSelection();
  for (int row = 0; row < table_->rowCount(); ++row) {
    if (table_->item(row, 0)->data(stageIdRole) == id) {
      table_->setRangeSelected({row, 0, row, table_->columnCount() - 1}, true);
      return;
    }
  }
}

} // namespace millrace
