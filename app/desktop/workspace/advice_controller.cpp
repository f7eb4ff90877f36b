#include "app/desktop/workspace/advice_controller.h"

#include "app/desktop/workspace/pipeline_change.h"
#include "engine/document/captured_document.h"
#include "widgets/common/plain_text.h"

namespace millrace {

AdviceController::AdviceController(OpenDocument& document, ProfileController& profiles, SweepController& sweeps)
    : document_(&document) {
  const auto discard = [this] {
    job_.cancel();
    settle(State::Absent);
  };
  connect(&document, &OpenDocument::pipelineChanged, this, discard);
  connect(&document, &OpenDocument::replaced, this, discard);
  connect(&profiles, &ProfileController::started, this, &AdviceController::stop);
  connect(&sweeps, &SweepController::updated, this, [this, &sweeps] {
    if (sweeps.isRunning()) {
      stop();
    }
  });
  connect(&profiles, &ProfileController::ended, this, [this, &profiles] {
    const Profile* profile = profiles.profile();
    if (state_ != State::Ready && profile != nullptr && profile->state == Profile::State::Finished &&
        profile->elements > 0 && !profiles.isStale()) {
      search();
    }
  });
}

void AdviceController::search() {
  if (isCaptured(document_->document())) {
    failure_ = toQString(whyCapturesCannotRun);
    failure_[0] = failure_[0].toUpper();
    settle(State::Failed);
    return;
  }
  original_ = document_->document();
  job_.start(
      [this, document = original_, base = document_->source().baseDirectory](const std::stop_token& stop) {
        std::vector<ShownAdvice> items;
        for (const Advice& advice : advise(document, base, {.stop = stop})) {
          items.push_back({advice, describeChange(document, advice.document, base, stop)});
        }
        return [this, items] { settle(State::Ready, items); };
      },
      [this](const Error& error) {
        failure_ = toQString(error.describe());
        settle(State::Failed);
      });
  settle(State::Searching);
}

void AdviceController::stop() {
  if (state_ == State::Searching) {
    job_.cancel();
    settle(State::Absent);
  }
}

void AdviceController::apply(int index) {
  if (index < 0 || index >= std::ssize(items_)) {
    return;
  }
  // The edit discards the items.
  const Advice advice = items_[index].advice;
  document_->edit(toQString(advice.title),
                  [&](Document& edited) { adoptPipeline(edited, original_, advice.document); });
  search();
}

void AdviceController::settle(State state, std::vector<ShownAdvice> items) {
  state_ = state;
  items_ = std::move(items);
  emit updated();
}

} // namespace millrace
