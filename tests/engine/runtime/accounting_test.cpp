#include "engine/profile/profiler.h"
#include "tests/engine/recorded_runs.h"
#include "tests/engine/support.h"
#include <cmath>

namespace millrace {

namespace {

std::int64_t fakeWall = 0;
std::int64_t fakeCpu = 0;
const Clock fakeClock{[] { return fakeWall; }, [] { return fakeCpu; }};

void workFor(std::int64_t nanoseconds) {
  fakeWall += nanoseconds;
  fakeCpu += nanoseconds;
}

} // namespace

/// What an iterator does around each call, on the fake clock.
class FakeStage {
public:
  FakeStage(CounterTree& tree, const std::string& name, FakeStage* caller)
      : counters(tree.nodeFor(std::make_shared<StageIdentity>(StageIdentity{name, name, "map"}),
                              caller != nullptr ? &caller->counters : nullptr, caller == nullptr)),
        meter(counters, caller != nullptr ? &caller->meter : nullptr, fakeClock, 7) {}

  void call(const std::function<void()>& body) {
    std::optional<Meter::TimedCall> timed;
    if (!meter.skipsNextCall()) {
      timed.emplace(meter).result = &element_;
    }
    body();
    meter.countElement();
  }

  Counters& counters;
  Meter meter;

private:
  Element element_;
};

namespace {

Profile profileOf(const CounterTree& tree, std::int64_t elements) {
  Profile profile{.cores = 2};
  profile.recording.addSample(tree, {1, elements});
  analyse(profile);
  return profile;
}

} // namespace

class AccountingTest : public QObject {
  Q_OBJECT

private slots:
  void workIsSeparatedFromWaiting() {
    CounterTree tree;
    {
      FakeStage outer(tree, "outer", nullptr);
      FakeStage inner(tree, "inner", &outer);
      for (int i = 0; i < 10; ++i) {
        outer.call([&] {
          inner.call([&] {
            workFor(3 * millisecond);
            const Meter::Reading reading(inner.meter);
            workFor(millisecond);
            fakeWall += 2 * millisecond;
          });
          workFor(millisecond);
          fakeWall += 4 * millisecond;
          const TimedWait wait(fakeClock, outer.counters, Span::Kind::InputWait);
          fakeWall += 5 * millisecond;
        });
      }
    }
    const Profile profile = profileOf(tree, 10);
    const StageProfile& inner = *profile.findStage("inner");
    const StageProfile& outer = *profile.findStage("outer");
    QCOMPARE(inner.elements, 10);
    QCOMPARE(inner.workSeconds, 0.04);
    QCOMPARE(inner.storageWaitSeconds, 0.02);
    QCOMPARE(outer.workSeconds, 0.01);
    QCOMPARE(outer.cpuWaitSeconds, 0.04);
    QCOMPARE(outer.waitSeconds, 0.11);
    QVERIFY(std::abs(inner.latency.percentile(0.5) / 0.006 - 1) < 0.1);
    QCOMPARE(profile.verdict.bottleneckName, "inner");
    QVERIFY(profile.verdict.limit == Verdict::Limit::OneThread);
  }

  void aWaitForACpuBetweenTwoCallsOfAnInputStaysWithTheCaller() {
    CounterTree tree;
    {
      FakeStage batch(tree, "batch", nullptr);
      FakeStage decode(tree, "decode", &batch);
      batch.call([&] {
        for (int row = 0; row < 10; ++row) {
          workFor(millisecond);
          fakeWall += 8 * millisecond;
          decode.call([&] {
            workFor(2 * millisecond);
            fakeWall += millisecond;
          });
        }
      });
    }
    const Profile profile = profileOf(tree, 1);
    QCOMPARE(profile.findStage("batch")->workSeconds, 0.01);
    QCOMPARE(profile.findStage("batch")->cpuWaitSeconds, 0.08);
    QCOMPARE(profile.findStage("decode")->workSeconds, 0.02);
    QCOMPARE(profile.findStage("decode")->cpuWaitSeconds, 0.01);
    QCOMPARE(profile.verdict.bottleneckName, "decode");
  }

  void samplingIsNotFooledByAPeriodOf64() {
    CounterTree tree;
    constexpr int batches = 4000;
    {
      FakeStage batch(tree, "batch", nullptr);
      FakeStage cheap(tree, "cheap", &batch);
      for (int i = 0; i < batches; ++i) {
        batch.call([&] {
          for (int row = 0; row < 64; ++row) {
            cheap.call([&] { workFor(row == 0 ? 660 : 20); });
          }
          workFor(10'000);
        });
      }
    }
    const Profile profile = profileOf(tree, batches);
    const StageProfile& cheap = *profile.findStage("cheap");
    QCOMPARE(cheap.elements, batches * 64);
    QVERIFY(tree.nodes().back()->timedCalls < batches * 2);
    QVERIFY(std::abs(cheap.workSeconds / (batches * 1920e-9) - 1) < 0.15);
    QCOMPARE(cheap.workSeconds + profile.findStage("batch")->workSeconds, batches * 11'920e-9);
  }

  void aWorkersCallsAreTimedEachWithoutItsWaitForACpu() {
    CounterTree tree;
    Counters& counters =
        tree.nodeFor(std::make_shared<StageIdentity>(StageIdentity{"decode", "decode"}), nullptr, true);
    WorkerTask task(fakeClock, counters, 3);
    for (const std::int64_t record : {0, 1, 2}) {
      workFor(record == 1 ? 5 * millisecond : millisecond);
      fakeWall += record == 2 ? 20 * millisecond : 0;
      task.finishElement({intern("a.tfrecord"), record});
    }
    QCOMPARE(task.finish(), 7 * millisecond);
    QCOMPARE(counters.cpuWait, 20 * millisecond);
    QCOMPARE(counters.slowest.front().latency, 5 * millisecond);
    QCOMPARE(counters.slowest.front().origin.record, 1);
  }

  void countsAreExactAndUnderTheUsersStages() {
    Workspace workspace;
    const auto plan = std::make_shared<Plan>(
        workspace.plan("ds = D.range(10, name='ten').interleave(lambda n: D.range(1000).filter(lambda x: x < 700, "
                       "name='keep').skip(200), 3, 1, 2, name='mix').enumerate().batch(64).prefetch(2)"));
    const Profiler profiler(plan, std::make_shared<Environment>(), {});
    QVERIFY(profiler.wait(std::chrono::minutes(1)));
    std::map<std::string, std::int64_t> counts;
    for (const StageProfile& stage : profiler.snapshot()->stages) {
      counts[stage.name] = stage.elements;
    }
    QCOMPARE(counts,
             (std::map<std::string, std::int64_t>{
                 {"ten", 10}, {"keep", 7000}, {"mix", 5000}, {"enumerate", 5000}, {"batch", 79}, {"prefetch", 79}}));
  }
};

const bool accountingSuite = addSuite<AccountingTest>("accounting");

} // namespace millrace

#include "accounting_test.moc"
