#include "app/desktop/profile/advice_panel.h"

#include "widgets/experiments/controls.h"
#include <QBoxLayout>

namespace millrace {

AdvicePanel::AdvicePanel(Workspace& workspace)
    : EmptyState(new AdviceView), workspace_(&workspace), view_(findChild<AdviceView*>()),
      button_(actionButton("findAdvice", {}, "Runs the pipeline and each change for a moment",
                           [&advice = workspace.advice] {
                             advice.state() == AdviceController::State::Searching ? advice.stop() : advice.search();
                           })) {
  auto* message = qobject_cast<QBoxLayout*>(widget(1)->layout());
  message->insertWidget(message->count() - 1, button_, 0, Qt::AlignHCenter);
  connect(view_, &AdviceView::applyRequested, &workspace.advice, &AdviceController::apply);
  connect(&workspace.advice, &AdviceController::updated, this, &AdvicePanel::refresh);
  // A search would take CPU time from what is being measured.
  const auto enable = [this] {
    button_->setEnabled(!workspace_->profiles.isRunning() && !workspace_->sweeps.isRunning());
  };
  connect(&workspace.profiles, &ProfileController::updated, this, enable);
  connect(&workspace.sweeps, &SweepController::updated, this, enable);
  refresh();
}

void AdvicePanel::refresh() {
  using State = AdviceController::State;
  const AdviceController& advice = workspace_->advice;
  view_->setItems(advice.items());
  button_->setText(advice.state() == State::Searching ? "Stop"
                   : advice.state() == State::Absent  ? "Find advice"
                                                      : "Look again");
  if (!advice.items().empty()) {
    showContent();
  } else if (advice.state() == State::Searching) {
    showMessage("Looking for advice…",
                "Each change is run for a moment, to estimate its gain and compare its elements.");
  } else if (advice.state() == State::Ready) {
    showMessage("Nothing to advise", "No change that Millrace knows is expected to help this pipeline in TensorFlow.");
  } else if (advice.state() == State::Failed) {
    showMessage("No advice, because the pipeline does not run", advice.failure());
  } else {
    showMessage("No advice for this version of the pipeline",
                "Changes that should make it faster in TensorFlow appear here after a profile.");
  }
}

} // namespace millrace
