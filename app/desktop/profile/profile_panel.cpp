#include "app/desktop/profile/profile_panel.h"

#include "app/desktop/profile/tensorflow_pages.h"
#include "app/desktop/workspace/banner_presenter.h"
#include "engine/core/text.h"
#include "widgets/charts/time_chart.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/empty_state.h"
#include <QBoxLayout>
#include <QDockWidget>
#include <QMainWindow>
#include <QPushButton>

namespace millrace {

namespace {

/// The disclosures that change how the figures should be read, in a word each.
QString caveatsOf(const Profile& whole) {
  QStringList caveats;
  if (std::ranges::any_of(whole.stages, &StageProfile::isSampled)) {
    caveats << "sampled";
  }
  if (whole.recording.trace.droppedSpans > 0) {
    caveats << "spans dropped";
  }
  if (whole.storage.isOn()) {
    caveats << "simulated storage";
  }
  return caveats.join(", ");
}

} // namespace

ProfilePanel::ProfilePanel(Workspace& workspace)
    : workspace_(&workspace), pages_(new QStackedWidget), picker_(new PagePicker(*pages_)),
      substitute_(new EmptyState(pages_)), engine_(plainLabel({}, "hint")), scope_(new ElidedLabel("hint")),
      clearRange_(rowButton("Clear range", "clearRange", "scope")),
      notes_(rowButton("Notes", "profileNotes", "scope")) {
  QPushButton* large = rowButton("Enlarge", "enlargeProfile", "page");
  large->setCheckable(true);
  large->setToolTip("Gives this panel more of the window’s height.");
  scope_->setObjectName("profileScope");
  scope_->setAlignment(Qt::AlignRight);
  auto* row = new QHBoxLayout;
  row->setSpacing(1);
  row->addWidget(picker_);
  row->addWidget(scope_, 1);
  row->addSpacing(2);
  engine_->setObjectName("profileEngine");
  engine_->setToolTip("The engine that this page’s figures come from.");
  row->addWidget(engine_);
  row->addSpacing(6);
  substitute_->setObjectName("profilePages");
  for (QPushButton* button : {clearRange_, notes_, large}) {
    row->addWidget(button);
  }
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(11, 0, 11, 6);
  layout->setSpacing(4);
  layout->addLayout(row);
  layout->addWidget(substitute_, 1);

  connect(clearRange_, &QPushButton::clicked, this, [this] { workspace_->profiles.setRange(std::nullopt); });
  connect(notes_, &QPushButton::clicked, this, &ProfilePanel::listNotes);
  connect(large, &QPushButton::toggled, this, &ProfilePanel::enlarge);
  addProfilePages(*this, workspace);
  showScope({});
  connect(pages_, &QStackedWidget::currentChanged, this, &ProfilePanel::refresh);
  connect(&workspace.profiles, &ProfileController::updated, this, &ProfilePanel::refresh);
  connect(&workspace.document, &OpenDocument::replaced, this, [this] { chosenId_.clear(); });
  connect(&workspace.document, &OpenDocument::pipelineChanged, this, &ProfilePanel::refresh);
  connect(&workspace.document, &OpenDocument::selectionChanged, this, [this] {
    chosenId_.clear();
    refresh();
  });
}

int ProfilePanel::addPage(const QString& title, const QList<QWidget*>& views, const QString& menu) {
  auto* page = new QWidget;
  auto* layout = new QHBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(11);
  for (QWidget* view : views) {
    layout->addWidget(view, 1);
  }
  return picker_->addPage(title, page, menu);
}

void ProfilePanel::showPage(int index) { pages_->setCurrentIndex(index); }
void ProfilePanel::feedPage(int index, std::function<void(const ShownRun&)> show) { feeds_[index] = std::move(show); }

void ProfilePanel::connectTimeChart(TimeChart& chart) {
  connect(&chart, &TimeChart::stageChosen, this, &ProfilePanel::chooseStage);
  connect(&chart, &TimeChart::rangeChosen, this,
          [this](double from, double to) { workspace_->profiles.setRange(TimeRange{from, to}); });
  connect(&chart, &TimeChart::rangeCleared, this, [this] { workspace_->profiles.setRange(std::nullopt); });
}

void ProfilePanel::chooseStage(const QString& id) {
  if (const Profile* profile = workspace_->profiles.profile()) {
    const std::string chosen = id.toStdString();
    emit stageChosen(toQString(outermostIdOf(*profile, chosen)));
    chosenId_ = chosen;
    refresh();
  }
}

ShownRun ProfilePanel::shownRun() const {
  const ProfileController& profiles = workspace_->profiles;
  const proto::Stage* selected = workspace_->document.selectedStage();
  ShownRun run{.whole = profiles.sharedProfile(),
               .selectedId = chosenId_.empty() && selected != nullptr ? selected->id() : chosenId_};
  if (run.whole) {
    auto part = std::make_shared<Profile>(*profiles.shownPart());
    part->verdict = shownVerdict(profiles);
    run.part = std::move(part);
  }
  if (profiles.range()) {
    run.range = {profiles.range()->fromSeconds, profiles.range()->toSeconds};
  }
  return run;
}

void ProfilePanel::refresh() {
  // A dock behind another tab counts as visible, but lies outside the window.
  isBehind_ = !isVisible() || !window()->rect().intersects(QRect(mapTo(window(), QPoint()), size()));
  if (isBehind_) {
    return;
  }
  const ShownRun run = shownRun();
  showScope(run);
  showEngine(run.whole.get());
  if (const auto feed = feeds_.find(pages_->currentIndex()); feed != feeds_.end()) {
    feed->second(run);
  }
}

void ProfilePanel::showEvent(QShowEvent* /*event*/) { refresh(); }

void ProfilePanel::paintEvent(QPaintEvent* /*event*/) {
  if (std::exchange(isBehind_, false)) {
    QMetaObject::invokeMethod(this, &ProfilePanel::refresh, Qt::QueuedConnection);
  }
}

void ProfilePanel::showScope(const ShownRun& run) {
  const bool hasFigures = run.part && run.part->seconds > 0;
  clearRange_->setVisible(run.range.has_value());
  notes_->setVisible(hasFigures);
  if (!hasFigures) {
    scope_->setFullText({});
    return;
  }
  const QString kind = run.range ? "Range: " : run.part->startSeconds > 0 ? "Steady part: " : "Whole run: ";
  scope_->setFullText((workspace_->profiles.isStale() ? "Stale · " : "") + kind + toQString(describeTimeOf(*run.part)));
  scope_->setToolTip("The time that the figures cover. Drag across a time chart to choose another.");
  const QString caveats = caveatsOf(*run.whole);
  notes_->setText(caveats.isEmpty() ? "Notes" : "Notes: " + caveats);
  notes_->setToolTip(plainToolTip(toQString(joined(disclosuresOf(*run.whole), "\n"))));
}

void ProfilePanel::showEngine(const Profile* profile) {
  const QString page = picker_->titleOf(pages_->currentIndex());
  const bool isTensorFlow = profile != nullptr && profile->tensorflow && !isAlwaysBuiltIn(page);
  engine_->setText(profile == nullptr ? "" : isTensorFlow ? "in TensorFlow" : "on the built-in engine");
  if (const auto message = isTensorFlow ? tensorFlowSubstitute(page, *profile) : std::nullopt) {
    substitute_->showMessage(message->title, message->text);
  } else {
    substitute_->showContent();
  }
}

void ProfilePanel::listNotes() {
  if (const Profile* profile = workspace_->profiles.profile()) {
    showMessageBox(this, "How this run was measured", toQString(joined(disclosuresOf(*profile), "\n\n")));
  }
}

void ProfilePanel::enlarge(bool isLarge) {
  for (QWidget* holder = parentWidget(); holder != nullptr; holder = holder->parentWidget()) {
    auto* dock = qobject_cast<QDockWidget*>(holder);
    if (auto* host = qobject_cast<QMainWindow*>(holder->parentWidget()); dock != nullptr && host != nullptr) {
      usualHeight_ = isLarge ? dock->height() : usualHeight_;
      const int height = isLarge ? std::max(host->height() * 2 / 3, usualHeight_) : usualHeight_;
      if (dock->isFloating()) {
        dock->resize(dock->width(), height);
      } else {
        host->resizeDocks({dock}, {height}, Qt::Vertical);
        // Tabs above the dock take their part of that height.
        host->layout()->activate();
        host->resizeDocks({dock}, {2 * height - dock->height()}, Qt::Vertical);
      }
    }
  }
}

} // namespace millrace
