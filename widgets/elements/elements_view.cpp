#include "widgets/elements/elements_view.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include "widgets/elements/preview_strip.h"
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

namespace millrace {

namespace {

class SampleCardDelegate final : public QStyledItemDelegate {
public:
  SampleCardDelegate(const ElementPreview& preview, QObject* parent)
      : QStyledItemDelegate(parent), preview_(&preview) {}

  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
    return {172, 188};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const ElementSample& sample = preview_->samples.at(index.row());
    const QRectF card = QRectF(option.rect).adjusted(0, 0, -8, -8);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->setBrush(theme().well);
    painter->drawRoundedRect(card, 8, 8);
    paintThumbnail(*painter, card.adjusted(8, 8, -8, -58), sample.image);
    const QRectF line(card.left() + 8, card.bottom() - 54, card.width() - 16, 16);
    painter->setFont(uiFont(12));
    drawElided(*painter, line, sample.caption, theme().text, Qt::AlignHCenter);
    painter->setFont(uiFont(11));
    drawElided(*painter, line.translated(0, 17), sample.origin.section(", ", 0, 0), theme().muted, Qt::AlignHCenter);
    drawElided(*painter, line.translated(0, 32), sample.origin.section(", ", 1), theme().muted, Qt::AlignHCenter);
    painter->restore();
  }

private:
  const ElementPreview* preview_;
};

} // namespace

ElementsView::ElementsView()
    : heading_(new ElidedLabel("muted")), grid_(new QListWidget), table_(plainTable("elementTable")),
      views_(new QStackedWidget), state_(new EmptyState(views_)) {
  grid_->setObjectName("elementGrid");
  grid_->setViewMode(QListView::IconMode);
  grid_->setMovement(QListView::Static);
  grid_->setResizeMode(QListView::Adjust);
  grid_->setSelectionMode(QAbstractItemView::NoSelection);
  grid_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  grid_->setItemDelegate(new SampleCardDelegate(preview_, grid_));
  table_->horizontalHeader()->setMaximumSectionSize(760);
  views_->addWidget(grid_);
  views_->addWidget(table_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  heading_->setContentsMargins(4, 0, 0, 0);
  layout->addWidget(heading_);
  layout->addWidget(state_, 1);
}

void ElementsView::setPreview(const ElementPreview& preview) {
  grid_->clear();
  table_->setRowCount(0);
  preview_ = preview;
  heading_->setVisible(!preview.samples.empty());
  if (preview.samples.empty()) {
    state_->showMessage(preview.isFailure ? "No elements to show" : "", preview.note);
    return;
  }
  heading_->setFullText(QString("The first output of “%1”: %2. %3").arg(preview.stageName, preview.spec, preview.note));
  if (preview.hasImages()) {
    fillGrid();
  } else {
    fillTable();
  }
  state_->showContent();
}

void ElementsView::fillGrid() {
  for (const ElementSample& sample : preview_.samples) {
    auto* item = new QListWidgetItem(sample.caption, grid_);
    item->setToolTip(plainToolTip(
        ("Element " + sample.index + '\n' + sample.values.join('\n') + '\n' + sample.fullOrigin).trimmed()));
  }
  views_->setCurrentWidget(grid_);
}

void ElementsView::fillTable() {
  const QStringList columns = QStringList("Element") + preview_.leafNames + QStringList("Origin");
  table_->setColumnCount(static_cast<int>(columns.size()));
  table_->setHorizontalHeaderLabels(columns);
  table_->setRowCount(static_cast<int>(preview_.samples.size()));
  for (int row = 0; row < table_->rowCount(); ++row) {
    const ElementSample& sample = preview_.samples[row];
    setCell(*table_, row, 0, sample.index).setForeground(theme().muted);
    for (int leaf = 0; leaf < sample.values.size(); ++leaf) {
      setCell(*table_, row, leaf + 1, sample.values[leaf]).setFont(codeFont());
    }
    QTableWidgetItem& origin = setCell(*table_, row, table_->columnCount() - 1, sample.origin);
    origin.setForeground(theme().muted);
    origin.setToolTip(plainToolTip(sample.fullOrigin));
  }
  table_->resizeColumnsToContents();
  views_->setCurrentWidget(table_);
}

} // namespace millrace
