#include "app/desktop/tools/tune_dialog.h"

#include "app/desktop/tools/python_dialog.h"
#include "app/desktop/workspace/pipeline_change.h"
#include "app/desktop/workspace/python_choice.h"
#include "app/desktop/workspace/trust.h"
#include "engine/core/text.h"
#include "widgets/advice/trial_table.h"
#include <QAction>
#include <QBoxLayout>
#include <QElapsedTimer>
#include <QEvent>
#include <QPushButton>

namespace millrace {

TuneDialog::TuneDialog(Workspace& workspace, QWidget* parent)
    : JobDialog("Tune", parent), workspace_(&workspace), allowed_(new QComboBox), judge_(new QComboBox),
      seconds_(new QComboBox), trials_(makeTrialTable()), change_(new ChangeView) {
  resize(1200, 640);
  setStoppedText("Tune has changed nothing. It also stops when the pipeline is edited or profiled.");
  allowed_->setObjectName("tuneAllowed");
  allowed_->setAccessibleName("Allow");
  allowed_->addItems({"Only the same elements", "Another order too", "Slightly different values too"});
  judge_->setObjectName("tuneJudge");
  judge_->setAccessibleName("Judge by");
  judge_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  seconds_->setObjectName("tuneSeconds");
  seconds_->setAccessibleName("Time");
  for (const int minutes : {1, 3, 10, 30}) {
    seconds_->addItem(counted(minutes, "minute"), minutes * 60);
  }
  auto* controls = new QHBoxLayout;
  for (QComboBox* box : {allowed_, judge_, seconds_}) {
    controls->addWidget(plainLabel(box->accessibleName(), "muted"));
    controls->addWidget(box);
    controls->addSpacing(10);
  }
  controls->addWidget(makeButton("tuneAgain", "Tune again", [this] {
    stopJob();
    start();
  }));
  controls->addStretch();
  QAction* patch = parent->findChild<QAction*>("patch");
  QPushButton* apply = makeButton("applyToCode", "Apply to my code…", [this, patch] {
    reject();
    patch->trigger();
  });
  apply->setEnabled(patch->isEnabled());
  connect(patch, &QAction::enabledChanged, apply, &QWidget::setEnabled);
  controls->addWidget(apply);
  controls->addWidget(makeButton("tunePython", "Interpreter…", [this] { showPythonDialog(this); }));
  auto* body = new QVBoxLayout;
  body->setContentsMargins(14, 2, 14, 0);
  body->addLayout(controls);
  body->addWidget(trials_, 4);
  body->addWidget(change_, 5);
  setBody(body);
  connect(&workspace.document, &OpenDocument::pipelineChanged, this, &TuneDialog::stopJob);
  connect(&workspace.document, &OpenDocument::replaced, this, &TuneDialog::stopJob);
  connect(&workspace.profiles, &ProfileController::started, this, &TuneDialog::stopJob);
}

void TuneDialog::changeEvent(QEvent* event) {
  if (event->type() == QEvent::ActivationChange) {
    offerInterpreter();
  }
  JobDialog::changeEvent(event);
}

/// The choice stays as the user left it until the interpreter changes.
void TuneDialog::offerInterpreter() {
  const QString interpreter = toQString(pythonSettings().interpreter);
  if (judge_->count() > 0 && judge_->itemData(0).toString() == interpreter) {
    return;
  }
  judge_->clear();
  if (!interpreter.isEmpty()) {
    judge_->addItem("Measuring in TensorFlow", interpreter);
  }
  judge_->addItem(interpreter.isEmpty() ? "The estimate for TensorFlow (no interpreter is set)"
                                        : "The estimate for TensorFlow",
                  QString());
  judge_->setToolTip(plainToolTip(interpreter.isEmpty() ? "To measure in TensorFlow, choose an interpreter."
                                                        : "The interpreter is " + interpreter));
}

void TuneDialog::start() {
  if (isWorking()) {
    return;
  }
  workspace_->profiles.stop();
  workspace_->sweeps.stop();
  workspace_->advice.stop();
  offerInterpreter();
  change_->hide();
  const auto progress = std::make_shared<TuneProgress>();
  const QString interpreter = judge_->currentData().toString();
  const bool mayRun = !interpreter.isEmpty() && askForTrust(this, findUnvettedCode(workspace_->document.document()),
                                                            "Without it, Tune uses the estimate.");
  const TuneRequest settings{.allowed = static_cast<Fidelity>(allowed_->currentIndex()),
                             .interpreter = interpreter.toStdString(),
                             .isTrusted = mayRun,
                             .howToTrust = "tune again and agree if Python may run it",
                             .seconds = seconds_->currentData().toDouble(),
                             .onProgress = [progress](const std::string& activity, const std::vector<Trial>& trials) {
                               progress->note(activity, trials);
                             }};
  QElapsedTimer clock;
  clock.start();
  startJob(
      [this, settings, document = workspace_->document.document(),
       base = workspace_->document.source().baseDirectory](const std::stop_token& stop) {
        TuneRequest request = settings;
        request.stop = stop;
        const TuneReport report = tune(document, base, request);
        return [this, document, report,
                change = report.hasChanges() ? describeChange(document, report.document, base, stop)
                                             : PipelineChange()] { finish(document, report, change); };
      },
      [this, progress, clock, seconds = settings.seconds] {
        const std::scoped_lock lock(progress->mutex);
        showTrials(*trials_, progress->trials);
        tell(BannerMessage::Tone::Busy, toQString(progress->activity) + "…",
             QString("%1 tried in %2 s. No change is started after %3 s.")
                 .arg(counted(std::ssize(progress->trials), "change"))
                 .arg(clock.elapsed() / 1000)
                 .arg(seconds));
      },
      "Tuning failed, and nothing was changed");
}

void TuneDialog::finish(const Document& original, const TuneReport& report, const PipelineChange& change) {
  showTrials(*trials_, report.trials);
  const QString summary =
      toQString(report.summary) +
      (std::ranges::any_of(report.trials, &Trial::isUntried) ? " To try them, give it more Time and tune again." : "");
  if (!report.hasChanges()) {
    tell(BannerMessage::Tone::Neutral, toQString(report.headline()), summary);
    return;
  }
  workspace_->document.edit("Tune", [&](Document& edited) { adoptPipeline(edited, original, report.document); });
  change_->setChange(change);
  change_->show();
  tell(BannerMessage::Tone::Good, toQString(report.headline()),
       summary + " One Undo in the main window takes it all back.");
}

} // namespace millrace
