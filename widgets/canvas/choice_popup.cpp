#include "widgets/canvas/choice_popup.h"

#include "widgets/common/theme.h"
#include <QApplication>
#include <QLayout>
#include <QPainter>

namespace millrace {

ChoicePopup::ChoicePopup(QWidget& owner, const QPoint& position, std::vector<Choice> choices, const QString& subject)
    : ChoiceList(std::move(choices), subject, new QListWidget) {
  QWidget* top = owner.window();
  setParent(top);
  setObjectName("choicePopup");
  setAttribute(Qt::WA_DeleteOnClose);
  layout()->setContentsMargins(8, 8, 8, 8);
  searchField().setObjectName("popupSearch");
  resize(QSize(250, 330).boundedTo(top->size()));
  const QPoint wanted = owner.mapTo(top, position);
  move(std::clamp(wanted.x(), 0, top->width() - width()), std::clamp(wanted.y(), 0, top->height() - height()));
  show();
  raise();
  focusSearch();
  const auto leave = [this, &owner] {
    owner.setFocus();
    close();
  };
  connect(&list(), &QListWidget::itemClicked, this, &ChoicePopup::choose);
  connect(this, &ChoiceList::chosen, this, leave);
  connect(this, &ChoiceList::dismissed, this, leave);
  connect(qApp, &QApplication::focusChanged, &searchField(), [this](QWidget* /*old*/, QWidget* now) {
    if (now != nullptr && !isAncestorOf(now)) {
      close();
    }
  });
}

void ChoicePopup::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(theme().faint);
  painter.setBrush(theme().panel);
  painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 9, 9);
}

} // namespace millrace
