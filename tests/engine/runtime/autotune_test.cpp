#include "engine/runtime/parallelism.h"
#include "engine/runtime/slack.h"
#include "tests/engine/probe.h"

namespace millrace {

namespace {

/// A stage under AUTOTUNE whose load the test dictates, 100 ms at a time.
class TunedStage {
public:
  explicit TunedStage(const RunSettings& settings) : settings_(settings) {}

  std::int64_t value() const { return parallelism_.value(); }
  std::int64_t after(double callsAtOnce, bool saturated, double storageShare = 0) {
    if (saturated) {
      parallelism_.noteStarved(true);
    }
    const std::int64_t calls = 2 * value();
    const auto span = static_cast<std::int64_t>(1e8 * callsAtOnce / static_cast<double>(calls));
    for (std::int64_t call = 0; call < calls; ++call) {
      parallelism_.noteCall(now_ + (call + 1 < calls ? span : 100'000'000), span,
                            static_cast<std::int64_t>(storageShare * static_cast<double>(span)));
    }
    now_ += 100'000'000;
    return value();
  }
  std::size_t decisions() const { return tree_.journal().contents().decisions.size(); }

private:
  RunSettings settings_;
  CounterTree tree_;
  Parallelism parallelism_{settings_, tree_.nodeFor(std::make_shared<StageIdentity>(), nullptr, true), autotune, 64};
  std::int64_t now_ = 0;
};

} // namespace

class AutotuneTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

private slots:
  void hillClimbingFollowsTheLoadWithinTheBudget() {
    TunedStage stage({.cpuBudget = 4, .initialParallelism = 2});
    QCOMPARE(stage.value(), 2);
    QCOMPARE(stage.after(2, true), 3);
    QCOMPARE(stage.after(3, true), 4);
    QCOMPARE(stage.after(4, true), 4);
    QCOMPARE(stage.after(0.4, false), 3);
    QCOMPARE(stage.after(1.4, false), 3);
    QCOMPARE(stage.decisions(), 3U);
  }

  void eachAlgorithmTakesItsOwnSteps() {
    TunedStage descent({.cpuBudget = 16, .tuningAlgorithm = TuningAlgorithm::GradientDescent, .initialParallelism = 4});
    QCOMPARE(descent.after(4, true), 8);
    QCOMPARE(descent.after(0.9, false), 2);
    TunedStage most({.cpuBudget = 6, .tuningAlgorithm = TuningAlgorithm::MaxParallelism, .initialParallelism = 1});
    QCOMPARE(most.after(0.1, false), 6);
    QCOMPARE(TunedStage({.cpuBudget = 6, .tuningAlgorithm = TuningAlgorithm::StageBased}).value(), 1);
    QCOMPARE(TunedStage({.cpuBudget = 6, .autotuneEnabled = false, .initialParallelism = 1}).after(0.1, false), 6);
  }

  void waitingForStorageDoesNotCountAgainstTheCpuBudget() {
    TunedStage stage({.cpuBudget = 2});
    QCOMPARE(stage.after(2, true, 0.9), 3);
    QCOMPARE(stage.after(3, true, 0), 2);
  }

  void optionsReachTheTuner() {
    const auto parallelismUnder = [&](const std::string& tuning) {
      const Run run(withOptions(workspace_.plan("ds = D.range(3).map(lambda x: x + 1, -1, name='m')"),
                                "threading_options { private_threadpool_size: 8 } autotune_options { cpu_budget: 6 " +
                                    tuning + " }"),
                    workspace_.environment);
      return countersOf(run, "m").parallelism.load();
    };
    QCOMPARE(parallelismUnder(""), 6);
    QCOMPARE(parallelismUnder("initial_parallelism: 3"), 3);
    QCOMPARE(parallelismUnder("autotune_algorithm: STAGE_BASED"), 1);
    QCOMPARE(parallelismUnder("autotune_algorithm: STAGE_BASED enabled: false"), 6);
  }

  void theCpuBudgetHoldsOverAllStages() {
    if (availableCores() < 2) {
      QSKIP("one core holds any budget");
    }
    Plan plan =
        withOptions(workspace_.plan("A = tf.data.AUTOTUNE\nds = D.range(30).map(lambda x: x + 1, A, "
                                    "name='a').map(lambda x: x + 1, A, name='b').filter(lambda x: x > 0, name='c')"),
                    "threading_options { private_threadpool_size: 4 }");
    for (const int budget : {1, 4}) {
      Plan probed = withOptions(plan, fmt::format("autotune_options {{ cpu_budget: {} }}", budget));
      Overlap overlap;
      for (const char* stage : {"a", "b", "c"}) {
        addProbe(probed, stage,
                 [&](Evaluation&) { overlap.enter(2, std::chrono::milliseconds(budget == 1 ? 1 : 100)); });
      }
      QCOMPARE(workspace_.run(probed).size(), 30U);
      QCOMPARE(overlap.peak() == 1, budget == 1);
    }
  }

