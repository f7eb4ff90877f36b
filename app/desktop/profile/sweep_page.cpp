#include "app/desktop/profile/experiment_pages.h"
#include "app/desktop/profile/simulation_fields.h"
#include "app/desktop/profile/sweep_values.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"
#include "widgets/common/theme.h"
#include "widgets/experiments/controls.h"
#include "widgets/experiments/spread_chart.h"
#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QStyle>

namespace millrace {

namespace {

bool takesAutotune(const proto::Stage& stage, const std::string& argument) {
  return findStage(stage.op())->findParameter(argument)->type == ParameterType::Tunable;
}

QComboBox* sweepChoiceBox(const QString& name, const QString& label) {
  auto* box = new QComboBox;
  box->setObjectName(name);
  box->setAccessibleName(label);
  box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  return box;
}

/// The form for a sweep, and its two charts.
class SweepPage final : public QObject {
public:
  explicit SweepPage(Workspace& workspace) : workspace_(&workspace) {
    setParent(throughput_);
    layOutForm();
    connect(stage_, &QComboBox::activated, this, &SweepPage::listArguments);
    connect(argument_, &QComboBox::activated, this, &SweepPage::proposeValues);
    connect(values_, &QLineEdit::returnPressed, this, &SweepPage::start);
    for (SpreadChart* chart : {throughput_, memory_}) {
      connect(chart, &SpreadChart::pointChosen, this, &SweepPage::choosePoint);
    }
    connect(choice_, &QComboBox::activated, this, &SweepPage::choosePoint);
    connect(&workspace.document, &OpenDocument::replaced, this, [this] { stage_->clear(); });
    connect(&workspace.document, &OpenDocument::pipelineChanged, this, &SweepPage::listStages);
    connect(&workspace.document, &OpenDocument::selectionChanged, this, &SweepPage::followSelection);
    connect(&workspace.sweeps, &SweepController::updated, this, &SweepPage::refresh);
    connect(&workspace.profiles, &ProfileController::runsChanged, this, &SweepPage::refresh);
    listStages();
  }

  QList<QWidget*> views() const { return {card_, throughput_, memory_}; }

private:
  void layOutForm() {
    values_->setObjectName("sweepValues");
    values_->setAccessibleName("Values");
    values_->setToolTip(plainToolTip("Whole numbers, AUTOTUNE, or doublings such as 1..16."));
    status_->setObjectName("sweepStatus");
    status_->setAlignment(Qt::AlignTop);
    status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    repeats_->setValue(3);
    seconds_->setValue(1);
    auto* grid = new QGridLayout;
    for (int row = 0; const char* label : {"Vary", "Over", "Use"}) {
      grid->addWidget(plainLabel(label, "muted"), row++, 0);
    }
    grid->addWidget(stage_, 0, 1);
    grid->addWidget(argument_, 0, 2, 1, 3);
    grid->addWidget(values_, 1, 1);
    grid->addWidget(repeats_, 1, 2);
    grid->addWidget(seconds_, 1, 3);
    grid->addWidget(run_, 1, 4);
    grid->addWidget(choice_, 2, 1, 1, 3);
    grid->addWidget(apply_, 2, 4);
    grid->addWidget(status_, 3, 0, 1, 5);
    grid->setRowStretch(3, 1);
    grid->setColumnStretch(1, 1);
    repeats_->setFixedWidth(68);
    seconds_->setFixedWidth(58);
    run_->setFixedWidth(72);
    card_ = cardAround(grid);
    card_->setFixedWidth(440);
  }

  const proto::Stage* chosenStage() const {
    return findDocumentStage(workspace_->document.document(), stage_->currentData().toString().toStdString());
  }
  std::string chosenArgument() const { return argument_->currentData().toString().toStdString(); }

  /// Until the user chooses, the last map is offered.
  void listStages() {
    const QVariant before = stage_->currentData();
    stage_->clear();
    int usual = 0;
    for (const proto::Stage* stage : stagesInOrder(workspace_->document.document())) {
      if (!stage->bypassed() && !sweepableArguments(*stage).empty()) {
        usual = stage->op() == ops::map ? stage_->count() : usual;
        stage_->addItem(toQString(stage->name()), toQString(stage->id()));
      }
    }
    const int same = before.isValid() ? stage_->findData(before) : -1;
    stage_->setCurrentIndex(same >= 0 ? same : usual);
    if (same < 0) {
      listArguments();
    }
    refresh();
  }

