#include "app/desktop/profile/experiment_pages.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/profile/rates.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/experiments/controls.h"
#include "widgets/experiments/difference_table.h"
#include <QBoxLayout>
#include <QDateTime>
#include <QHeaderView>
#include <QScrollArea>

namespace millrace {

namespace {

QString linesOf(const std::vector<std::string>& sentences) { return toQString(joined(sentences, "\n")); }

/// The kept runs, and how the one that is shown differs from its baseline.
class ComparePage final : public QObject {
public:
  ComparePage(ProfilePanel& panel, Workspace& workspace) : workspace_(&workspace) {
    setParent(differences_);
    layOutRuns();
    layOutSummary();
    connect(runs_, &QTableWidget::itemSelectionChanged, this, [this] {
      if (const QList<QTableWidgetItem*> cells = runs_->selectedItems(); !cells.isEmpty()) {
        workspace_->profiles.showKept(runs_->item(cells.front()->row(), 0)->data(Qt::UserRole).toInt());
      }
    });
    connect(differences_, &DifferenceTable::stageChosen, &panel, &ProfilePanel::stageChosen);
    connect(&workspace.profiles, &ProfileController::runsChanged, this, &ComparePage::refresh);
    connect(&workspace.document, &OpenDocument::pipelineChanged, this, &ComparePage::enableButtons);
    refresh();
  }

  QList<QWidget*> views() const { return {runsCard_, differences_, summary_}; }

private:
  void layOutRuns() {
    runs_->verticalHeader()->setDefaultSectionSize(23);
    for (const int column : {0, 1, 2}) {
      runs_->horizontalHeader()->setSectionResizeMode(column, QHeaderView::ResizeToContents);
    }
    auto* note = new ElidedLabel("hint");
    note->setFullText(QString("Keeps %1 runs, %2 with traces").arg(RunHistory::mostRuns).arg(RunHistory::mostTraces));
    note->setToolTip(plainToolTip("To bound memory, older runs lose the spans of their timeline and then their place. "
                                  "The pinned baseline stays as it is. Run > Save profile keeps a run for good."));
    auto* footer = new QHBoxLayout;
    footer->setContentsMargins(12, 0, 9, 0);
    footer->addWidget(note, 1);
    footer->addWidget(restore_);
    footer->addWidget(pin_);
    auto* layout = new QVBoxLayout;
    layout->addWidget(runsState_, 1);
    layout->addLayout(footer);
    runsCard_ = cardAround(layout);
    layout->setContentsMargins(0, 0, 0, 8);
  }

  void layOutSummary() {
    auto* layout = new QVBoxLayout;
    for (QLabel* label : {pair_, headline_, caveats_, changes_}) {
      label->setTextInteractionFlags(Qt::TextSelectableByMouse);
      layout->addWidget(label);
    }
    layout->addStretch();
    headline_->setObjectName("comparisonHeadline");
    caveats_->setObjectName("comparisonCaveats");
    changes_->setObjectName("comparisonChanges");
    summary_->setProperty("role", "card");
    summary_->setAccessibleName("Comparison");
    summary_->setWidgetResizable(true);
    summary_->setWidget(cardAround(layout));
    summary_->widget()->setAutoFillBackground(false);
    summary_->viewport()->setAutoFillBackground(false);
    summary_->setFixedWidth(270);
  }

  void refresh() {
    listRuns();
    enableButtons();
    const ProfileController& profiles = workspace_->profiles;
    const KeptRun* shown = profiles.shownRun();
    const KeptRun* baseline = profiles.baseline();
    const bool canCompare = shown != nullptr && shown->number != 0 && baseline != nullptr;
    summary_->setVisible(canCompare);
    if (canCompare) {
      compare(*baseline, *shown);
    } else if (profiles.isRunning()) {
      differences_->showMessage("Profiling…", "Runs are compared once they have ended.");
    } else if (profiles.isBaselinePinned()) {
      differences_->showMessage(profiles.history().find(profiles.history().pinned())->title() + " is the baseline",
                                "Press F5, or choose another run, to compare with it.");
    } else {
      differences_->showMessage("Did the change help?", "Each run is compared with the one before, or with the one "
                                                        "that you pin. Run > Add baseline takes a saved profile.");
    }
  }

