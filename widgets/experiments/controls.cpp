#include "widgets/experiments/controls.h"

#include "widgets/common/plain_text.h"
#include <QKeyEvent>
#include <QLayout>

namespace millrace {

namespace {

class CompactSpinBox final : public QDoubleSpinBox {
protected:
  /// Shows 20 as "20" and 0.5 as "0.5".
  QString textFromValue(double value) const override {
    return locale().toString(value, 'g', 8).remove(locale().groupSeparator());
  }
  /// Leaves undo to the window, like every shortcut that is not about the text.
  bool event(QEvent* event) override {
    if (event->type() == QEvent::ShortcutOverride) {
      const auto* key = static_cast<QKeyEvent*>(event);
      if (key->modifiers().testFlag(Qt::ControlModifier) && !key->matches(QKeySequence::SelectAll) &&
          !key->matches(QKeySequence::Copy) && !key->matches(QKeySequence::Cut) && !key->matches(QKeySequence::Paste)) {
        return false;
      }
    }
    return QDoubleSpinBox::event(event);
  }
};

} // namespace

QDoubleSpinBox* numberBox(const QString& name, const QString& label, double least, double most, int decimals,
                          const QString& suffix) {
  auto* box = new CompactSpinBox;
  box->setObjectName(name);
  box->setAccessibleName(label);
  box->setButtonSymbols(QAbstractSpinBox::NoButtons);
  box->setDecimals(decimals);
  box->setRange(least, most);
  box->setSuffix(suffix);
  box->setKeyboardTracking(false);
  return box;
}

QPushButton* actionButton(const QString& name, const QString& text, const QString& help, std::function<void()> action) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setToolTip(plainToolTip(help));
  button->setAutoDefault(false);
  QObject::connect(button, &QPushButton::clicked, button, std::move(action));
  return button;
}

QFrame* cardAround(QLayout* layout) {
  auto* card = new QFrame;
  card->setProperty("role", "card");
  card->setLayout(layout);
  layout->setContentsMargins(13, 9, 11, 8);
  layout->setSpacing(5);
  return card;
}

} // namespace millrace