  void followSelection() {
    const int index = stage_->findData(workspace_->document.selection().value(0));
    if (index >= 0 && index != stage_->currentIndex() && !workspace_->sweeps.isRunning()) {
      stage_->setCurrentIndex(index);
      listArguments();
    }
  }

  void listArguments() {
    argument_->clear();
    if (const proto::Stage* stage = chosenStage()) {
      for (const std::string& name : sweepableArguments(*stage)) {
        argument_->addItem(titleOfIdentifier(name), toQString(name));
        if (name.starts_with("num_parallel") && stage->op() != ops::batch) {
          argument_->setCurrentIndex(argument_->count() - 1);
        }
      }
    }
    proposeValues();
  }

  void proposeValues() {
    values_->setText(chosenStage() != nullptr ? usualSweepValues(*chosenStage(), chosenArgument()) : QString());
  }

  void start() {
    const proto::Stage* stage = chosenStage();
    if (stage == nullptr || !workspace_->sweeps.canStart()) {
      return;
    }
    repeats_->interpretText();
    seconds_->interpretText();
    SweepRequest request{.stageId = stage->id(),
                         .argument = chosenArgument(),
                         .repeats = static_cast<int>(repeats_->value()),
                         .profile = requestFrom(simulationOf(workspace_->document.document()))};
    request.profile.seconds = seconds_->value();
    try {
      request.values = parseSweepValues(values_->text(), takesAutotune(*stage, request.argument));
    } catch (const Error& error) {
      tell(toQString(error.message), true);
      return;
    }
    chosen_.reset();
    workspace_->sweeps.start(request);
  }

  void choosePoint(int point) {
    chosen_ = point;
    refresh();
  }

  static bool isAutotune(const Sweep& sweep, std::int64_t value) {
    return value == autotune &&
           takesAutotune(*findDocumentStage(sweep.document, sweep.request.stageId), sweep.request.argument);
  }
  static QString labelOf(const Sweep& sweep, std::int64_t value) {
    return isAutotune(sweep, value) ? "AUTOTUNE" : QString::number(value);
  }
  std::string chosenSource(const Sweep& sweep) const {
    const std::int64_t value = sweep.points.at(choice_->currentIndex()).value;
    return isAutotune(sweep, value) ? "tf.data.AUTOTUNE" : std::to_string(value);
  }

  void apply() {
    const Sweep& sweep = *workspace_->sweeps.sweep();
    workspace_->document.edit("Apply swept value", [&](Document& document) {
      setArgument(document, sweep.request.stageId, sweep.request.argument, chosenSource(sweep));
    });
  }

  void refresh() {
    const SweepController& sweeps = workspace_->sweeps;
    for (QWidget* field : std::initializer_list<QWidget*>{stage_, argument_, values_, repeats_, seconds_}) {
      field->setEnabled(!sweeps.isRunning() && stage_->count() > 0);
    }
    run_->setText(sweeps.isRunning() ? "Stop" : "Sweep");
    run_->setEnabled(sweeps.isRunning() || (sweeps.canStart() && stage_->count() > 0));
    showPoints();
    showStatus();
  }

  void showPoints() {
    const Sweep* sweep = workspace_->sweeps.sweep();
    SpreadSeries rates{.title = "Throughput", .format = formatQuantity};
    SpreadSeries peaks{.title = "Memory in buffers, at most", .format = formatBytes};
    choice_->clear();
    bool canApply = false;
    if (sweep != nullptr && !sweep->points.empty()) {
      const bool isInBytes = changesElementSize(sweep->points);
      const double step = sweep->request.profile.stepSeconds;
      const QString setting = titleOfIdentifier(sweep->request.argument).toLower() + " of “" +
                              toQString(findDocumentStage(sweep->document, sweep->request.stageId)->name()) + "”";
      const RateUnit& unit = sweep->points.front().unit;
      rates.title = (isInBytes ? "Output per second" : titleOfIdentifier(unit.perSecond())) + " by " + setting;
      rates.format = isInBytes ? formatBytes : formatQuantity;
      rates.needed = step > 0 && !isInBytes ? 1 / step : 0;
      for (const SweepPoint& point : sweep->points) {
        const QString label = labelOf(*sweep, point.value);
        const auto add = [&](SpreadSeries& series, const Spread& spread) {
          series.points.push_back({label, spread.least, spread.median, spread.most,
                                   label +
                                       toQString(fmt::format(": {}, from {} to {} in ", series.format(spread.median),
                                                             series.format(spread.least), series.format(spread.most))) +
                                       counted(point.runs, "run")});
        };
        add(rates, isInBytes ? point.bytesPerSecond : point.elementsPerSecond);
        add(peaks, point.peakBytes);
        choice_->addItem(label + " · " + toQString(rates.format(rates.points.back().median)) +
                         (isInBytes ? "/s" : ' ' + toQString(unit.perSecond())));
      }
      choice_->setCurrentIndex(chosen_.value_or(suggestedSweepPoint(sweep->points)));
      if (const proto::Stage* stage = findDocumentStage(workspace_->document.document(), sweep->request.stageId)) {
        const proto::Argument* present = findArgument(*stage, sweep->request.argument);
        canApply = present == nullptr || present->source() != chosenSource(*sweep);
      }
    }
    choice_->setEnabled(choice_->count() > 0);
    apply_->setEnabled(canApply && !workspace_->sweeps.isRunning());
    const bool waits = workspace_->sweeps.isRunning();
    throughput_->setSeries(
        rates, choice_->currentIndex(),
        waits ? "Measuring the first value…"
              : "A sweep profiles the pipeline with each value in turn. Whiskers span the runs of one value.");
    memory_->setSeries(peaks, choice_->currentIndex(),
                       waits ? "Measuring the first value…" : "Shows what each value costs in memory.");
  }