  void listRuns() {
    const ProfileController& profiles = workspace_->profiles;
    const std::vector<KeptRun>& runs = profiles.history().runs();
    const QSignalBlocker quiet(runs_);
    runs_->setRowCount(static_cast<int>(runs.size()));
    runs_->setEnabled(!profiles.isRunning());
    runs_->clearSelection();
    for (int row = 0; row < runs_->rowCount(); ++row) {
      const KeptRun& kept = runs[runs.size() - 1 - row];
      const bool isPinned = kept.number == profiles.history().pinned();
      QTableWidgetItem& title = setCell(*runs_, row, 0, (isPinned ? "★ " : "") + kept.title());
      title.setData(Qt::UserRole, kept.number);
      title.setToolTip(plainToolTip(kept.title() + (isPinned ? ", the baseline" : "") + "\nTaken " + kept.origin() +
                                    (kept.isTraceDropped ? "\nIts trace was dropped to bound memory." : "")));
      const QDateTime time = QDateTime::fromSecsSinceEpoch(std::chrono::system_clock::to_time_t(kept.run.takenAt));
      setCell(*runs_, row, 1, time.toString(time.date() == QDate::currentDate() ? "HH:mm:ss" : "d MMM"));
      setCell(*runs_, row, 2,
              toQString(rateUnitOf(*kept.run.profile).brief(kept.run.profile->steadyElementsPerSecond)));
      QTableWidgetItem& changes = setCell(*runs_, row, 3,
                                          !kept.changes.empty() ? toQString(joined(kept.changes, " "))
                                          : kept.number == 1    ? "The first run"
                                                                : "Nothing");
      changes.setForeground(kept.changes.empty() ? theme().muted : theme().text);
      if (profiles.shownRun() != nullptr && profiles.shownRun()->number == kept.number) {
        runs_->setCurrentCell(row, 0, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
      }
    }
    if (runs.empty()) {
      runsState_->showMessage("No runs yet", "Press F5. The runs of this pipeline are kept here.");
    } else {
      runsState_->showContent();
    }
  }

  void enableButtons() {
    const ProfileController& profiles = workspace_->profiles;
    const bool isKept = profiles.shownRun() != nullptr && profiles.shownRun()->number != 0;
    pin_->setText(unpins() ? "Unpin" : "Pin as baseline");
    pin_->setEnabled(isKept || unpins());
    restore_->setEnabled(isKept && profiles.isStale());
  }

  bool unpins() const {
    const ProfileController& profiles = workspace_->profiles;
    const int shown = profiles.shownRun() != nullptr ? profiles.shownRun()->number : 0;
    return profiles.isBaselinePinned() && (shown == 0 || shown == profiles.history().pinned());
  }

  void compare(const KeptRun& baseline, const KeptRun& shown) {
    Comparison comparison = compareProfiles(*baseline.run.profile, *shown.run.profile,
                                            matchStages(baseline.run.document, shown.run.document));
    differences_->setComparison(comparison);
    if (baseline.run.machine.processor != shown.run.machine.processor) {
      comparison.caveats.push_back(fmt::format("The baseline ran on {} and this run on {}.",
                                               baseline.run.machine.processor, shown.run.machine.processor));
    }
    std::vector<std::string> changes = describeChanges(baseline.run.document, shown.run.document);
    for (const KeptRun* kept : {&baseline, &shown}) {
      for (const std::string& change : describeLiveChanges(*kept->run.profile)) {
        changes.push_back((kept == &shown ? "During this run, " : "During the baseline, ") + change);
      }
    }
    pair_->setText(shown.title() + " against " + baseline.title() +
                   (workspace_->profiles.isBaselinePinned() ? ", pinned" : ", the one before"));
    headline_->setText(toQString(comparison.headline));
    caveats_->setText(linesOf(comparison.caveats));
    caveats_->setVisible(!comparison.caveats.empty());
    changes_->setText(changes.empty() ? "The pipeline is the same in both." : linesOf(changes));
  }

  void restore() {
    workspace_->document.edit("Restore a run’s pipeline", [this](Document& document) {
      Document measured = workspace_->profiles.shownRun()->run.document;
      *measured.mutable_notes() = document.notes();
      document = std::move(measured);
    });
  }

  Workspace* workspace_;
  QTableWidget* runs_ = plainTable("runsTable", {"Run", "Time", "Rate", "What changed"});
  EmptyState* runsState_ = new EmptyState(runs_);
  QPushButton* pin_ =
      actionButton("pinBaseline", "Pin as baseline",
                   "Other runs are compared with the pinned one, here and in the throughput chart.",
                   [this] { workspace_->profiles.pin(unpins() ? 0 : workspace_->profiles.shownRun()->number); });
  QPushButton* restore_ =
      actionButton("restoreRun", "Restore", "Puts the pipeline back as it was for this run, as one undo step.",
                   [this] { restore(); });
  DifferenceTable* differences_ = new DifferenceTable;
  QScrollArea* summary_ = new QScrollArea;
  QLabel* pair_ = wrappedLabel({}, "hint");
  QLabel* headline_ = wrappedLabel({}, "title");
  QLabel* caveats_ = wrappedLabel({}, "warning");
  QLabel* changes_ = wrappedLabel({}, "muted");
  QFrame* runsCard_ = nullptr;
};

} // namespace

int addComparePage(ProfilePanel& panel, Workspace& workspace) {
  return panel.addPage("Compare", (new ComparePage(panel, workspace))->views(), "Experiments");
}

} // namespace millrace
