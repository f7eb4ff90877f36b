#pragma once

#include "engine/core/error.h"
#include <QThreadPool>
#include <functional>
#include <stop_token>

namespace millrace {

/// Runs work off the GUI thread and hands back only the newest result: starting again cancels what ran before.
class BackgroundJob : public QObject {
public:
  /// Runs on the GUI thread, with what the work found.
  using Delivery = std::function<void()>;
  using Work = std::function<Delivery(const std::stop_token&)>;

  BackgroundJob() = default;
  /// Cancels the work and waits for it to notice.
  ~BackgroundJob() override;

  /// `onError` gets what the work throws, on the GUI thread.
  void start(Work work, std::function<void(const Error&)> onError);
  void cancel();
  bool isBusy() const { return isBusy_; }

private:
  QThreadPool threads_;
  std::stop_source stop_;
  bool isBusy_ = false;
};

} // namespace millrace
