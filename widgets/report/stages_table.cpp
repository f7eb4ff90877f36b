#include "widgets/report/stages_table.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/report/stage_columns.h"
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

namespace millrace {

namespace {

constexpr int stageIdRole = Qt::UserRole;
constexpr int shareRole = Qt::UserRole + 1;
constexpr int barColorRole = Qt::UserRole + 2;
constexpr int shareColumn = 1;

class ShareBarDelegate final : public QStyledItemDelegate {
public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    QRectF bar(option.rect.left() + 4, option.rect.center().y() - 3, option.rect.width() - 54, 8);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->setBrush(blended(theme().well, theme().border, 0.6F));
    painter->drawRoundedRect(bar, 4, 4);
    bar.setWidth(std::max(4.0, bar.width() * index.data(shareRole).toDouble()));
    painter->setBrush(inPresentTheme(index.data(barColorRole).value<QColor>()));
    painter->drawRoundedRect(bar, 4, 4);
    painter->restore();
  }
};

QStringList stageColumnTitles() {
  QStringList titles = {"Stage"};
  for (const StageColumn& column : stageColumns()) {
    titles << column.title;
  }
  return titles;
}

} // namespace

StagesTable::StagesTable()
    : EmptyState(plainTable("stagesTable", stageColumnTitles())), table_(findChild<QTableWidget*>()) {
  table_->setAccessibleName("Figures of each stage");
  table_->setProperty("role", "dense");
  table_->setItemDelegateForColumn(shareColumn, new ShareBarDelegate(table_));
  table_->verticalHeader()->setMinimumSectionSize(20);
  table_->verticalHeader()->setDefaultSectionSize(20);
  QHeaderView* header = table_->horizontalHeader();
  header->setStretchLastSection(false);
  table_->horizontalHeaderItem(0)->setToolTip("In the order of the pipeline. Click any title to sort by it.");
  for (int column = 1; column < table_->columnCount(); ++column) {
    table_->horizontalHeaderItem(column)->setToolTip(stageColumns()[column - 1].meaning);
    table_->horizontalHeaderItem(column)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    table_->horizontalHeaderItem(column)->setData(Qt::InitialSortOrderRole, Qt::DescendingOrder);
  }
  header->setSortIndicator(0, Qt::AscendingOrder);
  connect(header, &QHeaderView::sortIndicatorChanged, this, &StagesTable::fill);
  connect(header, &QHeaderView::geometriesChanged, this, &StagesTable::fitColumns, Qt::QueuedConnection);
  connect(table_, &QTableWidget::itemSelectionChanged, this, [this] {
    if (const QList<QTableWidgetItem*> cells = table_->selectedItems(); !cells.isEmpty()) {
      emit stageChosen(table_->item(cells.front()->row(), 0)->data(stageIdRole).toString());
    }
  });
  fill();
}

void StagesTable::setRun(const ShownRun& run) {
  const bool isNewSelection = run.selectedId != run_.selectedId;
  run_ = run;
  fill();
  if (const QList<QTableWidgetItem*> cells = table_->selectedItems(); isNewSelection && !cells.isEmpty()) {
    table_->scrollTo(table_->model()->index(cells.front()->row(), std::max(table_->columnAt(0), 0)));
  }
}

std::vector<const StageProfile*> StagesTable::sortedStages() const {
  const Profile& part = *run_.part;
  const int column = table_->horizontalHeader()->sortIndicatorSection();
  const double sign = table_->horizontalHeader()->sortIndicatorOrder() == Qt::AscendingOrder ? 1 : -1;
  const auto rankOf = [&](const StageProfile& stage) {
    const auto position = static_cast<double>(&stage - part.stages.data());
    return std::pair(sign * (column <= 0 ? position : stageColumns()[column - 1].cellOf(stage).sortKey), position);
  };
  using Rank = std::pair<double, double>;
  std::map<std::tuple<Rank, bool, Rank>, const StageProfile*> ranked;
  for (const StageProfile& stage : part.stages) {
    const StageProfile* holder = stage.enclosingId.empty() ? nullptr : part.findStage(outermostIdOf(part, stage.id));
    ranked[{rankOf(holder != nullptr ? *holder : stage), holder != nullptr, rankOf(stage)}] = &stage;
  }
  std::vector<const StageProfile*> stages;
  for (const auto& [rank, stage] : ranked) {
    stages.push_back(stage);
  }
  return stages;
}

