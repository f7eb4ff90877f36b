#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/import/import.h"
#include "engine/profile/comparison.h"
#include "engine/profile/sweep.h"
#include "engine/profile/throughput_model.h"
#include "tests/engine/probe.h"
#include "tests/engine/recorded_runs.h"

namespace millrace {

using Role = Counters::Role;
using Limit = Verdict::Limit;

/// prefetch ← decode (pool) ← read, where decoding takes 8 ms and reading 2 ms for each element.
class DecodingRun : public RecordedRun {
public:
  DecodingRun()
      : RecordedRun({{"prefetch", Role::Prefetch}, {"map_decode", Role::Pool}, {"read", Role::Synchronous}}) {}

  void give(std::int64_t elements, double stepSeconds = 0, std::int64_t decodeMs = 8) {
    for (const char* name : {"prefetch", "map_decode", "read"}) {
      (*this)[name].elements += elements;
    }
    (*this)["map_decode"].workerTime += elements * decodeMs * millisecond;
    (*this)["read"].exactTime += elements * 2 * millisecond;
    endSecond(elements, stepSeconds);
  }
};

class AnalysisTest : public QObject {
  Q_OBJECT

  Workspace workspace_;
  std::shared_ptr<Environment> environment_{&workspace_.environment, [](Environment*) {}};

  std::shared_ptr<const Profile> profileOf(const Plan& plan, const ProfileRequest& request = {}) {
    return profileToEnd(std::make_shared<Plan>(plan), environment_, request);
  }
  static const StageProfile& named(const Profile& profile, const std::string& name) {
    return profile.stages.at(std::ranges::find(profile.stages, name, &StageProfile::name) - profile.stages.begin());
  }

private slots:
  void aPrefetchThatOnlyWaitsIsNotBlamed() {
    DecodingRun run;
    run["prefetch"].inputWait = 990 * millisecond;
    run.give(100);
    QCOMPARE(run.profile().verdict.bottleneckName, "map_decode");
    QVERIFY(run.profile().verdict.limit == Limit::OneThread);
    QCOMPARE(run.profile().verdict.ceiling, 200.0);
    VERIFY_CONTAINS(run.profile().verdict.detail,
                    "It does 80% of the work, on one thread. The ceiling on 2 cores is 200 examples/s");
    run["map_decode"].parallelism = 2;
    run.give(100);
    QVERIFY(run.profile().verdict.limit == Limit::AllCores);
    QVERIFY(run.profile().verdict.detail.find("Other programs") == std::string::npos);
    run["map_decode"].cpuWait = 900 * millisecond;
    run.give(100);
    run["map_decode"].cpuWait = 1800 * millisecond;
    run.give(100);
    VERIFY_CONTAINS(run.profile().verdict.detail, "Other programs seem to have taken much of the CPU");
  }

  void theWarmUpIsLeftOutOfSteadyFigures() {
    DecodingRun run;
    run["read"].exactTime += 9000 * millisecond;
    run.give(0);
    run.give(1);
    for (int second = 0; second < 3; ++second) {
      run.give(100);
    }
    const Profile& whole = run.profile();
    QCOMPARE(whole.elements, 301);
    QCOMPARE(whole.steadyFromSeconds, 2.0);
    QCOMPARE(whole.steadyElementsPerSecond, 100.0);
    QCOMPARE(whole.verdict.bottleneckName, "map_decode");
    VERIFY_CONTAINS(whole.verdict.detail, "The first element took 2");
    QCOMPARE(steadyPartOf(whole).findStage("read")->workSeconds, 0.6);
    QCOMPARE(profileWithin(whole, 0, 1.2).verdict.bottleneckName, "read");
    QCOMPARE(profileWithin(whole, 3.1, 3.2).elements, 100);
  }

  void theVerdictSaysWhetherTheStepIsFed() {
    DecodingRun fed;
    fed.give(49, 0.02);
    QVERIFY(fed.profile().verdict.keepsUp);
    VERIFY_CONTAINS(fed.profile().verdict.detail, "up to 125 examples/s");
    DecodingRun starved;
    starved.give(125, 0.002);
    VERIFY_CONTAINS(starved.profile().verdict.headline, "The model waits 75% of each step.");
  }

