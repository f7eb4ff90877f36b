#include "widgets/elements/elements_view.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include <QEvent>
#include <QGridLayout>
#include <QHeaderView>
#include <QStyledItemDelegate>

namespace millrace {

namespace {

class SampleCardDelegate final : public QStyledItemDelegate {
public:
  SampleCardDelegate(const ElementPreview& preview, QListWidget* grid)
      : QStyledItemDelegate(grid), preview_(&preview), grid_(grid) {}

  /// A whole card fits in a low panel.
  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
    const ElementSample& sample = preview_->samples.at(index.row());
    return {sample.images.size() == 1 ? 152 : 304, std::clamp(grid_->height(), 120, 188)};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const ElementSample& sample = preview_->samples.at(index.row());
    const QRectF card = QRectF(option.rect).adjusted(0.5, 0.5, -6.5, -6.5);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(option.state.testFlag(QStyle::State_HasFocus) ? theme().accent : theme().well);
    painter->setBrush(theme().well);
    painter->drawRoundedRect(card, 8, 8);
    painter->setFont(uiFont(12));
    paintSample(*painter, card.adjusted(7, 7, -7, -52), sample);
    const QRectF line(card.left() + 6, card.bottom() - 49, card.width() - 12, 16);
    drawElided(*painter, line, sample.caption, theme().text, Qt::AlignHCenter);
    painter->setFont(uiFont(11));
    const bool hasOrigin = !sample.origin.isEmpty();
    drawElided(*painter, line.translated(0, 16),
               hasOrigin ? sample.origin.section(", ", 0, 0) : "element " + sample.index, theme().muted,
               Qt::AlignHCenter);
    drawElided(*painter, line.translated(0, 30), sample.origin.section(", ", 1), theme().muted, Qt::AlignHCenter);
    painter->restore();
  }

private:
  const ElementPreview* preview_;
  const QListWidget* grid_;
};

QPushButton* elementsButton(const QString& name, const QString& text, const QString& help) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setToolTip(help);
  return button;
}

} // namespace

ElementsView::ElementsView()
    : heading_(new ElidedLabel("muted")),
      switch_(elementsButton("switchElements", "Show table", "Switch between pictures and values")),
      restart_(elementsButton("restartElements", "Restart", "Read again from the first element")),
      step_(elementsButton("stepElements", "Step forward", "Read the next elements")), grid_(new QListWidget),
      table_(plainTable("elementTable")), views_(new QStackedWidget), state_(new EmptyState(views_)),
      summary_(new SummaryCard) {
  grid_->setObjectName("elementGrid");
  grid_->setAccessibleName("Elements as pictures");
  grid_->setViewMode(QListView::IconMode);
  grid_->setMovement(QListView::Static);
  grid_->setResizeMode(QListView::Adjust);
  grid_->setSelectionMode(QAbstractItemView::NoSelection);
  grid_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  grid_->setItemDelegate(new SampleCardDelegate(preview_, grid_));
  table_->setAccessibleName("Elements as a table");
  table_->horizontalHeader()->setMaximumSectionSize(560);
  views_->addWidget(grid_);
  views_->addWidget(table_);
  heading_->setContentsMargins(4, 0, 0, 0);
  auto* bar = new QHBoxLayout;
  bar->addWidget(heading_, 1);
  for (QPushButton* button : {switch_, restart_, step_}) {
    bar->addWidget(button);
  }
  auto* layout = new QGridLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(6);
  layout->addLayout(bar, 0, 0);
  layout->addWidget(state_, 1, 0);
  layout->addWidget(summary_, 0, 1, 2, 1);
  layout->setRowStretch(1, 1);
  layout->setColumnStretch(0, 1);
  connect(step_, &QPushButton::clicked, this, &ElementsView::stepRequested);
  connect(restart_, &QPushButton::clicked, this, &ElementsView::restartRequested);
  connect(switch_, &QPushButton::clicked, this, [this] {
    prefersTable_ = !prefersTable_;
    showSamples();
  });
  setPreview({});
}

void ElementsView::setPreview(const ElementPreview& preview) {
  grid_->clear();
  preview_ = preview;
  restart_->setEnabled(preview.canRestart);
  step_->setEnabled(preview.canStep);
  summary_->setVisible(!preview.samples.empty());
  if (preview.samples.empty()) {
    heading_->setFullText(preview.stageName.isEmpty() ? QString()
                                                      : QString("“%1”: %2").arg(preview.stageName, preview.spec));
  } else {
    heading_->setFullText(
        QString("%1 of “%2”. %3 %4").arg(preview.extent, preview.stageName, preview.note, preview.spec));
    summary_->setPreview(preview);
  }
  showSamples();
}

void ElementsView::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange && table_->rowCount() > 0) {
    fillTable();
  }
  QWidget::changeEvent(event);
}

void ElementsView::showSamples() {
  grid_->clear();
  table_->setRowCount(0);
  switch_->setVisible(preview_.hasImages());
  switch_->setText(prefersTable_ ? "Show pictures" : "Show table");
  if (preview_.samples.empty()) {
    state_->showMessage(preview_.isFailure ? "No elements to show" : "", preview_.note);
    return;
  }
  if (preview_.hasImages() && !prefersTable_) {
    fillGrid();
  } else {
    fillTable();
  }
  state_->showContent();
}

void ElementsView::fillGrid() {
  for (const ElementSample& sample : preview_.samples) {
    auto* item = new QListWidgetItem(sample.caption + sample.error, grid_);
    item->setToolTip(plainToolTip(
        ("Element " + sample.index + '\n' + sample.values.join('\n') + sample.error + '\n' + sample.fullOrigin)
            .trimmed()));
  }
  views_->setCurrentWidget(grid_);
}

void ElementsView::fillTable() {
  const QStringList columns = QStringList("Element") + preview_.leafNames + QStringList("Origin");
  table_->clearSpans();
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
  for (int row = 0; row < table_->rowCount(); ++row) {
    if (const ElementSample& sample = preview_.samples[row]; !sample.error.isEmpty()) {
      setCell(*table_, row, 1, sample.error + (sample.origin.isEmpty() ? QString() : " (" + sample.origin + ')'))
          .setForeground(theme().error);
      table_->setSpan(row, 1, 1, table_->columnCount() - 1);
    }
  }
  views_->setCurrentWidget(table_);
}

} // namespace millrace