void StagesTable::fill() {
  if (!run_.part || run_.part->stages.empty()) {
    showMessage("No profile yet", "Press F5 to measure the elements, work, waiting and latency of every stage.");
    return;
  }
  const QSignalBlocker blocker(table_);
  const Verdict& verdict = run_.part->verdict;
  table_->setRowCount(static_cast<int>(run_.part->stages.size()));
  table_->clearSelection();
  for (int row = 0; const StageProfile* stage : sortedStages()) {
    fillName(row, *stage);
    for (int column = 1; column < table_->columnCount(); ++column) {
      const StageCell figure = stageColumns()[column - 1].cellOf(*stage);
      QTableWidgetItem& cell = setCell(*table_, row, column, figure.text.empty() ? "–" : toQString(figure.text));
      cell.setToolTip(figure.text.empty() ? QString() : toQString(figure.detail));
      cell.setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
      cell.setForeground(figure.text.empty() ? theme().faint : figure.isAutotuned ? theme().accent : theme().text);
    }
    table_->item(row, shareColumn)->setData(shareRole, stage->workShare);
    table_->item(row, shareColumn)
        ->setData(barColorRole, stage->id == verdict.bottleneckId && !verdict.keepsUp ? theme().hot : theme().good);
    if (stage->id == run_.selectedId) {
      table_->selectionModel()->setCurrentIndex(table_->model()->index(row, std::max(table_->currentColumn(), 0)),
                                                QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    }
    ++row;
  }
  fitColumns();
  showContent();
}

void StagesTable::fillName(int row, const StageProfile& stage) {
  QString text = (stage.enclosingId.empty() ? "" : "  ↳ ") + toQString(stage.name);
  QString detail = toQString(stage.name + " (" + stage.op + ")");
  if (const StageProfile* holder = run_.part->findStage(stage.enclosingId)) {
    detail += "\nInside the function of “" + toQString(holder->name) + "”.";
  }
  if (stage.isAdded) {
    text += " · added";
    detail += "\nA rewrite or auto-sharding added it.";
  }
  if (!stage.fusedInto.empty()) {
    text += " · fused";
    detail += "\nFused with “" + toQString(stage.fusedInto) + "”, in whose tasks it ran.";
  }
  if (stage.isSampled) {
    text += " ≈";
    detail += "\nIts times and bytes come from a sample of its calls.";
  }
  QTableWidgetItem& cell = setCell(*table_, row, 0, text);
  cell.setToolTip(plainToolTip(detail));
  cell.setData(stageIdRole, toQString(stage.id));
  cell.setForeground(stage.isAdded ? theme().muted : theme().text);
}

/// A column in which no stage has a figure gives its room to the others.
void StagesTable::fitColumns() {
  constexpr int padding = 11;
  const QFontMetrics cellFont(uiFont(12));
  const QFontMetrics titleFont(uiFont(11));
  const QHeaderView* header = table_->horizontalHeader();
  std::vector<int> widths;
  for (int column = 0; column < table_->columnCount(); ++column) {
    const QString title = column == 0 ? "Stage" : stageColumns()[column - 1].title;
    int widest = 0;
    for (int row = 0; row < table_->rowCount(); ++row) {
      const QString text = table_->item(row, column)->text();
      widest = std::max(widest, text == "–" ? 0 : cellFont.horizontalAdvance(text));
    }
    const char* arrow = header->sortIndicatorOrder() == Qt::AscendingOrder ? " ↑" : " ↓";
    const QString shownTitle = title + (column == header->sortIndicatorSection() &&
                                                (column > 0 || header->sortIndicatorOrder() == Qt::DescendingOrder)
                                            ? arrow
                                            : "");
    table_->horizontalHeaderItem(column)->setText(shownTitle);
    table_->setColumnHidden(column, widest == 0);
    widths.push_back(
        widest == 0 ? 0
        : column == shareColumn
            ? 104
            : std::min(std::max(widest, titleFont.size(0, shownTitle).width()) + padding + (column == 0 ? 4 : 0), 190));
  }
  const int spare = std::max(table_->viewport()->width() - std::accumulate(widths.begin(), widths.end(), 0), 0);
  const int shown = table_->columnCount() - header->hiddenSectionCount();
  for (int column = 0; column < table_->columnCount(); ++column) {
    if (widths[column] > 0) {
      table_->setColumnWidth(column, widths[column] + spare / (shown + 4) * (column == shareColumn ? 5 : 1));
    }
  }
}

} // namespace millrace
