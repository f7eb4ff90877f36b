#include "app/desktop/workspace/preview_controller.h"

#include "app/desktop/workspace/element_reader.h"
#include "engine/document/captured_document.h"
#include "engine/document/outputs.h"
#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

/// Lets the check have the processor, and spares the source a start for every key.
constexpr std::chrono::milliseconds previewPause(150);
constexpr std::chrono::milliseconds progressInterval(300);
constexpr std::chrono::seconds previewTimeLimit(20);
constexpr const char* waitsForProfile = "The preview waits for the profile to end, so as not to slow it.";

} // namespace

PreviewController::PreviewController(OpenDocument& document, CheckController& checks, ProfileController& profiles)
    : document_(&document), checks_(&checks), profiles_(&profiles) {
  patience_.setSingleShot(true);
  typingPause_.setSingleShot(true);
  connect(&patience_, &QTimer::timeout, this, [this] { reader_->stop(); });
  connect(&progress_, &QTimer::timeout, this, &PreviewController::showProgress);
  connect(&typingPause_, &QTimer::timeout, this, &PreviewController::refresh);
  connect(&document, &OpenDocument::replaced, this, [this] {
    error_.reset();
    warnings_.clear();
    show({.note = "Checking the pipeline…"});
  });
  connect(&document, &OpenDocument::pipelineChanged, this, &PreviewController::release);
  connect(&document, &OpenDocument::selectionChanged, this, &PreviewController::refresh);
  connect(&checks, &CheckController::checked, this, [this] {
    error_.reset();
    warnings_.clear();
    typingPause_.start(previewPause);
  });
  connect(&profiles, &ProfileController::ended, this, &PreviewController::refresh);
  connect(&profiles, &ProfileController::started, this, [this] {
    release();
    preview_.note = waitsForProfile;
    preview_.canStep = preview_.canRestart = false;
    emit updated();
  });
}

void PreviewController::refresh() {
  const proto::Stage* selected = document_->selectedStage();
  std::string id = selected != nullptr ? selected->id() : document_->document().output();
  for (const proto::Output& output : document_->document().other_outputs()) {
    id = document_->selection() == QStringList{toQString(outputNodeId(output.name()))} ? output.stage() : id;
  }
  if (plan_ == checks_->result().plan && stageId_ == id) {
    return;
  }
  release();
  plan_ = checks_->result().plan;
  const bool isSameStage = std::exchange(stageId_, id) == id;
  const PlannedStage* stage = plan_->findStage(id);
  if (id.empty()) {
    show({.note = "Select a stage to see the elements that it gives."});
  } else if (stage == nullptr || !checks_->isCurrent()) {
    show({.note = "Checking the pipeline…"});
  } else if (isCaptured(document_->document())) {
    show({.note = "A capture holds no elements."});
  } else if (!stage->dataset) {
    const std::string culprit = stage->problem ? stage->problem->stageName : "";
    const bool needsPython = stage->problem && stage->problem->message.starts_with(onlyPythonPrefix);
    show({.note = culprit.empty() ? "Fix the problem to see elements."
                  : needsPython
                      ? "Only Python can run “" + toQString(culprit) + "”. The stages before it have previews."
                      : "Fix the problem in “" + toQString(culprit) + "” to see elements."});
  } else {
    // The stage's elements stay in view for the moment that fresh ones usually take.
    const bool waits = profiles_->isRunning();
    if (!isSameStage || preview_.samples.empty()) {
      show({.stageName = toQString(stage->name),
            .spec = toQString(stage->dataset->spec().toString()),
            .note = waits ? waitsForProfile : "Reading…"});
    }
    if (waits) {
      plan_.reset();
    } else {
      open(*stage);
    }
  }
}

void PreviewController::open(const PlannedStage& stage) {
  reader_.reset(new ElementReader(plan_, stage, document_->source().baseDirectory),
                [this](ElementReader* reader) { disposal_.start([reader] { delete reader; }); });
  const Profile* run = profiles_->profile();
  if (run != nullptr && run->error && run->error->stageId == stage.id && !profiles_->isStale()) {
    reader_->startAtFailure();
  }
  read(true);
}

void PreviewController::step() {
  if (reader_ && preview_.canStep && !job_.isBusy()) {
    read(false);
  }
}

void PreviewController::restart() {
  if (reader_ && !reader_->isStopped() && !job_.isBusy()) {
    read(true);
  } else {
    release();
    refresh();
  }
}

void PreviewController::read(bool restarts) {
  samplesInProgress_ = std::numeric_limits<std::size_t>::max();
  patience_.start(previewTimeLimit);
  progress_.start(progressInterval);
  job_.start(
      [this, reader = reader_, restarts](const std::stop_token& stop) {
        return [this, restarts, page = reader->readPage(restarts, stop), warnings = reader->warnings()] {
          patience_.stop();
          progress_.stop();
          error_ = page.error ? page.error : error_;
          warnings_ = warnings;
          if (restarts || !page.preview.samples.empty() || preview_.samples.empty()) {
            show(page.preview);
          } else {
            // A step beyond the end leaves the last elements in view.
            preview_.note = page.preview.note;
            preview_.canStep = false;
            emit updated();
          }
        };
      },
      [this](const Error& error) {
        release();
        showNote(toQString(error.describe()), true);
      });
}

void PreviewController::showProgress() {
  ElementPreview sofar = reader_->progress();
  // The count drops to none when the page is complete and on its way here.
  if (sofar.samples.size() == samplesInProgress_ ||
      (sofar.samples.empty() && samplesInProgress_ != std::numeric_limits<std::size_t>::max())) {
    return;
  }
  samplesInProgress_ = sofar.samples.size();
  if (sofar.samples.empty()) {
    showNote("Reading…");
  } else {
    sofar.note = "Reading…";
    show(std::move(sofar));
  }
}

void PreviewController::release() {
  job_.cancel();
  patience_.stop();
  progress_.stop();
  plan_.reset();
  if (const auto reader = std::exchange(reader_, nullptr)) {
    reader->stop();
  }
}

void PreviewController::showNote(const QString& note, bool isFailure) {
  show({.stageName = preview_.stageName,
        .spec = preview_.spec,
        .note = note,
        .isFailure = isFailure,
        .canRestart = true});
}

void PreviewController::show(ElementPreview preview) {
  preview_ = std::move(preview);
  emit updated();
}

} // namespace millrace
