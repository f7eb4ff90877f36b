#include "widgets/common/toolbar_fitter.h"

#include <QEvent>
#include <QLayout>

namespace millrace {

ToolBarFitter::ToolBarFitter(QToolBar& bar, QList<QAction*> minor)
    : QObject(&bar), bar_(&bar), minor_(std::move(minor)) {
  bar.installEventFilter(this);
}

int ToolBarFitter::widthOf(QAction* item) const {
  const QWidget* widget = bar_->widgetForAction(item);
  return std::clamp(widget->sizeHint().width(), widget->minimumWidth(), widget->maximumWidth()) +
         bar_->layout()->spacing();
}

bool ToolBarFitter::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize || event->type() == QEvent::LayoutRequest) {
    constexpr int padding = 24;
    int excess = padding - bar_->width();
    for (QAction* item : bar_->actions()) {
      excess += item->isVisible() || minor_.contains(item) ? widthOf(item) : 0;
    }
    for (QAction* item : minor_) {
      item->setVisible(excess <= 0);
      excess -= widthOf(item);
    }
  }
  return false;
}

} // namespace millrace
