#include "app/desktop/profile/experiment_pages.h"
#include "engine/core/text.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/common/plain_table.h"
#include "widgets/experiments/controls.h"
#include <QBoxLayout>
#include <QHeaderView>

namespace millrace {

namespace {

/// The settings that can be changed during a run, a row for each.
class LivePage final : public QObject {
public:
  explicit LivePage(Workspace& workspace)
      : workspace_(&workspace), table_(plainTable("liveTable", {"Stage", "Setting", "Value", "In effect"})),
        state_(new EmptyState(table_)), note_(new ElidedLabel("hint")),
        keep_(actionButton("keepSettings", "Keep these settings",
                           "Writes the values that you set into the pipeline, as one undo step.", [this] { keep(); })) {
    table_->setSelectionMode(QAbstractItemView::NoSelection);
    table_->setFocusPolicy(Qt::NoFocus);
    table_->verticalHeader()->setDefaultSectionSize(32);
    for (const int column : {0, 1, 2}) {
      table_->setColumnWidth(column, column == 1 ? 100 : 140);
    }
    note_->setObjectName("liveNote");
    auto* footer = new QHBoxLayout;
    footer->setContentsMargins(12, 0, 9, 0);
    footer->addWidget(note_, 1);
    footer->addWidget(keep_);
    auto* layout = new QVBoxLayout;
    layout->addWidget(state_, 1);
    layout->addLayout(footer);
    setParent(cardAround(layout));
    layout->setContentsMargins(0, 0, 0, 8);
    connect(&workspace.profiles, &ProfileController::updated, this, &LivePage::refresh);
    connect(&workspace.document, &OpenDocument::pipelineChanged, this, &LivePage::refresh);
    refresh();
  }

  QWidget* card() const { return static_cast<QWidget*>(parent()); }

private:
  using Setting = ProfileEvent::Setting;
  using Key = LiveChanges::key_type;

  void refresh() {
    const ProfileController& profiles = workspace_->profiles;
    std::vector<Key> keys;
    if (profiles.profile() != nullptr) {
      for (const StageProfile& stage : profiles.profile()->stages) {
        if (stage.hasLiveParallelism) {
          keys.emplace_back(stage.id, Setting::Parallelism);
        }
        if (stage.hasLiveBuffer) {
          keys.emplace_back(stage.id, Setting::BufferSize);
        }
      }
    }
    if (std::exchange(keys_, keys) != keys) {
      table_->setRowCount(0);
      table_->setRowCount(static_cast<int>(keys.size()));
      for (int row = 0; row < table_->rowCount(); ++row) {
        table_->setCellWidget(row, 2, makeStepper(keys[row]));
      }
    }
    for (int row = 0; row < table_->rowCount(); ++row) {
      showRow(row);
    }
    if (!keys.empty()) {
      state_->showContent();
    } else if (profiles.profile() == nullptr || profiles.profile()->stages.empty()) {
      state_->showMessage(
          "Tune it while it runs",
          "Press F5, then change parallelism and buffer sizes here, and the training step in the toolbar.");
    } else {
      state_->showMessage("Nothing here can change during a run",
                          "Give a map or an interleave parallel calls, or add a prefetch. The training step in the "
                          "toolbar always can.");
    }
    showFooter(!keys.empty());
  }

  QWidget* makeStepper(const Key& key) {
    const bool isBuffer = key.second == Setting::BufferSize;
    const QString name = toQString(workspace_->profiles.profile()->findStage(key.first)->name);
    const QString setting = isBuffer ? "buffer size" : "parallelism";
    QDoubleSpinBox* box = numberBox(setting + ' ' + name, setting + " of " + name, 1, isBuffer ? 1 << 20 : 1024, 0);
    box->setAlignment(Qt::AlignCenter);
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(box, &QDoubleSpinBox::valueChanged, this, [this, key](double value) {
      workspace_->profiles.change(key.first, key.second, static_cast<std::int64_t>(value));
    });
    const auto stepButton = [&](const QString& text, const QString& verb, double factor, double step) {
      QPushButton* button = actionButton(verb + ' ' + box->objectName(), text, {}, [=] {
        box->setValue(isBuffer ? box->value() * factor : box->value() + step);
      });
      button->setAccessibleName(verb + " the " + box->accessibleName());
      button->setFocusPolicy(Qt::NoFocus);
      button->setFixedWidth(35);
      return button;
    };
    auto* stepper = new QWidget;
    auto* layout = new QHBoxLayout(stepper);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addWidget(stepButton("−", "lower", 0.5, -1));
    layout->addWidget(box, 1);
    layout->addWidget(stepButton("+", "raise", 2, 1));
    return stepper;
  }

