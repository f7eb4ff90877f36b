#include "app/desktop/profile_panel.h"

#include <QBoxLayout>
#include <QPushButton>

namespace millrace {

ProfilePanel::ProfilePanel(Workspace& workspace) : list_(new QVBoxLayout), pages_(new QStackedWidget) {
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(8, 0, 11, 10);
  layout->setSpacing(8);
  layout->addLayout(list_);
  layout->addWidget(pages_, 1);
  list_->setSpacing(1);
  list_->addStretch();
  connect(&choices_, &QButtonGroup::idClicked, pages_, &QStackedWidget::setCurrentIndex);
  addProfilePages(*this, workspace);
  showPage(0);
}

int ProfilePanel::addPage(const QString& title, const QList<QWidget*>& views) {
  auto* page = new QWidget;
  auto* layout = new QHBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(11);
  for (QWidget* view : views) {
    layout->addWidget(view, 1);
  }
  const int index = pages_->addWidget(page);
  auto* choice = new QPushButton(title);
  choice->setObjectName("page " + title);
  choice->setProperty("role", "page");
  choice->setCheckable(true);
  choice->setFocusPolicy(Qt::TabFocus);
  choices_.addButton(choice, index);
  list_->insertWidget(index, choice);
  return index;
}

void ProfilePanel::showPage(int index) { choices_.button(index)->click(); }

} // namespace millrace
