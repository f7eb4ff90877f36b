#include "widgets/advice/advice_view.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/experiments/controls.h"
#include <QBoxLayout>
#include <QHeaderView>
#include <QScrollArea>

namespace millrace {

QColor fidelityColor(Fidelity fidelity) { return fidelity == Fidelity::Exact ? theme().good : theme().warning; }

AdviceView::AdviceView()
    : list_(plainTable("adviceList", {"Change", "Estimate"})), evidence_(wrappedLabel({}, "muted")),
      promise_(wrappedLabel()), change_(new ChangeView) {
  list_->setWordWrap(true);
  list_->horizontalHeader()->setStretchLastSection(false);
  list_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
  list_->horizontalHeader()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
  list_->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  list_->verticalHeader()->setMinimumSectionSize(28);
  connect(list_->horizontalHeader(), &QHeaderView::sectionResized, list_, &QTableWidget::resizeRowsToContents);
  connect(list_, &QTableWidget::currentCellChanged, this, &AdviceView::showItem);
  connect(change_, &ChangeView::stageChosen, this, &AdviceView::stageChosen);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(9);
  for (const auto& [part, share] : {std::pair<QWidget*, int>(list_, 28), {makeDetails(), 24}, {change_, 48}}) {
    part->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    layout->addWidget(part, share);
  }
}

QWidget* AdviceView::makeDetails() {
  evidence_->setObjectName("adviceEvidence");
  evidence_->setAlignment(Qt::AlignTop);
  evidence_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  promise_->setObjectName("advicePromise");
  promise_->setToolTip("The gain comes from a model of TensorFlow’s costs. Tune measures it.");
  auto* scroller = new QScrollArea;
  scroller->setAccessibleName("Evidence");
  scroller->setProperty("role", "card");
  scroller->setWidget(evidence_);
  scroller->setWidgetResizable(true);
  evidence_->setAutoFillBackground(false);
  scroller->viewport()->setAutoFillBackground(false);
  auto* footer = new QHBoxLayout;
  footer->addWidget(promise_, 1);
  footer->addWidget(actionButton("applyAdvice", "Apply", "Makes this change, as one undo step",
                                 [this] { emit applyRequested(list_->currentRow()); }),
                    0, Qt::AlignBottom);
  auto* layout = new QVBoxLayout;
  layout->addWidget(scroller, 1);
  layout->addLayout(footer);
  return cardAround(layout);
}

void AdviceView::setItems(std::vector<ShownAdvice> items) {
  list_->setRowCount(0);
  items_ = std::move(items);
  list_->setRowCount(static_cast<int>(items_.size()));
  for (int row = 0; const ShownAdvice& item : items_) {
    const Advice& advice = item.advice;
    QTableWidgetItem& title = setCell(*list_, row, 0, toQString(advice.title));
    title.setToolTip(plainToolTip(title.text() + ": " + toQString(fidelityText(advice.fidelity))));
    if (advice.fidelity != Fidelity::Exact) {
      title.setIcon(themedIcon("warning", fidelityColor(advice.fidelity)));
    }
    setCell(*list_, row++, 1,
            advice.gain >= 1.05 ? QString::number(advice.gain, 'f', advice.gain < 10 ? 1 : 0) + "×" : "–")
        .setToolTip(plainToolTip(toQString(advice.gainText)));
  }
  list_->setCurrentCell(0, 0);
}

void AdviceView::showItem(int index) {
  if (index < 0) {
    return;
  }
  const Advice& advice = items_.at(index).advice;
  const auto sentence = [](std::string_view text) {
    return toQString(text.substr(0, 1)).toUpper() + toQString(text.substr(1)) + '.';
  };
  evidence_->setText(toQString(advice.source.empty() ? advice.evidence : advice.source + ": " + advice.evidence));
  promise_->setText("Estimate: " + toQString(advice.gainText) + ".\n" + sentence(fidelityText(advice.fidelity)));
  change_->setChange(items_[index].change);
}

} // namespace millrace