  void aBudgetOfOneDoesNotStarveAnyDataset() {
    const Plan plan =
        workspace_.plan("ds = D.range(2).interleave(lambda n: D.counter().filter(lambda x: n == 1).prefetch(-1), 2, 1, "
                        "2, deterministic=False).map(lambda x: x + 1, -1).take(3)");
    QCOMPARE(workspace_.run(withOptions(plan, "autotune_options { cpu_budget: 1 }")).size(), 3U);
  }

  void thePoolSizeLimitsCallsAtOnce() {
    for (const int threads : {1, 3}) {
      Plan plan = withOptions(workspace_.plan("ds = D.range(20).map(lambda x: x + 1, 8, name='m')"),
                              fmt::format("threading_options {{ private_threadpool_size: {} }}", threads));
      Overlap overlap;
      addProbe(plan, "m", [&](Evaluation&) {
        // The first wait is for the company that must come, the second for any that must not.
        overlap.enter(std::min(threads, 2), std::chrono::seconds(3));
        overlap.enter(threads + 1, std::chrono::milliseconds(20));
      });
      workspace_.run(plan);
      QVERIFY(overlap.peak() <= threads && (threads == 1 || overlap.peak() > 1));
    }
  }

  void theRamBudgetHoldsOverAllBuffers() {
    constexpr std::int64_t elementBytes = 80'000;
    const auto peakUnder = [&](std::int64_t budget) {
      Run run(
          withOptions(workspace_.plan(
                          "ds = D.range(400).map(lambda x: tf.fill([10000], x), -1).prefetch(-1).skip(1).prefetch(-1)"),
                      fmt::format("autotune_options {{ ram_budget: {} }}", budget)),
          workspace_.environment);
      std::int64_t peak = 0;
      for (Element element; run.next(element);) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        std::int64_t held = 0;
        for (const Counters* node : run.context().counters().nodes()) {
          held += node->heldBytes;
        }
        peak = std::max(peak, held);
      }
      return peak;
    };
    // Each of the three buffers admits one element even when the budget is spent.
    QVERIFY(peakUnder(2 * elementBytes) <= 5 * elementBytes);
    QVERIFY(peakUnder(100 * elementBytes) > 5 * elementBytes);
  }

  void intraOpThreadsShareOneKernelCall() {
    const Plan plan =
        workspace_.plan("ds = D.counter().map(lambda x: tf.reduce_sum(tf.image.resize(tf.reshape(tf.range(1200.0), "
                        "[20, 20, 3]) + tf.cast(x, tf.float32), [300, 300])), synchronous=True, name='m')");
    const std::string pool =
        "optimization_options { inject_prefetch: false } threading_options { private_threadpool_size: 2 ";
    Run shared(withOptions(plan, pool + "max_intra_op_parallelism: 2 }"), workspace_.environment);
    Run alone(withOptions(plan, pool + "}"), workspace_.environment);
    for (int count = 0; countersOf(shared, "m").helperTime == 0; ++count) {
      QVERIFY(count < 2000);
      QCOMPARE(drain(shared, 1), drain(alone, 1));
    }
    QCOMPARE(countersOf(alone, "m").helperTime, 0);
  }

  void slackFollowsTensorFlowsRule() {
    Slack slack(2);
    slack.noteConsumed(700);
    QCOMPARE(slack.delayBefore(2), 0);
    slack.noteConsumed(1000);
    QCOMPARE(slack.delayBefore(2), 200);
    QCOMPARE(slack.delayBefore(3), 0);
    slack.noteConsumed(0);
    slack.noteConsumed(500);
    QCOMPARE(slack.delayBefore(4), 140);
  }

  void slackDelaysAPrefetchThatIsAhead() {
    for (const bool isOn : {false, true}) {
      Run run(withOptions(workspace_.plan("ds = D.range(12).prefetch(2)"), fmt::format("slack: {}", isOn)),
              workspace_.environment);
      // Each element lies in the buffer for a while before it is taken, however late the producer was.
      Element element;
      for (int left = 11; run.next(element) && left > 0; --left) {
        QTRY_VERIFY_WITH_TIMEOUT(countersOf(run, "prefetch").heldElements > 0, 60'000);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      QCOMPARE(countersOf(run, "prefetch").slackWait > 0, isOn);
    }
  }
};

const bool autotuneSuite = addSuite<AutotuneTest>("autotune");

} // namespace millrace

#include "autotune_test.moc"
