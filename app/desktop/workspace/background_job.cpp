#include "app/desktop/workspace/background_job.h"

namespace millrace {

BackgroundJob::~BackgroundJob() {
  cancel();
  threads_.waitForDone();
}

void BackgroundJob::start(Work work, std::function<void(const Error&)> onError) {
  cancel();
  stop_ = {};
  isBusy_ = true;
  // Cancelled work may be stuck in a slow read, and must not hold up its successor.
  threads_.setMaxThreadCount(4);
  threads_.start([this, work = std::move(work), onError = std::move(onError), stop = stop_.get_token()] {
    Delivery delivery;
    try {
      delivery = work(stop);
    } catch (...) {
      delivery = [onError, error = currentError()] { onError(error); };
    }
    const auto deliverUnlessStale = [this, stop, delivery] {
      if (!stop.stop_requested()) {
        isBusy_ = false;
        delivery();
      }
    };
    QMetaObject::invokeMethod(this, deliverUnlessStale, Qt::QueuedConnection);
  });
}

void BackgroundJob::cancel() {
  stop_.request_stop();
  threads_.clear();
  isBusy_ = false;
}

} // namespace millrace
