#include "app/desktop/profile/simulation_fields.h"

#include "app/desktop/workspace/profile_controller.h"
#include "engine/document/captured_document.h"
#include "engine/document/outputs.h"
#include "widgets/common/plain_text.h"
#include "widgets/experiments/controls.h"
#include <QComboBox>
#include <QFormLayout>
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

struct StoragePreset {
  const char* name;
  double latencyMs;
  double megabytesPerSecond;
};

constexpr std::array storagePresets = {StoragePreset{"Not simulated", 0, 0}, StoragePreset{"Local disk", 8, 150},
                                       StoragePreset{"Network disk", 3, 100}, StoragePreset{"Object store", 100, 50}};

/// The number of presets if none matches.
std::size_t storagePresetOf(const proto::Simulation& simulation) {
  return std::ranges::find_if(storagePresets,
                              [&](const StoragePreset& preset) {
                                return preset.latencyMs == simulation.storage_latency_ms() &&
                                       preset.megabytesPerSecond == simulation.storage_megabytes_per_second();
                              }) -
         storagePresets.begin();
}

void editSimulation(OpenDocument& open, const QString& title, const std::function<void(proto::Simulation&)>& change) {
  const proto::Simulation before = simulationOf(open.document());
  proto::Simulation after = before;
  change(after);
  if (after.SerializeAsString() != before.SerializeAsString()) {
    open.edit(title, [&](Document& document) { *document.mutable_simulation() = after; });
  }
}

QDoubleSpinBox* simulationBox(OpenDocument& open, const SimulationField& field) {
  QDoubleSpinBox* box = numberBox(field.name, field.label, 0, 86400, 2, field.suffix);
  box->setToolTip(plainToolTip(field.help));
  box->setSpecialValueText(field.zeroText);
  const auto showValue = [&open, box, field] {
    const QSignalBlocker quiet(box);
    box->setValue((simulationOf(open.document()).*field.get)());
  };
  showValue();
  QObject::connect(&open, &OpenDocument::changed, box, showValue);
  QObject::connect(box, &QDoubleSpinBox::valueChanged, &open, [&open, field](double value) {
    editSimulation(open, QString("Edit ") + field.label,
                   [&](proto::Simulation& simulation) { (simulation.*field.set)(value); });
  });
  return box;
}

void addSimulationField(QToolBar& bar, OpenDocument& open, const SimulationField& field) {
  QDoubleSpinBox* box = simulationBox(open, field);
  box->setFixedWidth(84);
  bar.addWidget(plainLabel(' ' + box->accessibleName(), "muted"));
  bar.addWidget(box);
}

QComboBox* storagePresetBox(OpenDocument& open) {
  auto* box = new QComboBox;
  box->setObjectName("storagePreset");
  box->setAccessibleName("Kind of storage");
  box->setPlaceholderText("Custom");
  for (const StoragePreset& preset : storagePresets) {
    box->addItem(preset.name);
  }
  const auto showPreset = [&open, box] {
    const std::size_t index = storagePresetOf(simulationOf(open.document()));
    box->setCurrentIndex(index < storagePresets.size() ? static_cast<int>(index) : -1);
  };
  showPreset();
  QObject::connect(&open, &OpenDocument::changed, box, showPreset);
  QObject::connect(box, &QComboBox::activated, &open, [&open](int index) {
    editSimulation(open, "Edit Storage", [&](proto::Simulation& simulation) {
      simulation.set_storage_latency_ms(storagePresets.at(index).latencyMs);
      simulation.set_storage_megabytes_per_second(storagePresets.at(index).megabytesPerSecond);
    });
  });
  return box;
}

} // namespace

void addEngineField(QToolBar& bar, ProfileController& profiles) {
  auto* box = new QComboBox;
  box->setObjectName("engine");
  box->setAccessibleName("Engine");
  box->setToolTip(plainToolTip("What runs a profile. The built-in engine starts at once and shows the most; TensorFlow "
                               "runs the exported pipeline in your own Python."));
  box->addItems({"Built-in", "TensorFlow"});
  box->setFocusPolicy(Qt::TabFocus);
  QObject::connect(box, &QComboBox::currentIndexChanged, &profiles,
                   [&profiles](int index) { profiles.setEngine(static_cast<Engine>(index)); });
  QObject::connect(&profiles, &ProfileController::runsChanged, box, [&profiles, box] {
    const bool showsCapture = profiles.shownRun() != nullptr && isCaptured(profiles.shownRun()->run.document);
    const QSignalBlocker quiet(box);
    box->setCurrentIndex(static_cast<int>(showsCapture ? Engine::TensorFlow : profiles.engine()));
    box->setEnabled(!profiles.isRunning() && !showsCapture);
  });
  bar.addWidget(plainLabel(" Engine", "muted"));
  bar.addWidget(box);
}

