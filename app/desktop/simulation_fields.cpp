#include "app/desktop/simulation_fields.h"

#include "widgets/common/plain_text.h"
#include <QDoubleSpinBox>
#include <QKeyEvent>
#include <QToolBar>

namespace millrace {

namespace {

struct SimulationField {
  const char* name;
  const char* label;
  const char* suffix;
  const char* zeroText;
  const char* help;
  double (proto::Simulation::*get)() const;
  void (proto::Simulation::*set)(double);
};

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

void addSimulationField(QToolBar& bar, OpenDocument& open, const SimulationField& field) {
  auto* box = new CompactSpinBox;
  box->setObjectName(field.name);
  box->setAccessibleName(field.label);
  box->setToolTip(plainToolTip(field.help));
  box->setButtonSymbols(QAbstractSpinBox::NoButtons);
  box->setRange(0, 86400);
  box->setSuffix(field.suffix);
  box->setSpecialValueText(field.zeroText);
  box->setKeyboardTracking(false);
  box->setFixedWidth(84);
  bar.addWidget(plainLabel(' ' + box->accessibleName(), "muted"));
  bar.addWidget(box);
  QObject::connect(&open, &OpenDocument::changed, box, [&open, box, field] {
    const QSignalBlocker quiet(box);
    box->setValue((simulationOf(open.document()).*field.get)());
  });
  QObject::connect(box, &QDoubleSpinBox::valueChanged, &open, [&open, field](double value) {
    proto::Simulation simulation = simulationOf(open.document());
    if ((simulation.*field.get)() != value) {
      (simulation.*field.set)(value);
      open.edit(QString("Edit ") + field.label,
                [&](Document& document) { *document.mutable_simulation() = simulation; });
    }
  });
}

} // namespace

proto::Simulation simulationOf(const Document& document) {
  proto::Simulation usual;
  usual.set_step_ms(20);
  usual.set_seconds(15);
  return document.has_simulation() ? document.simulation() : usual;
}

void addSimulationFields(QToolBar& bar, OpenDocument& document) {
  addSimulationField(
      bar, document,
      {"step", "Training step", " ms", "none",
       "How long your model takes for one element of the pipeline’s output. With 0, the pipeline runs flat out.",
       &proto::Simulation::step_ms, &proto::Simulation::set_step_ms});
  addSimulationField(bar, document,
                     {"limit", "Stop after", " s", "one pass",
                      "A profile ends after one pass, or after this long. With 0, it takes the whole pass, or ten "
                      "seconds of an endless pipeline.",
                      &proto::Simulation::seconds, &proto::Simulation::set_seconds});
}

} // namespace millrace