  void showStatus() {
    const SweepController& sweeps = workspace_->sweeps;
    const Sweep* sweep = sweeps.sweep();
    if (workspace_->profiles.isRunning() || sweep == nullptr) {
      tell(workspace_->profiles.isRunning() ? "A sweep can start once the profile has ended."
           : stage_->count() == 0           ? "No stage has a number to vary."
                                            : "It uses the toolbar’s training step and storage.");
      return;
    }
    const qint64 runs = std::ssize(sweep->request.values) * sweep->request.repeats;
    if (sweep->error) {
      tell(toQString(sweep->error->describe()), true);
    } else if (sweeps.isRunning()) {
      tell(QString("Run %1 of %2… Shift+F5 stops.").arg(std::min<qint64>(sweep->runsDone + 1, runs)).arg(runs));
    } else if (sweeps.isStale()) {
      tell("The pipeline has changed since this sweep.");
    } else if (sweep->runsDone < runs) {
      tell(QString("Stopped after %1 of %2.").arg(sweep->runsDone).arg(counted(runs, "run")));
    } else if (std::ranges::all_of(sweep->points,
                                   [](const SweepPoint& point) { return point.elementsPerSecond.most <= 0; })) {
      tell("No run gave an element. Give each run longer.", true);
    } else {
      const std::int64_t value = sweep->points[suggestedSweepPoint(sweep->points)].value;
      tell(labelOf(*sweep, value) + (isAutotune(*sweep, value) ? " is" : " is the smallest value") +
           " within 5% of the best." + (sweep->request.profile.storage.isOn() ? " Storage was simulated." : ""));
    }
  }

  void tell(const QString& text, bool isError = false) {
    status_->setText(text);
    status_->setToolTip(plainToolTip(text));
    status_->setProperty("role", isError ? "fieldError" : "hint");
    status_->style()->unpolish(status_);
    status_->style()->polish(status_);
  }

  Workspace* workspace_;
  SpreadChart* throughput_ = new SpreadChart("sweepThroughput", theme().accent);
  SpreadChart* memory_ = new SpreadChart("sweepMemory", theme().teal);
  QComboBox* stage_ = sweepChoiceBox("sweepStage", "Stage to vary");
  QComboBox* argument_ = sweepChoiceBox("sweepArgument", "Argument to vary");
  QComboBox* choice_ = sweepChoiceBox("sweepChoice", "Value to use");
  QLineEdit* values_ = new QLineEdit;
  QDoubleSpinBox* repeats_ = numberBox("sweepRepeats", "Runs for each value", 1, 100, 0, " runs");
  QDoubleSpinBox* seconds_ = numberBox("sweepSeconds", "Length of each run", 0.05, 3600, 2, " s");
  QPushButton* run_ = actionButton("runSweep", "Sweep", {},
                                   [this] { workspace_->sweeps.isRunning() ? workspace_->sweeps.stop() : start(); });
  QPushButton* apply_ = actionButton("applySweep", "Apply", "Writes the value into the pipeline.", [this] { apply(); });
  QLabel* status_ = wrappedLabel({}, "hint");
  QFrame* card_ = nullptr;
  /// Unset until the user picks a point.
  std::optional<int> chosen_;
};

} // namespace

int addSweepPage(ProfilePanel& panel, Workspace& workspace) {
  return panel.addPage("Sweep", (new SweepPage(workspace))->views(), "Experiments");
}

} // namespace millrace
