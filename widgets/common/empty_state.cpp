#include "widgets/common/empty_state.h"

#include "widgets/common/plain_text.h"
#include <QVBoxLayout>

namespace millrace {

EmptyState::EmptyState(QWidget* content) : title_(wrappedLabel({}, "heading")), hint_(wrappedLabel({}, "muted")) {
  auto* message = new QWidget;
  auto* layout = new QVBoxLayout(message);
  layout->setContentsMargins(24, 4, 24, 4);
  layout->addStretch();
  for (QLabel* label : {title_, hint_}) {
    label->setAlignment(Qt::AlignCenter);
    layout->addWidget(label);
  }
  layout->addStretch();
  addWidget(content);
  addWidget(message);
}

void EmptyState::showMessage(const QString& title, const QString& hint) {
  title_->setText(title);
  title_->setVisible(!title.isEmpty());
  hint_->setText(hint);
  setCurrentIndex(1);
}

} // namespace millrace