void addDatasetField(QToolBar& bar, OpenDocument& document, ProfileController& profiles) {
  auto* box = new QComboBox;
  box->setObjectName("dataset");
  box->setAccessibleName("Dataset");
  box->setToolTip("The output that Profile and Sweep run.");
  box->setFocusPolicy(Qt::TabFocus);
  box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  box->setMaximumWidth(130);
  QAction* item = bar.addWidget(box);
  QObject::connect(box, &QComboBox::currentTextChanged, &profiles,
                   [&profiles](const QString& name) { profiles.setDataset(name.toStdString()); });
  QObject::connect(&document, &OpenDocument::replaced, box, &QComboBox::clear);
  QObject::connect(&document, &OpenDocument::pipelineChanged, box, [&document, box, item] {
    const QString chosen = box->currentText();
    box->clear();
    for (const proto::Output& output : outputsOf(document.document())) {
      box->addItem(toQString(output.name()));
    }
    box->setCurrentText(chosen);
    item->setVisible(box->count() > 1);
  });
}

void addSimulationFields(QToolBar& bar, OpenDocument& document) {
  addSimulationField(bar, document,
                     {"step", "Training step", " ms", "none",
                      "How long your model takes for one element of the pipeline’s output. With 0, the pipeline runs "
                      "flat out. During a built-in profile, a change takes effect at once.",
                      &proto::Simulation::step_ms, &proto::Simulation::set_step_ms});
  addSimulationField(bar, document,
                     {"limit", "Stop after", " s", "one pass",
                      "A profile ends after one pass, or after this long. With 0, it takes the whole pass, or ten "
                      "seconds of an endless pipeline.",
                      &proto::Simulation::seconds, &proto::Simulation::set_seconds});
}

QString storageNameOf(const proto::Simulation& simulation) {
  const std::size_t index = storagePresetOf(simulation);
  return index == 0 ? "" : index < storagePresets.size() ? storagePresets.at(index).name : "Slow storage";
}

QString storageFiguresOf(const proto::Simulation& simulation) {
  QStringList figures;
  if (simulation.storage_latency_ms() > 0) {
    figures << QString("%1 ms").arg(simulation.storage_latency_ms());
  }
  if (simulation.storage_megabytes_per_second() > 0) {
    figures << QString("%1 MB/s").arg(simulation.storage_megabytes_per_second());
  }
  return figures.isEmpty() ? QString() : figures.join(" and ") + " per file";
}

StorageDialog::StorageDialog(OpenDocument& document, QWidget* parent) : QDialog(parent) {
  setWindowTitle("Simulated storage – Millrace");
  auto* form = new QFormLayout(this);
  form->setContentsMargins(18, 16, 18, 14);
  form->setSpacing(9);
  form->addRow(plainLabel("Read files as if they were far away", "heading"));
  form->addRow(plainLabel(
      "Profiles and sweeps wait this long for each open file,\non top of what this machine’s disk takes.", "muted"));
  form->addRow(plainLabel("Kind", "muted"), storagePresetBox(document));
  for (const SimulationField& field :
       {SimulationField{"storageLatency", "Latency", " ms", "none", "The wait before the first byte of each file.",
                        &proto::Simulation::storage_latency_ms, &proto::Simulation::set_storage_latency_ms},
        SimulationField{"storageBandwidth", "Bandwidth", " MB/s", "no limit",
                        "For each open file, so reading several at once is faster.",
                        &proto::Simulation::storage_megabytes_per_second,
                        &proto::Simulation::set_storage_megabytes_per_second}}) {
    form->addRow(plainLabel(field.label, "muted"), simulationBox(document, field));
  }
  form->addRow(plainLabel("The presets are round starting points. Enter what you measure.", "hint"));
  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  buttons->addWidget(actionButton("closeStorage", "Close", {}, [this] { accept(); }));
  form->addRow(buttons);
  form->setSizeConstraint(QLayout::SetFixedSize);
}

} // namespace millrace
