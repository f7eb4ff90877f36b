#include "app/desktop/profile_controller.h"

namespace millrace {

ProfileController::ProfileController(OpenDocument& document) : document_(&document) {
  pollTimer_.setInterval(std::chrono::milliseconds(40));
  connect(&pollTimer_, &QTimer::timeout, this, &ProfileController::poll);
  connect(&document, &OpenDocument::replaced, this, &ProfileController::forget);
}

void ProfileController::start(const ProfileRequest& request) {
  if (isRunning()) {
    return;
  }
  if (profile_ && profile_->elements > 0) {
    previous_ = profile_;
  }
  range_.reset();
  fingerprint_ = document_->fingerprint();
  log_ = std::make_shared<WarningLog>(document_->source().baseDirectory);
  // Planned afresh, because files may have changed since the last check.
  planning_.start(
      [this, request, log = log_, document = document_->document()](const std::stop_token& stop) {
        auto plan = std::make_shared<const Plan>(planDocument(document, log->environment(), stop));
        return [this, request, log, plan] {
          profiler_ = std::make_unique<Profiler>(plan, std::shared_ptr<Environment>(log, &log->environment()), request);
          pollTimer_.start();
        };
      },
      [this](const Error& error) {
        show(std::make_shared<Profile>(Profile{.state = Profile::State::Failed, .error = error}));
      });
  show(std::make_shared<Profile>(Profile{.stepSeconds = request.stepSeconds}));
  emit started();
}

void ProfileController::stop() {
  if (profiler_) {
    profiler_->stop();
  } else if (isRunning()) {
    planning_.cancel();
    show(std::make_shared<Profile>(Profile{.state = Profile::State::Stopped}));
  }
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
  profile_ = std::move(profile);
  deriveShownPart();
  if (!isRunning()) {
    discardProfiler();
  }
  emit updated();
  if (!isRunning()) {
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
  previous_.reset();
  range_.reset();
  deriveShownPart();
  emit updated();
}

} // namespace millrace