  void showRow(int row) {
    const ProfileController& profiles = workspace_->profiles;
    const Key& key = keys_[row];
    const StageProfile& stage = *profiles.profile()->findStage(key.first);
    const StageProfile* shown = profiles.shownPart()->findStage(key.first);
    const StageProfile& part = shown != nullptr ? *shown : stage;
    const bool isBuffer = key.second == Setting::BufferSize;
    const std::int64_t inEffect = isBuffer ? stage.bufferCapacity : stage.parallelism;
    const LiveChanges& changes = profiles.liveChanges();
    const auto chosen = changes.find(key);
    std::string title = stage.name;
    for (const StageProfile& other : profiles.profile()->stages) {
      if (other.fusedInto == stage.name) {
        title.insert(title.size() - stage.name.size(), other.name + " + ");
      }
    }
    setCell(*table_, row, 0, toQString(title));
    setCell(*table_, row, 1, isBuffer ? "Buffer size" : "Parallelism");
    setCell(*table_, row, 3,
            toQString(fmt::format("{}{} · {}", inEffect,
                                  chosen != changes.end() ? ", set by you"
                                  : stage.isAutotuned     ? ", by AUTOTUNE"
                                                          : "",
                                  isBuffer ? fmt::format("{:.0f}% full", 100 * part.bufferFill.value_or(0))
                                           : fmt::format("{:.1f} busy", part.parallelismInUse))));
    QWidget* stepper = table_->cellWidget(row, 2);
    stepper->setEnabled(profiles.isRunning());
    if (auto* box = stepper->findChild<QDoubleSpinBox*>(); !box->hasFocus()) {
      const QSignalBlocker quiet(box);
      box->setValue(static_cast<double>(chosen != changes.end() ? chosen->second : inEffect));
    }
  }

  void showFooter(bool hasRows) {
    const ProfileController& profiles = workspace_->profiles;
    keep_->setVisible(hasRows);
    keep_->setEnabled(false);
    if (!hasRows || profiles.isRunning() || profiles.liveChanges().empty()) {
      note_->setFullText(!hasRows               ? ""
                         : profiles.isRunning() ? "Changes take effect at once, for this run only."
                                                : "Press F5 to change these while the pipeline runs.");
      return;
    }
    Document kept = workspace_->document.document();
    const std::vector<std::string> leftOut = writeLiveChanges(*profiles.profile(), kept);
    keep_->setEnabled(kept.SerializeAsString() != workspace_->document.document().SerializeAsString());
    note_->setFullText(!leftOut.empty() ? "Cannot be kept, as it is not on the canvas: " + toQString(joined(leftOut))
                       : keep_->isEnabled() ? "The pipeline does not have your values yet."
                                            : "The pipeline has your values.");
  }

  void keep() {
    workspace_->document.edit("Keep live settings", [this](Document& document) {
      writeLiveChanges(*workspace_->profiles.profile(), document);
    });
  }

  Workspace* workspace_;
  QTableWidget* table_;
  EmptyState* state_;
  ElidedLabel* note_;
  QPushButton* keep_;
  std::vector<Key> keys_;
};

} // namespace

int addLivePage(ProfilePanel& panel, Workspace& workspace) {
  auto* throughput = new ThroughputChart;
  const int page = panel.addPage("Live", {(new LivePage(workspace))->card(), throughput}, "Experiments");
  panel.connectTimeChart(*throughput);
  panel.feedPage(page, [&profiles = workspace.profiles, throughput](const ShownRun& run) {
    throughput->setRuns(run, profiles.previousProfile(), profiles.isBaselinePinned());
  });
  return page;
}

} // namespace millrace
