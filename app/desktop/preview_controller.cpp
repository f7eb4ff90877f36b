#include "app/desktop/preview_controller.h"

#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

constexpr int mostSamples = 32;
/// After this long, the elements that have come are enough.
constexpr std::chrono::seconds sampleTime(1);
constexpr std::chrono::seconds previewTimeLimit(20);

std::optional<Error> readSamples(const Plan& plan, const RunRequest& request, Environment& environment,
                                 ElementPreview& preview) {
  const auto deadline = std::chrono::steady_clock::now() + sampleTime;
  try {
    Run run(plan, environment, request);
    Element element;
    for (int index = 0; std::ssize(preview.samples) < mostSamples; ++index) {
      if (!run.next(element)) {
        preview.note = index == 0 ? "This stage gives no elements." : "There are no more.";
        break;
      }
      appendSamples(preview, element, run.dataset().spec(), index, mostSamples);
      if (std::chrono::steady_clock::now() > deadline) {
        break;
      }
    }
  } catch (const Error& error) {
    preview.note = toQString(error.describe());
    preview.isFailure = true;
    return error;
  }
  return std::nullopt;
}

} // namespace

PreviewController::PreviewController(OpenDocument& document, CheckController& checks, ProfileController& profiles)
    : document_(&document), checks_(&checks), profiles_(&profiles) {
  patience_.setSingleShot(true);
  connect(&patience_, &QTimer::timeout, this, [this] {
    showNote(
        QString("The first elements did not come within %1 s, so the preview gave up.").arg(previewTimeLimit.count()));
  });
  connect(&document, &OpenDocument::replaced, this, [this] {
    error_.reset();
    show({.note = "Checking the pipeline…"});
  });
  connect(&document, &OpenDocument::selectionChanged, this, &PreviewController::refresh);
  connect(&checks, &CheckController::checked, this, [this] {
    error_.reset();
    refresh();
  });
  connect(&profiles, &ProfileController::ended, this, &PreviewController::refresh);
  connect(&profiles, &ProfileController::started, this, [this] {
    if (job_.isBusy()) {
      plan_.reset();
      refresh();
    }
  });
}

void PreviewController::refresh() {
  const proto::Stage* selected = document_->selectedStage();
  const std::string id = selected != nullptr ? selected->id() : document_->document().output();
  if (plan_ == checks_->result().plan && stageId_ == id) {
    return;
  }
  plan_ = checks_->result().plan;
  stageId_ = id;
  const PlannedStage* stage = plan_->findStage(id);
  if (id.empty()) {
    show({.note = "Select a stage to see the elements that it gives."});
  } else if (stage == nullptr || !checks_->isCurrent()) {
    show({.note = "Checking the pipeline…"});
  } else if (!stage->dataset) {
    const std::string culprit = stage->problem ? stage->problem->stageName : "";
    show({.note = culprit.empty() ? "Fix the problem to see elements."
                                  : "Fix the problem in “" + toQString(culprit) + "” to see elements."});
  } else {
    read(*stage);
  }
}

void PreviewController::read(const PlannedStage& stage) {
  const ElementPreview blank{.stageName = toQString(stage.name), .spec = toQString(stage.dataset->spec().toString())};
  // Elements of the same stage of the same pipeline stay in view until fresh ones come.
  const std::string subject = stage.id + document_->fingerprint();
  if (std::exchange(subject_, subject) != subject || preview_.samples.empty() || preview_.isFailure) {
    preview_ = blank;
    showNote(profiles_->isRunning() ? "The preview waits for the profile to end, so as not to slow it." : "Reading…");
  }
  job_.cancel();
  patience_.stop();
  if (profiles_->isRunning()) {
    plan_.reset();
    return;
  }
  patience_.start(previewTimeLimit);
  job_.start(
      [this, blank, plan = plan_, id = stage.id,
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        ElementPreview preview = blank;
        const std::optional<Error> error = readSamples(*plan, {.stageId = id, .stop = stop}, environment, preview);
        return [this, preview, error] {
          if (error) {
            error_ = error;
          }
          show(preview);
        };
      },
      [this](const Error& error) { showNote(toQString(error.describe()), true); });
}

void PreviewController::showNote(const QString& note, bool isFailure) {
  show({.stageName = preview_.stageName, .spec = preview_.spec, .note = note, .isFailure = isFailure});
}

void PreviewController::show(ElementPreview preview) {
  job_.cancel();
  patience_.stop();
  preview_ = std::move(preview);

  emit updated();
}

} // namespace millrace
