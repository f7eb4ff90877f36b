#include "app/desktop/profile/timeline_page.h"
#include "tests/engine/recorded_runs.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QElapsedTimer>
#include <QTest>
#include <QTimer>
#include <random>

// Measures the longest stall of the event loop while the Timeline page loads, zooms and pans a full trace.

namespace millrace {

namespace {

constexpr int threadCount = 16;
constexpr int stallBudgetMs = 50;

/// Calls of random stages and lengths, each with two calls and a wait inside it, so that few neighbours look alike.
Profile fullyTracedRun() {
  using Role = Counters::Role;
  RecordedRun run({{"prefetch", Role::Prefetch},
                   {"batch", Role::Synchronous},
                   {"map", Role::Pool},
                   {"shuffle", Role::Synchronous},
                   {"interleave", Role::Interleave},
                   {"range", Role::Synchronous}});
  Journal::Contents& trace = run.recording().trace;
  trace.threadNames.assign(threadCount, "millrace-worker");
  std::mt19937 random(1);
  std::array<std::int64_t, threadCount> times{};
  while (trace.spans.size() * Journal::spansPerChunk < Journal::mostSpans) {
    std::vector<Span> chunk;
    while (chunk.size() < Journal::spansPerChunk) {
      const auto thread = static_cast<std::uint16_t>(random() % threadCount);
      std::int64_t& now = times.at(thread);
      const std::int64_t start = now;
      const auto addUntilNow = [&](std::int64_t from, Span::Kind kind, std::uint8_t depth) {
        chunk.push_back({from, now - from, static_cast<std::int32_t>(random() % 6), thread, kind, depth});
      };
      for (const Span::Kind kind : {Span::Kind::Work, Span::Kind::InputWait, Span::Kind::Work}) {
        addUntilNow(std::exchange(now, now + (Journal::shortestSpan << (random() % 9))), kind, 1);
      }
      addUntilNow(start, Span::Kind::Work, 0);
    }
    trace.spans.push_back(std::make_shared<const std::vector<Span>>(std::move(chunk)));
  }
  const std::int64_t seconds = std::ranges::max(times) / (1000 * millisecond) + 1;
  for (std::int64_t second = 0; second < seconds; ++second) {
    for (const char* name : {"prefetch", "map", "shuffle"}) {
      run[name].bufferCapacity = 8;
      run[name].heldElements = static_cast<std::int64_t>(random() % 9);
      run[name].exactTime += 100 * millisecond;
    }
    run.endSecond(100);
  }
  for (std::size_t decision = 0; decision < Journal::mostDecisions; ++decision) {
    run.recording().events.push_back({static_cast<double>(seconds * decision) / Journal::mostDecisions, "map",
                                      ProfileEvent::Setting::Parallelism, 2});
  }
  run.recording().warmUpSeconds = 1;
  run.recording().traceDetail = {true, true};
  return run.profile();
}

/// Takes a step every 20 ms, and waits for `isDone`. A stall is the time between two ticks of a 1 ms timer.
void report(
    const std::string& what, int steps, const std::function<void(int)>& step,
    const std::function<bool()>& isDone = [] { return true; }) {
  std::int64_t longest = 0;
  QElapsedTimer sinceTick;
  QTimer ticks;
  ticks.setTimerType(Qt::PreciseTimer);
  QEventLoop loop;
  int taken = 0;
  int idleTicks = 0;
  QObject::connect(&ticks, &QTimer::timeout, [&] {
    longest = std::max<std::int64_t>(longest, sinceTick.nsecsElapsed());
    sinceTick.start();
    idleTicks = taken < steps || isDone() ? idleTicks + 1 : 0;
    if (idleTicks == 20) {
      idleTicks = 0;
      taken < steps ? step(taken++) : loop.quit();
    }
  });
  sinceTick.start();
  ticks.start(1);
  loop.exec();
  fmt::print("| {} | {:.1f} | {} |\n", what, static_cast<double>(longest) / millisecond, stallBudgetMs);
}

void measure() {
  const Profile full = fullyTracedRun();
  TimelinePage page;
  page.resize(1600, 600);
  page.show();
  if (!QTest::qWaitForWindowExposed(&page)) {
    fail(ErrorCode::Internal, "the window did not appear");
  }
  const auto showChunks = [&](std::size_t chunks) {
    auto snapshot = std::make_shared<Profile>(full);
    snapshot->recording.trace.spans.resize(chunks);
    page.showRun({snapshot, std::make_shared<Profile>(steadyPartOf(*snapshot))});
  };
  const auto isIndexed = [&] { return page.spanCount() == Journal::mostSpans; };
  const auto turnWheel = [&](int angle) {
    const QPointF at = page.surface().rect().center();
    QWheelEvent turn(at, page.surface().mapToGlobal(at), {}, {0, angle}, {}, {}, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&page.surface(), &turn);
  };
  const auto pan = [&](int step) {
    const QPoint from = page.surface().rect().center();
    const QPoint to = from + QPoint(step % 40 < 20 ? 60 : -60, 0);
    QTest::mousePress(&page.surface(), Qt::MiddleButton, {}, from);
    QTest::mouseMove(&page.surface(), to);
    QTest::mouseRelease(&page.surface(), Qt::MiddleButton, {}, to);
  };

  const std::size_t chunks = full.recording.trace.spans.size();
  fmt::print("| {} spans on {} threads, {}×{} | Longest stall, ms | Budget |\n|---|---|---|\n", Journal::mostSpans,
             threadCount, page.width(), page.height());
  report("Load all at once", 1, [&](int) { showChunks(chunks); }, isIndexed);
  page.showRun({});
  report("Load in 64 snapshots", 64, [&](int step) { showChunks(chunks * (step + 1) / 64); }, isIndexed);
  report("Zoom in and out", 60, [&](int step) { turnWheel(step < 30 ? 120 : -120); });
  for (int level = 0; level < 3; ++level) {
    turnWheel(level == 0 ? 120 : 1200);
    report(fmt::format("Pan with {:.3g} s in view", page.shownExtent().second - page.shownExtent().first), 40, pan);
  }
}

} // namespace

} // namespace millrace

int main(int argc, char** argv) {
  const QApplication application(argc, argv);
  millrace::applyTheme();
  try {
    millrace::measure();
  } catch (const std::exception& error) {
    qCritical("%s", error.what());
    return 1;
  }
}
