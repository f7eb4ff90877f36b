#include "app/desktop/profile/timeline_page.h"

namespace millrace {

void TimelinePage::showRun(const ShownRun& shown) {
  setRun(shown);
  if (!shown.whole || shown.whole->recording.trace.spans.empty()) {
    indexing_.cancel();
    indexed_ = shown.whole;
    latestIndex_.reset();
    setSpans(nullptr, nullptr);
  }
  catchUp();
}

void TimelinePage::catchUp() {
  if (indexing_.isBusy() || indexed_ == run().whole) {
    return;
  }
  indexing_.start(
      [this, earlier = latestIndex_, profile = run().whole](const std::stop_token& /*stop*/) {
        auto index = earlier ? std::make_shared<SpanIndex>(*earlier) : std::make_shared<SpanIndex>();
        index->update(profile->recording.trace);
        return [this, index, profile] {
          latestIndex_ = index;
          indexed_ = profile;
          setSpans(index, profile);
          catchUp();
        };
      },
      [this](const Error& error) { showHint("The trace could not be read: " + toQString(error.detail())); });
}

} // namespace millrace
