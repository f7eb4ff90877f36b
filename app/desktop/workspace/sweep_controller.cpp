#include "app/desktop/workspace/sweep_controller.h"

#include "engine/document/document_edits.h"

namespace millrace {

SweepController::SweepController(OpenDocument& document, ProfileController& profiles)
    : document_(&document), profiles_(&profiles) {
  connect(&document, &OpenDocument::replaced, this, [this] {
    job_.cancel();
    sweep_.reset();
    emit updated();
  });
}

void SweepController::start(const SweepRequest& request) {
  if (!canStart()) {
    return;
  }
  stop_ = {};
  sweep_ = std::make_shared<Sweep>(Sweep{request, document_->document()});
  const auto showPoints = [this, sweep = sweep_](const std::vector<SweepPoint>& points) {
    QMetaObject::invokeMethod(
        this,
        [this, sweep, points] {
          sweep->points = points;
          ++sweep->runsDone;
          emit updated();
        },
        Qt::QueuedConnection);
  };
  job_.start(
      [this, request, showPoints, stopSource = stop_, document = profiles_->documentToRun(),
       base = document_->source().baseDirectory](const std::stop_token& cancelled) {
        const std::stop_callback onCancel(cancelled, [source = stopSource]() mutable { source.request_stop(); });
        SweepRequest stoppable = request;
        stoppable.stop = stopSource.get_token();
        runSweep(document, std::make_shared<Environment>(base), stoppable, showPoints);
        return [this] { emit updated(); };
      },
      [this](const Error& error) {
        if (error.code != ErrorCode::Cancelled) {
          sweep_->error = error;
        }
        emit updated();
      });
  emit updated();
}

bool SweepController::isStale() const {
  if (!sweep_) {
    return false;
  }
  const auto restOf = [&](Document document) {
    if (findDocumentStage(document, sweep_->request.stageId) != nullptr) {
      setArgument(document, sweep_->request.stageId, sweep_->request.argument, {});
    }
    return pipelineFingerprint(document);
  };
  return restOf(sweep_->document) != restOf(document_->document());
}

} // namespace millrace
