#pragma once

#include "app/desktop/workspace/sweep_controller.h"
#include "widgets/advice/advice_view.h"

namespace millrace {

/// Finds advice in the background, after a profile or on request. An edit of the pipeline discards it.
class AdviceController : public QObject {
  Q_OBJECT

public:
  enum class State : std::uint8_t { Absent, Searching, Ready, Failed };

  AdviceController(OpenDocument& document, ProfileController& profiles, SweepController& sweeps);

  State state() const { return state_; }
  /// Empty unless it is ready.
  const std::vector<ShownAdvice>& items() const { return items_; }
  const QString& failure() const { return failure_; }

  void search();
  /// A search takes CPU time, so whatever measures stops it first.
  void stop();
  /// Makes the change as one undo step, and searches again.
  void apply(int index);

signals:
  void updated();

private:
  void settle(State state, std::vector<ShownAdvice> items = {});

  OpenDocument* document_;
  /// What the items were derived from.
  Document original_;
  State state_ = State::Absent;
  std::vector<ShownAdvice> items_;
  QString failure_;
  BackgroundJob job_;
};

} // namespace millrace
