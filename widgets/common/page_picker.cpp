#include "widgets/common/page_picker.h"

#include <QHBoxLayout>
#include <QMenu>

namespace millrace {

QPushButton* rowButton(const QString& text, const QString& name, const char* role) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setProperty("role", role);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

PagePicker::PagePicker(QStackedWidget& pages) : pages_(&pages), row_(new QHBoxLayout(this)) {
  row_->setContentsMargins({});
  row_->setSpacing(1);
  connect(&pages, &QStackedWidget::currentChanged, this, &PagePicker::showChoice);
}

int PagePicker::addPage(const QString& title, QWidget* page, const QString& menu) {
  const auto choose = [this, page] {
    pages_->setCurrentWidget(page);
    showChoice();
  };
  QPushButton* button = menu.isEmpty() ? nullptr : findChild<QPushButton*>("pages " + menu);
  if (button == nullptr) {
    button = rowButton(title, menu.isEmpty() ? "page " + title : "pages " + menu, "page");
    button->setCheckable(true);
    button->setMenu(menu.isEmpty() ? nullptr : new QMenu(button));
    row_->addWidget(button);
  }
  if (menu.isEmpty()) {
    connect(button, &QPushButton::clicked, this, choose);
  } else {
    button->menu()->addAction(title, this, choose)->setObjectName("page " + title);
  }
  entries_.push_back({title, menu, button});
  const int index = pages_->addWidget(page);
  showChoice();
  return index;
}

void PagePicker::setCount(int index, qsizetype count) {
  entries_.at(index).count = count;
  showChoice();
}

void PagePicker::showChoice() {
  for (const Entry& entry : entries_) {
    entry.button->setChecked(false);
    entry.button->setText(!entry.menu.isEmpty() ? "  " + entry.menu
                          : entry.count > 0     ? QString("%1 (%2)").arg(entry.title).arg(entry.count)
                                                : entry.title);
  }
  if (pages_->currentIndex() < 0) {
    return;
  }
  const Entry& chosen = entries_.at(pages_->currentIndex());
  chosen.button->setChecked(true);
  if (!chosen.menu.isEmpty()) {
    chosen.button->setText("  " + chosen.menu + ": " + chosen.title);
  }
}

} // namespace millrace