  void storageASmallBufferAndAFillingShuffleAreToldApart() {
    DecodingRun disk;
    disk["read"].storageWait = 900 * millisecond;
    disk.give(20);
    QVERIFY(disk.profile().verdict.limit == Limit::Storage);
    QCOMPARE(disk.profile().verdict.bottleneckName, "read");

    DecodingRun bursty;
    bursty["prefetch"].bufferCapacity = 1;
    bursty["prefetch"].roomWait = bursty["prefetch"].inputWait = 400 * millisecond;
    bursty.give(50);
    QVERIFY(bursty.profile().verdict.limit == Limit::SmallBuffer);
    VERIFY_CONTAINS(bursty.profile().verdict.detail,
                    "Its buffer of 1 is too small: it was full 40% of the time and empty 40%.");

    RecordedRun filling({{"shuffle", Role::Synchronous}});
    filling["shuffle"].bufferCapacity = 1000;
    filling["shuffle"].hold(250, 4096);
    filling.endSecond(0);
    QVERIFY(filling.profile().verdict.limit == Limit::ShuffleFilling);
    VERIFY_CONTAINS(filling.profile().verdict.detail, "It holds 250 of 1,000 elements");
    QCOMPARE(filling.profile().stages[0].bufferFill, std::optional(0.25));
  }

  void fusedStagesShareOneLimit() {
    RecordedRun run({{"map_second", Role::Pool}, {"map_first", Role::Fused}, {"read", Role::Synchronous}}, 8);
    run["map_second"].workerTime = 300 * millisecond;
    run["map_first"].workerTime = 700 * millisecond;
    run["read"].exactTime = 500 * millisecond;
    run.endSecond(100);
    QCOMPARE(run.profile().verdict.bottleneckName, "map_first");
    QCOMPARE(run.profile().findStage("map_first")->fusedInto, "map_second");
    QCOMPARE(predict(run.profile(), {}).elementsPerSecond, 100.0);
  }

  void predictionsFollowTheBindingTerm() {
    DecodingRun run;
    run.give(125);
    const auto rate = [&](const WhatIf& change) { return predict(run.profile(), change).elementsPerSecond; };
    QCOMPARE(rate({.cores = 16}), 125.0);
    QCOMPARE(rate({.parallelism = {{"map_decode", 8}}}), 200.0);
    QCOMPARE(rate({16, {{"map_decode", 3}}}), 375.0);
    QCOMPARE(rate({16, {{"map_decode", autotune}}}), 500.0);
    QCOMPARE(rate({16, {{"map_decode", autotune}, {"read", 2}}}), 900.0);
    DecodingRun wasteful;
    wasteful.give(100);
    QCOMPARE(predict(wasteful.profile(), {.parallelism = {{"map_decode", 2}}}).elementsPerSecond, 160.0);
  }

