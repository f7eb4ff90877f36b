#include "widgets/common/notice_bar.h"

#include <QHBoxLayout>

namespace millrace {

NoticeBar::NoticeBar(const QString& name) : text_(new ElidedLabel) {
  setObjectName(name);
  setProperty("role", "notice");
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(14, 5, 10, 5);
  layout->addWidget(text_, 1);
  for (std::size_t index = 0; index < buttons_.size(); ++index) {
    buttons_[index] = new QPushButton(index == 0 ? "Yes" : "No");
    buttons_[index]->setObjectName(name + buttons_[index]->text());
    layout->addWidget(buttons_[index]);
    connect(buttons_[index], &QPushButton::clicked, this, [this, index] {
      hide();
      std::exchange(answers_[index], {}).action();
    });
  }
  hide();
}

void NoticeBar::ask(const QString& text, Answer yes, Answer no) {
  text_->setFullText(text);
  setAccessibleName(text);
  buttons_[0]->setText(yes.label);
  buttons_[1]->setText(no.label);
  answers_ = {std::move(yes), std::move(no)};
  show();
}

} // namespace millrace
