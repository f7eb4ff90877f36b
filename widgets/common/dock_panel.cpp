#include "widgets/common/dock_panel.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QBoxLayout>

#include <QPainter>
#include <QToolButton>

namespace millrace {

namespace {

class DockGrip final : public QWidget {
public:
  QSize sizeHint() const override { return QWidget::sizeHint().expandedTo({40, 9}); }
  QSize minimumSizeHint() const override { return sizeHint(); }

protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(underMouse() ? theme().accent : theme().border, 2, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(width() / 2 - 12, 4, width() / 2 + 12, 4);
  }
};

} // namespace

DockPanel::DockPanel(QMainWindow& host, const QString& name, const QString& title, QWidget* content,
                     bool explainsItself)
    : QDockWidget(title, &host), titleRow_(new QWidget), explainsItself_(explainsItself) {
  setObjectName(name);
  QLabel* label = plainLabel(title, "title");
  auto* closer = new QToolButton;
  closer->setProperty("role", "flat");
  closer->setIcon(themedIcon("close", theme().muted));
  closer->setAccessibleName("Close the panel " + title);
  auto* row = new QHBoxLayout(titleRow_);
  row->setContentsMargins(13, 7, 8, 3);
  row->addWidget(label, 1);
  row->addWidget(closer);
  auto* grip = new DockGrip;
  grip->setAttribute(Qt::WA_Hover);
  grip->setCursor(Qt::OpenHandCursor);
  grip->setToolTip("Drag to move this panel. Double-click to float or dock it.");
  setTitleBarWidget(grip);
  setWidget(new QWidget);
  for (const auto& [holder, part] : {std::pair(titleBarWidget(), titleRow_), std::pair(widget(), content)}) {
    auto* layout = new QVBoxLayout(holder);
    layout->setContentsMargins({});
    layout->addWidget(part);
  }
  titleRow_->hide();
  connect(closer, &QToolButton::clicked, this, &QWidget::close);
  connect(this, &QWidget::windowTitleChanged, label, &QLabel::setText);
  // Qt only moves a covered panel out of sight, where it would go on working and taking the focus.
  connect(this, &QDockWidget::visibilityChanged, content, &QWidget::setVisible);
}

void DockPanel::reveal() {
  show();
  raise();
}

void DockPanel::takeFocus(const QWidget* part) {
  reveal();
  activateWindow();
  for (QWidget* control = nextInFocusChain(); control != this; control = control->nextInFocusChain()) {
    if ((part != nullptr ? part : widget())->isAncestorOf(control) && control->isVisible() && control->isEnabled() &&
        (control->focusPolicy() & Qt::TabFocus) != 0) {
      control->setFocus(Qt::ShortcutFocusReason);
      return;
    }
  }
}

void DockPanel::updateTitleBar() {
  const auto* host = qobject_cast<QMainWindow*>(parentWidget());
  const QList<QDockWidget*> others = host->tabifiedDockWidgets(this);
  const bool hasTab = std::any_of(others.begin(), others.end(),
                                  [](const QDockWidget* other) { return !other->isHidden() && !other->isFloating(); });
  titleRow_->setVisible(isFloating() || (!hasTab && !explainsItself_));
}

} // namespace millrace
