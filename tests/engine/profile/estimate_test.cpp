#include "engine/profile/tensorflow_estimate.h"
#include "tests/engine/support.h"

namespace millrace {

/// The profiles are made by hand, so nothing here depends on the speed of the machine.
class EstimateTest : public QObject {
  Q_OBJECT

  struct Figures {
    std::int64_t elements = 0;
    double workSeconds = 0;
    double storageSeconds = 0;
  };
  using ByName = std::map<std::string, Figures>;

  /// The stages that `figures` leaves out are not in the profile. The one named "last" gives the output.
  static TensorFlowEstimate estimate(const std::string& pipeline, const ByName& figures, int cores = 8,
                                     double stepSeconds = 0) {
    const Plan plan =
        Workspace().plan("R = D.range(100000, name='source')\ndef f(x): return x * 3 + 1\nds = " + pipeline);
    plan.requireOutput();
    Profile profile{.stepSeconds = stepSeconds,
                    .cores = cores,
                    .poolThreads = cores,
                    .seconds = 1e-3,
                    .elements = figures.at("last").elements};
    for (const PlannedStage& stage : plan.stages) {
      if (const auto found = figures.find(stage.name); found != figures.end()) {
        profile.stages.push_back({.id = stage.id,
                                  .name = stage.name,
                                  .op = stage.op,
                                  .elements = found->second.elements,
                                  .workSeconds = found->second.workSeconds,
                                  .storageWaitSeconds = found->second.storageSeconds});
        profile.seconds += found->second.workSeconds;
      }
    }
    return estimateTensorFlow(plan, profile);
  }
  static double rate(const std::string& pipeline, const ByName& figures, int cores = 8, double stepSeconds = 0) {
    return estimate(pipeline, figures, cores, stepSeconds).elementsPerSecond;
  }

private slots:
  void aCallForEachRecordIsFlaggedAndACallForEachBatchIsNot() {
    const TensorFlowEstimate draft =
        estimate("R.map(f).batch(1000, name='last')", {{"source", {100000}}, {"f", {100000, 0.002}}, {"last", {100}}});
    const TensorFlowEstimate tuned =
        estimate("R.batch(1000).map(f, name='last')", {{"source", {100000}}, {"batch", {100}}, {"last", {100, 0.002}}});
    QVERIFY(tuned.elementsPerSecond > 5 * draft.elementsPerSecond);
    QCOMPARE(draft.findStage(draft.callBoundId)->calls, 1000.0);
    VERIFY_CONTAINS(describeEstimate(draft), "slow there: “f” is called 1,000 times");
    QVERIFY(tuned.callBoundId.empty());
    VERIFY_CONTAINS(describeEstimate(tuned), "Estimate for TensorFlow");
  }

  void noGainIsPromisedForWhatAccelerateLeavesInTensorFlow() {
    const auto said = [](const std::string& arguments) {
      return describeEngineGain(estimate("R.map(lambda x: tf.random.uniform([], " + arguments + ", name='last')",
                                         {{"source", {100000}}, {"last", {100000, 0.002}}}));
    };
    VERIFY_CONTAINS(said("seed=1)"), "the seeded “last” must be parallel");
    VERIFY_CONTAINS(said("seed=1), 2"), "times as fast");
    VERIFY_CONTAINS(said("seed=None)"), "times as fast");
  }

  void onlyAMapWithoutStateIsMadeParallelUnasked() {
    const ByName heavy = {{"source", {1000}}, {"last", {1000, 10}}};
    const double sequential = rate("R.map(f, synchronous=True, name='last')", heavy);
    QVERIFY(rate("R.map(f, name='last')", heavy) > 5 * sequential);
    QVERIFY(rate("R.map(f, name='last')", heavy, 1) < 1.1 * sequential);
    const double two = rate("R.map(f, num_parallel_calls=2, name='last')", heavy);
    QVERIFY(two > 1.8 * sequential && two < 2.1 * sequential);
    const std::string random = "R.map(lambda x: x + tf.random.uniform([], 0, 9, tf.int64), name='last'";
    QVERIFY(rate(random + ", num_parallel_calls=-1)", heavy) > 5 * rate(random + ")", heavy));
  }

  void aParallelInterleaveHidesSlowStorageButCostsOnTinyRecords() {
    const std::string reading = "R.interleave(lambda x: D.range(x), 8, name='last'";
    const ByName slow = {{"source", {8}}, {"last", {1000, 0.01, 10}}};
    QVERIFY(rate(reading + ", num_parallel_calls=-1)", slow, 2) > 5 * rate(reading + ")", slow, 2));
    const std::string batched = "R.interleave(lambda x: D.range(x), 8";
    const ByName tiny = {{"source", {8}}, {"interleave", {100000}}, {"last", {100}}};
    QVERIFY(rate(batched + ", num_parallel_calls=-1).batch(1000, name='last')", tiny, 2) <
            rate(batched + ").batch(1000, name='last')", tiny, 2));
  }

  void aPrefetchOverlapsStagesEvenIfTheProfileLacksIt() {
    const ByName halves = {{"source", {1000}}, {"f", {1000, 5}}, {"last", {1000, 5}}};
    const std::string first = "R.map(f, synchronous=True)";
    const std::string second = ".map(f, synchronous=True, name='last')";
    const double gain = rate(first + ".prefetch(2)" + second, halves) / rate(first + second, halves);
    QVERIFY(gain > 1.8 && gain < 2.01);
    QVERIFY(rate(first + second, halves, 8, 1.0) < 1);
  }

  void workBeforeACacheIsSpreadOverThePasses() {
    const double without =
        rate("R.map(f).repeat(10, name='last')", {{"source", {10000}}, {"f", {10000, 100}}, {"last", {10000}}});
    const double with = rate("R.map(f).cache().repeat(10, name='last')",
                             {{"source", {1000}}, {"f", {1000, 10}}, {"cache", {10000}}, {"last", {10000}}});
    QVERIFY(with > 5 * without);
  }

  void callsInsideAnInterleaveAreCounted() {
    const TensorFlowEstimate inner = estimate("R.flat_map(lambda x: D.range(5000).map(f).batch(50), name='last')",
                                              {{"source", {1}}, {"last", {100}}});
    QCOMPARE(std::round(inner.findStage(inner.callBoundId)->calls), 50.0);
  }

  void theMembersOfWindowsAreNotCountedAsWindows() {
    const TensorFlowEstimate windows = estimate("R.window(10, 2).flat_map(lambda w: w.batch(10), name='last')",
                                                {{"source", {1000}}, {"window", {5500}}, {"last", {500}}});
    QCOMPARE(windows.stages.at(2).calls, 1.0);
  }

  void aProfileWithoutElementsGivesNoEstimate() {
    QCOMPARE(describeEstimate(estimate("R.take(0, name='last')", {{"last", {}}})), "");
  }
};

const bool estimateSuite = addSuite<EstimateTest>("estimate");

} // namespace millrace

#include "estimate_test.moc"
