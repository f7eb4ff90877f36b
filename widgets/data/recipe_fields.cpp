#include "widgets/data/recipe_fields.h"

#include "widgets/common/plain_text.h"
#include "widgets/experiments/controls.h"
#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QSlider>

namespace millrace {

namespace {

/// Its place in `list`, to which it is added if it is new.
int placeAmong(QStringList& list, const std::string& text) {
  if (!list.contains(toQString(text))) {
    list << toQString(text);
  }
  return static_cast<int>(list.indexOf(toQString(text)));
}

/// A slider beside the box lets the mouse alone set it. It moves in finer steps among the small numbers.
QWidget* withSlider(QDoubleSpinBox* box) {
  constexpr double steps = 200;
  const double power = box->maximum() - box->minimum() > steps ? 3 : 1;
  const double span = std::max(box->maximum() - box->minimum(), 1.0);
  auto* slider = new QSlider(Qt::Horizontal);
  slider->setAccessibleName(box->accessibleName());
  slider->setFocusPolicy(Qt::NoFocus);
  slider->setRange(0, qRound(steps));
  const auto follow = [=] {
    const QSignalBlocker quiet(slider);
    slider->setValue(qRound(steps * std::pow((box->value() - box->minimum()) / span, 1 / power)));
  };
  follow();
  QObject::connect(box, &QDoubleSpinBox::editingFinished, slider, follow);
  QObject::connect(slider, &QSlider::valueChanged, box,
                   [=](int step) { box->setValue(box->minimum() + span * std::pow(step / steps, power)); });
  box->setFixedWidth(104);
  auto* both = new QWidget;
  auto* layout = new QHBoxLayout(both);
  layout->setContentsMargins({});
  layout->addWidget(slider, 1);
  layout->addWidget(box);
  return both;
}

} // namespace

RecipeFields::RecipeFields() {
  setAccessibleName("Settings");
  setWidgetResizable(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void RecipeFields::setValues(RecipeValues values) {
  delete takeWidget();
  values_ = std::move(values);
  auto* form = new QFormLayout;
  form->setVerticalSpacing(9);
  auto* table = new QGridLayout;
  QStringList rows;
  QStringList columns;
  for (RecipeField& field : values_.fields) {
    if (field.row.empty()) {
      form->addRow(plainLabel(toQString(field.label)), makeEditor(field));
    } else {
      table->addWidget(makeEditor(field), placeAmong(rows, field.row) + 1, placeAmong(columns, field.label) + 1);
    }
  }
  for (int row = 0; row < rows.size(); ++row) {
    QLabel* name = plainLabel(fontMetrics().elidedText(rows[row], Qt::ElideMiddle, 150));
    name->setToolTip(plainToolTip(rows[row]));
    table->addWidget(name, row + 1, 0);
  }
  for (int column = 0; column < columns.size(); ++column) {
    table->addWidget(plainLabel(columns[column].toUpper(), "section"), 0, column + 1);
  }
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(0, 4, 8, 4);
  layout->setSpacing(9);
  layout->addLayout(form);
  layout->addLayout(table);
  layout->addStretch();
  setWidget(page);
  setFixedWidth(std::max(page->sizeHint().width() + 24, 400));
}

QWidget* RecipeFields::makeEditor(RecipeField& field) {
  const QString name = toQString(field.row.empty() ? field.label : field.label + " of " + field.row);
  const auto set = [this, &field](double value) {
    field.value = value;
    emit edited();
  };
  if (field.kind == RecipeField::Kind::Number) {
    QDoubleSpinBox* box = numberBox(name, name, field.least, field.most, 0,
                                    field.unit.empty() ? "" : ' ' + toQString(field.unit).trimmed());
    box->setValue(field.value);
    connect(box, &QDoubleSpinBox::valueChanged, this, set);
    return withSlider(box);
  }
  QWidget* editor = nullptr;
  if (field.kind == RecipeField::Kind::Flag) {
    auto* box = new QCheckBox;
    box->setChecked(field.value != 0);
    connect(box, &QCheckBox::toggled, this, [set](bool isOn) { set(isOn ? 1 : 0); });
    editor = box;
  } else {
    auto* box = new QComboBox;
    for (const std::string& choice : field.choices) {
      box->addItem(toQString(choice));
    }
    box->setCurrentIndex(qRound(field.value));
    box->setMinimumWidth(std::min(box->sizeHint().width() + 12, 260));
    box->setMaximumWidth(320);
    connect(box, &QComboBox::currentIndexChanged, this, set);
    editor = box;
  }
  editor->setObjectName(name);
  editor->setAccessibleName(name);
  return editor;
}

} // namespace millrace