  void aRecordingStaysBoundedAndKeepsItsTotals() {
    DecodingRun run;
    for (int second = 0; second < 5000; ++second) {
      run.give(10);
    }
    QVERIFY(run.recording().samples.size() <= 400);
    QCOMPARE(run.profile().elements, 50'000);
    QCOMPARE(run.profile().steadyFromSeconds, 1.0);

    Journal journal({.stages = true}, 0);
    for (std::size_t i = 0; i < Journal::mostSpans + 7; ++i) {
      journal.addSpan(Span::Kind::Work, 0, 0, 0, millisecond);
    }
    run.recording().trace = journal.contents();
    VERIFY_CONTAINS(joined(disclosuresOf(run.profile())), "the last 7 spans were dropped");
  }

  void aComparisonKnowsNoiseFromChange() {
    const auto runOf = [](std::int64_t rate, std::int64_t wobble, std::int64_t decodeMs) {
      DecodingRun run;
      for (int second = 0; second < 9; ++second) {
        run.give(rate + (second % 2 == 0 ? wobble : -wobble), 0, decodeMs);
      }
      return run.profile();
    };
    const Comparison quiet = compareProfiles(runOf(100, 0, 8), runOf(120, 0, 6));
    VERIFY_CONTAINS(quiet.headline, "1.20× as fast as the baseline");
    QCOMPARE(*quiet.stages[1].work.change(), -0.25);
    QVERIFY(quiet.stages[0].work.isWithinNoise() && !quiet.stages[1].work.isWithinNoise());
    VERIFY_CONTAINS(compareProfiles(runOf(100, 40, 8), runOf(120, 40, 8)).headline,
                    "The difference of +20% is within the noise");
  }

  void changesInTheDocumentAreListed() {
    const Document before = importScript(Workspace::script("ds = D.range(9).skip(1).batch(2)"), workspace_.environment);
    Document after = before;
    setArgument(after, before.stages(2).id(), "batch_size", "4");
    moveNode(after, before.stages(0).id(), 5, 5);
    removeStage(after, before.stages(1).id());
    after.mutable_options()->set_deterministic(false);
    QCOMPARE(joined(describeChanges(before, after), " "),
             "“batch” has another input. “batch”: batch_size was 2 and is 4. “skip” (skip) was removed. The option "
             "deterministic was unset and is false.");
  }

  void stagesReportWhatGoesInAndWhatTheyHold() {
    workspace_.write("a.txt", "one\ntwo\nthree\nfour\n");
    const auto profile = profileOf(
        workspace_.plan("ds = tf.data.TextLineDataset('a.txt', name='read').filter(lambda s: tf.strings.length(s) == "
                        "3, name='short').map(lambda s: tf.zeros([100]), name='wide').cache().shuffle(5)"));
    QCOMPARE(named(*profile, "read").bytesIn, 19);
    QCOMPARE(named(*profile, "short").elementsIn, 4);
    QCOMPARE(named(*profile, "short").passRate, std::optional(0.5));
    QCOMPARE(named(*profile, "cache").bytesIn, 800);
    QCOMPARE(named(*profile, "cache").heldBytes, 800);
    QCOMPARE(named(*profile, "shuffle").peakBytes, 800);
    QCOMPARE(named(*profile, "shuffle").heldBytes, 0);
    QVERIFY(named(*profile, "inject_prefetch").isAdded);
  }

  void theSlowestElementIsNamedByItsLine_data() {
    QTest::addColumn<QString>("calls");
    QTest::newRow("sequential") << "synchronous=True";
    QTest::newRow("parallel") << "2";
  }
  void theSlowestElementIsNamedByItsLine() {
    QFETCH(QString, calls);
    workspace_.write("sizes.txt", "1\n1\n3000000\n1\n1\n");
    const auto profile =
        profileOf(workspace_.plan("def f(s):\n    n = tf.strings.to_number(s, tf.int32)\n    return "
                                  "tf.reduce_sum(tf.range(n))\nds = tf.data.TextLineDataset('sizes.txt').map(f, " +
                                  calls.toStdString() + ")"));
    const StageProfile& stage = named(*profile, "f");
    QCOMPARE(stage.slowest.front().origin.toString(), "sizes.txt, line 3");
    QCOMPARE(stage.maxLatencySeconds >= stage.latency.percentile(0.99), true);
    QCOMPARE(stage.lineCosts.size(), 2U);
    QCOMPARE(stage.lineCosts[1].line, 5);
    QCOMPARE(stage.lineCosts[0].share + stage.lineCosts[1].share, 1.0);
  }

  void simulatedStorageDelaysEveryFile() {
    workspace_.write("a.txt", std::string(1000, 'x'));
    for (const char* source : {"tf.data.TextLineDataset(['a.txt'] * 3, name='read')",
                               "D.from_tensor_slices(['a.txt'] * 3).map(tf.io.read_file, 2, name='read')"}) {
      const auto profile = profileOf(workspace_.plan(std::string("ds = ") + source), {.storage = {0.01, 100'000}});
      QVERIFY(named(*profile, "read").storageWaitSeconds >= 0.055);
      QVERIFY(profile->verdict.limit == Limit::Storage);
      VERIFY_CONTAINS(joined(disclosuresOf(*profile)), "Storage is simulated");
    }
  }

  void settingsChangeDuringARunAndAreMarked() {
    const auto plan =
        std::make_shared<Plan>(workspace_.plan("ds = D.counter().map(lambda x: x + 1, 1, name='work').prefetch(2)"));
    Profiler profiler(plan, environment_, {.seconds = 600});
    profiler.change(ProfileEvent::Setting::Parallelism, plan->stages[1].id, 3);
    profiler.change(ProfileEvent::Setting::BufferSize, plan->stages[2].id, 7);
    profiler.change(ProfileEvent::Setting::StepSeconds, "", 0.001);
    const auto isApplied = [&] {
      const auto profile = profiler.snapshot();
      return profile->stages.size() == 3 && profile->stages[1].parallelism == 3 &&
             profile->stages[2].heldElements == 7 && profile->stepSeconds == 0.001;
    };
    QTRY_VERIFY_WITH_TIMEOUT(isApplied(), 60'000);
    QCOMPARE(std::ranges::count(profiler.snapshot()->recording.events, true, &ProfileEvent::isByUser), 3);
  }

  void aSweepMeasuresEachValueInEachRound() {
    const Document document =
        importScript(Workspace::script("ds = D.range(40).map(lambda x: tf.zeros([256]), synchronous=True).shuffle(2)"),
                     workspace_.environment);
    SweepRequest request{document.stages(2).id(), "buffer_size", {1, 30}, 2};
    int runs = 0;
    Document plain = document;
    plain.mutable_options()->mutable_optimization_options()->set_inject_prefetch(false);
    const std::vector<SweepPoint> points = runSweep(plain, environment_, request, [&](const auto&) { ++runs; });
    QCOMPARE(runs, 4);
    QCOMPARE(points[0].peakBytes.median, 1024.0);
    QCOMPARE(points[1].peakBytes.least, 30 * 1024.0);
    request.argument = "seed";
    VERIFY_CONTAINS(failureOf([&] { runSweep(document, environment_, request); }),
                    "cannot be swept; its numbers are: buffer_size");
  }
};

const bool analysisSuite = addSuite<AnalysisTest>("analysis");

} // namespace millrace

#include "analysis_test.moc"
