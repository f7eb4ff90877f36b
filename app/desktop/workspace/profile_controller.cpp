#include "app/desktop/workspace/profile_controller.h"

#include "app/desktop/workspace/python_choice.h"
#include "app/desktop/workspace/trust.h"
#include "engine/capture/project_capture.h"
#include "engine/document/document_edits.h"
#include "engine/tensorflow/profile_in_tensorflow.h"

namespace millrace {

ProfileController::ProfileController(OpenDocument& document) : document_(&document) {
  pollTimer_.setInterval(std::chrono::milliseconds(40));
  connect(&pollTimer_, &QTimer::timeout, this, &ProfileController::poll);
  connect(&document, &OpenDocument::replaced, this, &ProfileController::forget);
  connect(&document, &OpenDocument::changed, this, &ProfileController::followStep);
}

Document ProfileController::documentToRun() const {
  const Document& document = document_->document();
  return withOutputFirst(document,
                         std::ranges::count(outputsOf(document), dataset_, &proto::Output::name) > 0 ? dataset_ : "");
}

UnvettedCode ProfileController::codeForTensorFlow() const {
  const Document document = documentToRun();
  return needsProgramToProfile(document) ? commandAsCode(programOf(document, document_->source().baseDirectory, {}))
                                         : findUnvettedCode(document);
}

void ProfileController::start(const ProfileRequest& request) {
  if (isRunning()) {
    return;
  }
  static const Machine thisMachine = Machine::current();
  shown_ = KeptRun{{nullptr, document_->document(), document_->source().baseDirectory, thisMachine}};
  request_ = request;
  liveChanges_.clear();
  range_.reset();
  fingerprint_ = document_->fingerprint();
  log_ = std::make_shared<WarningLog>(document_->source().baseDirectory);
  const bool isInTensorFlow = engine_ == Engine::TensorFlow;
  planning_.start(isInTensorFlow ? tensorFlowWork() : builtInWork(), [this](const Error& error) {
    show(std::make_shared<Profile>(
        Profile{.state = Profile::State::Failed, .error = error, .tensorflow = profile_->tensorflow}));
  });
  show(
      std::make_shared<Profile>(Profile{.stepSeconds = request.stepSeconds,
                                        .tensorflow = isInTensorFlow ? std::optional(TensorFlowRun()) : std::nullopt}));
  emit started();
  emit runsChanged();
}

BackgroundJob::Work ProfileController::builtInWork() {
  // Planned afresh, because files may have changed since the last check.
  return [this, log = log_, document = documentToRun()](const std::stop_token& stop) {
    auto plan = std::make_shared<const Plan>(planDocument(document, log->environment(), stop));
    return [this, log, plan] {
      profiler_ = std::make_unique<Profiler>(plan, std::shared_ptr<Environment>(log, &log->environment()), request_);
      pollTimer_.start();
    };
  };
}

BackgroundJob::Work ProfileController::tensorFlowWork() {
  PythonSettings chosen = pythonSettings();
  chosen.isTrusted = isTrusted(codeForTensorFlow());
  return [this, log = log_, document = documentToRun(), request = request_, chosen](const std::stop_token& stop) {
    PythonSettings python = chosen;
    python.stop = stop;
    const auto showLater = [&](const Profile& soFar) {
      QMetaObject::invokeMethod(
          this,
          [this, log, profile = std::make_shared<const Profile>(soFar)] {
            // Each run has its own log, and one that has ended has none.
            if (log == log_) {
              show(profile);
            }
          },
          Qt::QueuedConnection);
    };
    Environment& environment = log->environment();
    const std::filesystem::path& base = environment.baseDirectory();
    auto profile = needsProgramToProfile(document)
                       ? profileByProgram(document, base, request, programOf(document, base, python))
                       : profileInTensorFlow(document, planDocument(document, environment, stop), base, request, python,
                                             showLater);
    return [this, profile] { show(profile); };
  };
}

void ProfileController::stop() {
  if (profiler_) {
    profiler_->stop();
  } else if (isRunning()) {
    planning_.cancel();
    auto stopped = std::make_shared<Profile>(*profile_);
    stopped->state = Profile::State::Stopped;
    show(std::move(stopped));
  }
}

Diagnostics ProfileController::warnings() const {
  return log_ ? log_->warnings() : shown_ ? shown_->warnings : Diagnostics();
}

void ProfileController::change(const std::string& stageId, ProfileEvent::Setting setting, std::int64_t value) {
  if (profiler_) {
    profiler_->change(setting, stageId, static_cast<double>(value));
    liveChanges_[{stageId, setting}] = value;
  }
}

void ProfileController::followStep() {
  const double step = simulationOf(document_->document()).step_ms();
  if (std::exchange(stepMilliseconds_, step) != step) {
    request_.stepSeconds = step / 1e3;
    if (profiler_) {
      profiler_->change(ProfileEvent::Setting::StepSeconds, {}, request_.stepSeconds);
    }
  }
}

void ProfileController::showKept(int number) {
  const KeptRun* kept = history_.find(number);
  if (kept == nullptr || isRunning() || (shown_ && shown_->number == number)) {
    return;
  }
  shown_ = *kept;
  profile_ = kept->run.profile;
  fingerprint_ = pipelineFingerprint(kept->run.document);
  liveChanges_ = liveChangesOf(*profile_);
  range_.reset();
  deriveShownPart();
  emit updated();
  emit runsChanged();
}

void ProfileController::pin(int number) {
  history_.pin(number);
  emit updated();
  emit runsChanged();
}

void ProfileController::showOpened(const ProfiledRun& run, const QString& fileName) {
  showKept(history_.add({.run = run, .fileName = fileName}).number);
  emit opened();
}

void ProfileController::addBaseline(const ProfiledRun& run, const QString& fileName) {
  pin(history_.add({.run = run, .fileName = fileName}).number);
}

void ProfileController::setRange(const std::optional<TimeRange>& range) {
  if (std::exchange(range_, range) != range) {
    deriveShownPart();
    emit updated();
  }
}

void ProfileController::deriveShownPart() {
  shownPart_.reset();
  if (profile_) {
    shownPart_ = range_ ? profileWithin(*profile_, range_->fromSeconds, range_->toSeconds) : steadyPartOf(*profile_);
  }
}

void ProfileController::poll() {
  if (auto latest = profiler_->snapshot(); latest != profile_) {
    show(std::move(latest));
  }
}

void ProfileController::show(std::shared_ptr<const Profile> profile) {
  shown_->run.profile = profile_ = std::move(profile);
  deriveShownPart();
  if (!isRunning()) {
    discardProfiler();
    shown_->warnings = std::exchange(log_, nullptr)->warnings();
    liveChanges_ = liveChangesOf(*profile_);
    if (profile_->elements > 0) {
      shown_ = history_.add(*shown_);
    }
  }
  emit updated();
  if (!isRunning()) {
    emit runsChanged();
    emit ended();
  }
}

void ProfileController::discardProfiler() {
  pollTimer_.stop();
  if (profiler_) {
    profiler_->stop();
    disposal_.start([profiler = profiler_.release()] { delete profiler; });
  }
}

void ProfileController::forget() {
  planning_.cancel();
  discardProfiler();
  log_.reset();
  profile_.reset();
  shown_.reset();
  history_ = {};
  liveChanges_.clear();
  range_.reset();
  deriveShownPart();
  emit updated();
  emit runsChanged();
}

} // namespace millrace
