#include "app/desktop/tools/patch_dialog.h"

#include "app/desktop/workspace/python_choice.h"
#include "app/desktop/workspace/trust.h"
#include "engine/capture/project_capture.h"
#include "engine/core/text.h"
#include "engine/io/input_stream.h"
#include "engine/user_code/user_file.h"
#include "widgets/advice/trial_table.h"
#include <QBoxLayout>
#include <QPushButton>

namespace millrace {

namespace {

std::vector<DiffLine> linesOfPatch(const CodePatch& patch) {
  std::vector<DiffLine> lines;
  for (const auto& [name, before] : patch.before) {
    // A notebook shows its code, and not its JSON.
    const auto codeOf = [&file = name](const std::string& bytes) {
      return linesOf(replacedAll(UserFile(file, bytes).code(), "#\x01", ""));
    };
    lines.push_back({DiffLine::Kind::Gap, name});
    std::ranges::copy(diffLines(codeOf(before), codeOf(patch.after.at(name)), 3), std::back_inserter(lines));
  }
  return lines;
}

} // namespace

PatchDialog::PatchDialog(Workspace& workspace, QWidget* parent)
    : JobDialog("Apply to my code", parent), workspace_(&workspace), goal_(new QComboBox), trials_(makeTrialTable()),
      diff_(new DiffView("The patch for your files")),
      write_(makeButton("writePatch", "Write to my files", [this] { write(false); })),
      undo_(makeButton("undoPatch", "Undo", [this] { write(true); })) {
  resize(1100, 720);
  setStoppedText("None of your files was changed.");
  goal_->setObjectName("patchGoal");
  goal_->setAccessibleName("Goal");
  goal_->addItem("Make it faster, in a minute", 60);
  goal_->addItem("Make it faster, in up to ten minutes", 600);
  goal_->addItem("Fix the mistakes", 0);
  diff_->setPlaceholderText("The patch appears here. Nothing is written until you say so.");
  write_->setProperty("role", "action");
  undo_->setEnabled(false);
  write_->setEnabled(false);
  auto* controls = new QHBoxLayout;
  controls->addWidget(plainLabel("Goal", "muted"));
  controls->addWidget(goal_);
  controls->addWidget(makeButton("findPatch", "Find a patch", [this] { findPatch(); }));
  controls->addStretch();
  controls->addWidget(undo_);
  controls->addWidget(write_);
  auto* body = new QVBoxLayout;
  body->setContentsMargins(14, 2, 14, 0);
  body->addLayout(controls);
  body->addWidget(trials_, 2);
  body->addWidget(diff_, 3);
  setBody(body);
  connect(&workspace.profiles, &ProfileController::started, this, &PatchDialog::stopJob);
}

void PatchDialog::start() {
  if (!isWorking() && !undo_->isEnabled()) {
    const Diagnostics& mistakes = workspace_->checks.result().mistakes;
    const bool canFix =
        std::ranges::any_of(mistakes, [](const Diagnostic& mistake) { return !mistake.remedy.edits.empty(); });
    goal_->setCurrentIndex(canFix ? goal_->findData(0) : 0);
    findPatch();
  }
}

void PatchDialog::findPatch() {
  stopJob();
  workspace_->profiles.stop();
  workspace_->advice.stop();
  const DocumentSource source = workspace_->document.source();
  const Document document = workspace_->document.document();
  const int seconds = goal_->currentData().toInt();
  PythonSettings python = pythonSettings();
  // Fixes for a script that the tracer runs are proved there.
  const bool needsPython = seconds != 0 || document.has_command() || workspace_->checks.result().plan->outputProblem;
  try {
    const UnvettedCode code =
        document.has_command()
            ? commandAsCode(programOf(document, source.baseDirectory, {}))
            : findUnvettedCode(Script{readTextFile(source.scriptPath), source.scriptPath.filename().string()},
                               source.baseDirectory);
    python.isTrusted = needsPython ? askForTrust(this, code, "Without it, no patch can be proved.") : isTrusted(code);
  } catch (const Error& error) {
    tell(BannerMessage::Tone::Failure, "No patch was made", toQString(error.describe()));
    return;
  }
  python.howToTrust = "find a patch again, and agree if Python may run it";
  write_->setEnabled(false);
  undo_->setEnabled(false);
  diff_->setLines({});
  setTrialsAreFixes(*trials_, seconds == 0);
  const auto progress = std::make_shared<TuneProgress>();
  startJob(
      [=, this](const std::stop_token& stop) mutable {
        python.stop = stop;
        const ProgramSource program = document.has_command()
                                          ? sourceOfDocument(document, source.baseDirectory, python)
                                          : sourceOfFile(source.scriptPath, source.baseDirectory, python);
        const CodeChange change =
            seconds == 0 ? fixCode(program, {{.stop = stop}})
                         : tuneCode(program, {.interpreter = python.program(),
                                              .seconds = static_cast<double>(seconds),
                                              .stop = stop,
                                              .onProgress = std::bind_front(&TuneProgress::note, progress)});
        return [this, change] { showChange(change); };
      },
      [this, progress] {
        const std::scoped_lock lock(progress->mutex);
        showTrials(*trials_, progress->trials);
        tell(BannerMessage::Tone::Busy, toQString(progress->activity) + "…",
             "It works from your files as they are now, and changes none of them.");
      },
      "No patch was made");
}

void PatchDialog::showChange(const CodeChange& change) {
  patch_ = change.patch;
  showTrials(*trials_, change.trials);
  diff_->setLines(linesOfPatch(patch_));
  write_->setEnabled(!patch_.after.empty());
  tell(patch_.after.empty() ? BannerMessage::Tone::Neutral : BannerMessage::Tone::Good,
       patch_.after.empty() ? "There is nothing to write"
                            : "A patch for " + counted(std::ssize(patch_.after), "file") + " is ready",
       toQString(change.summary));
}

void PatchDialog::write(bool isUndo) {
  try {
    (isUndo ? patch_.reversed() : patch_).apply();
  } catch (const Error& error) {
    tell(BannerMessage::Tone::Failure, isUndo ? "The patch was not taken back" : "The patch was not written",
         toQString(error.message));
    return;
  }
  write_->setEnabled(isUndo);
  undo_->setEnabled(!isUndo);
  tell(isUndo ? BannerMessage::Tone::Neutral : BannerMessage::Tone::Good,
       isUndo ? "Your files are as they were" : "Your files have the patch",
       isUndo                                          ? ""
       : workspace_->document.document().has_command() ? "File > Capture again shows the new pipeline."
                                                       : "Reload the script to see the new pipeline.");
}

} // namespace millrace
