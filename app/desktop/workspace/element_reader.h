#pragma once

#include "app/desktop/workspace/warning_log.h"
#include "engine/pipeline/iterators.h"
#include "widgets/elements/element_sample.h"

namespace millrace {

/// One stage's iterator, read a page at a time. Reading and destroying it wait on the engine, so both belong off the
/// GUI thread.
class ElementReader {
public:
  struct Page {
    ElementPreview preview;
    /// The first failure on this page.
    std::optional<Error> error;
  };

  /// `stage` is one of the plan's, and has a dataset.
  ElementReader(std::shared_ptr<const Plan> plan, const PlannedStage& stage,
                const std::filesystem::path& baseDirectory);

  /// Makes the first page that of the first element that fails, with what its file holds. Call before reading.
  void startAtFailure() { seeksFailure_ = true; }
  /// Reads the next elements, or the first ones. One thread at a time may call it.
  Page readPage(bool restarts, const std::stop_token& abandoned);

  /// Any thread may call the rest. This gives what has come of the page being read.
  ElementPreview progress() const;
  /// Ends the page with what it has, and the iterator for good.
  void stop() { stop_.request_stop(); }
  bool isStopped() const { return stop_.stop_requested(); }
  Diagnostics warnings() const { return log_->warnings(); }

private:
  /// False if the page has no room for the element, or the pass is over.
  bool readOne(Page& page);
  /// False, back at the start of the pass, if no element fails.
  bool skipToFailure(Page& page);
  /// Throws it again if it is not one element's.
  void addFailure(Page& page, const Error& error);
  std::int64_t batchRowCount() const;
  void addSample(Page& page, std::optional<std::int64_t> row);
  void publish(Page& page, ElementSample sample, const Origin& origin);

  std::shared_ptr<const Plan> plan_;
  const PlannedStage* stage_;
  std::shared_ptr<WarningLog> log_;
  std::stop_source stop_;
  bool seeksFailure_ = false;
  /// The shuffle that outgrew the budget, if one did. All are then made small.
  std::string largeShuffle_;
  std::optional<DatasetIterator> iterator_;
  /// The last element read, and the first of its rows still to be shown, if any is.
  Element element_;
  std::optional<std::int64_t> nextRow_;
  /// By leaf, the values on this page.
  std::vector<std::vector<Tensor>> values_;
  mutable std::mutex progressMutex_;
  ElementPreview progress_;
};

} // namespace millrace
