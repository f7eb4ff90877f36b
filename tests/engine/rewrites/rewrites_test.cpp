#include "engine/core/text.h"
#include "engine/pipeline/rewrite_report.h"
#include "tests/engine/probe.h"
#include <set>

namespace millrace {

namespace {

std::string chainOf(const Plan& plan) {
  std::vector<std::string> stages;
  for (const RewrittenStage& stage : describeRewrites(plan).graph) {
    stages.push_back(stage.op + (stage.detail.empty() ? "" : " [" + stage.detail + "]"));
  }
  return joined(stages, " > ");
}

std::string onlyPass(const std::string& name) {
  return "optimization_options { apply_default_optimizations: false " + name + ": true }";
}

} // namespace

class RewritesTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  Plan planOf(const std::string& chain, const std::string& options = "") {
    return withOptions(
        workspace_.plan(
            "A = tf.data.AUTOTUNE\ntf.random.set_seed(1)\ndef f(x):\n    return tf.reduce_sum(tf.range(x))\ndef "
            "noisy(x):\n    return x + tf.random.uniform([], 0, 9, tf.int64)\nds = D.range(20)" +
            chain),
        options);
  }

  std::set<std::thread::id> threadsOf(Plan plan, const std::string& stage) {
    std::mutex mutex;
    std::set<std::thread::id> threads;
    addProbe(plan, stage, [&](Evaluation&) {
      const std::lock_guard lock(mutex);
      threads.insert(std::this_thread::get_id());
    });
    workspace_.run(plan);
    return threads;
  }

private slots:
  void eachPassChangesTheGraphAndKeepsTheElements_data() {
    QTest::addColumn<QString>("chain");
    QTest::addColumn<QString>("graph");
    QTest::newRow("noop_elimination") << ".take(-1).skip(0).repeat(1).shard(1, 0).map(lambda x: x).prefetch(0)"
                                      << "range > prefetch [buffer: 0]";
    QTest::newRow("shuffle_and_repeat_fusion") << ".shuffle(4, 1).repeat(2)" << "range > shuffle + repeat";
    QTest::newRow("map_parallelization")
        << ".map(f).map(noisy).map(f, synchronous=True).map(lambda x: x + 1)"
        << "range > map [parallel: AUTOTUNE] > map > map > map [AUTOTUNE: too cheap for a worker]";
    QTest::newRow("map_fusion") << ".map(noisy, A).map(noisy, A).map(f, 2).map(noisy).map(noisy)"
                                << "range > map + map [parallel: AUTOTUNE] > map [parallel: 2] > map + map";
    QTest::newRow("filter_fusion") << ".filter(lambda x: x > 2).filter(lambda x: x % 2 == 0)"
                                   << "range > filter + filter";
    QTest::newRow("map_and_filter_fusion") << ".map(f).filter(lambda x: x > 2).map(f, 2).filter(lambda x: x > 9)"
                                           << "range > map + filter > map [parallel: 2] > filter";
    QTest::newRow("map_and_batch_fusion") << ".map(noisy, 2).batch(3)" << "range > map + batch [parallel: 2]";
    QTest::newRow("filter_parallelization") << ".filter(lambda x: f(x) % 2 == 0).filter(lambda x: noisy(x) > 9)"
                                            << "range > filter [parallel: AUTOTUNE] > filter";
    QTest::newRow("parallel_batch")
        << ".batch(2).padded_batch(2).batch(1, num_parallel_calls=2)"
        << "range > batch [parallel copy] > padded_batch [parallel copy] > batch [parallel: 2]";
    QTest::newRow("seq_interleave_prefetch")
        << ".interleave(D.range, 3, 1, 2, True)" << "range > interleave [a prefetch on each dataset]";
    QTest::newRow("autotune_buffers") << ".map(noisy, A).skip(1)"
                                      << "range > map [parallel: AUTOTUNE] > prefetch [buffer: AUTOTUNE] > skip";
    QTest::newRow("inject_prefetch") << ".map(noisy)" << "range > map > prefetch [buffer: AUTOTUNE]";
  }
  void eachPassChangesTheGraphAndKeepsTheElements() {
    QFETCH(QString, chain);
    QFETCH(QString, graph);
    const Plan on = planOf(chain.toStdString(), onlyPass(QTest::currentDataTag()));
    const Plan off = planOf(chain.toStdString(), "optimization_options { apply_default_optimizations: false }");
    QCOMPARE(QString::fromStdString(chainOf(on)), graph);
    QVERIFY(chainOf(off) != chainOf(on));
    for (const RewritePassReport& pass : describeRewrites(on).passes) {
      QCOMPARE(pass.enabled, pass.name == QTest::currentDataTag());
      QCOMPARE(!pass.changes.empty(), pass.enabled);
    }
    QCOMPARE(workspace_.run(on), workspace_.run(off));
  }

  void defaultsAreTensorFlows() {
    QCOMPARE(chainOf(planOf(".map(f).map(f).skip(1)")),
             "range > map [parallel: AUTOTUNE] > map [parallel: AUTOTUNE] > skip > prefetch [buffer: AUTOTUNE]");
    QCOMPARE(chainOf(planOf(".map(f).batch(2).ignore_errors()")),
             "range > map + batch [parallel: AUTOTUNE] > ignore_errors");
    QCOMPARE(chainOf(planOf(".map(f).skip(1)", "autotune_options { enabled: false }")), "range > map > skip");
  }

  void hoistingADrawLetsItsMapRunInParallel() {
    const std::string hoists = "optimization_options { hoist_random_uniform: true }";
    QCOMPARE(chainOf(planOf(".map(noisy).map(lambda x: f(noisy(noisy(x))))", hoists)).find("map > prefetch") !=
                 std::string::npos,
             true);
    VERIFY_CONTAINS(chainOf(planOf(".map(lambda x: f(noisy(x)))", hoists)), "map [parallel: AUTOTUNE]");
    QCOMPARE(workspace_.run(planOf(".map(lambda x: f(noisy(x)))", hoists)),
             workspace_.run(planOf(".map(lambda x: f(noisy(x)))")));
  }

  void passesMoveWorkOffTheConsumersThread_data() {
    QTest::addColumn<QString>("chain");
    QTest::newRow("map_parallelization") << ".map(f, name='probed')";
    QTest::newRow("filter_parallelization") << ".filter(lambda x: x > 3, name='probed')";
    QTest::newRow("inject_prefetch") << ".map(f, name='probed')";
    QTest::newRow("map_and_batch_fusion") << ".map(f, name='probed').batch(2)";
  }
  void passesMoveWorkOffTheConsumersThread() {
    QFETCH(QString, chain);
    QVERIFY(!threadsOf(planOf(chain.toStdString(), onlyPass(QTest::currentDataTag())), "probed")
                 .contains(std::this_thread::get_id()));
    QVERIFY(threadsOf(planOf(chain.toStdString(), onlyPass("noop_elimination")), "probed") ==
            std::set{std::this_thread::get_id()});
  }

  void fusedMapsShareATaskAndKeepTheirOwnCountsAndErrors() {
    Run run(
        planOf(".map(lambda x: f(x) + 0 // (x - 4), A, name='first').map(f, A, name='second')", onlyPass("map_fusion")),
        workspace_.environment);
    VERIFY_CONTAINS(drain(run)[4], "stage \"first\"");
    run.close();
    QVERIFY(countersOf(run, "first").role == Counters::Role::Fused);
    QCOMPARE(countersOf(run, "first").elements, 19);
    QCOMPARE(countersOf(run, "second").elements, 19);
    QVERIFY(countersOf(run, "first").workerTime > 0);
  }

  void largeBatchesAreCopiedOnThePool() {
    for (const std::string batch : {"batch", "padded_batch"}) {
      const std::string chain = ".repeat().map(lambda x: tf.fill([100000], x)).skip(1)." + batch + "(8, name='join')";
      Run run(planOf(chain, onlyPass("parallel_batch") + "threading_options { private_threadpool_size: 2 }"),
              workspace_.environment);
      Element element;
      for (int count = 0; countersOf(run, "join").helperTime == 0; ++count) {
        QVERIFY(count < 2000 && run.next(element));
        for (int row = 0; row < 8; ++row) {
          QCOMPARE(element.components[0].integerAt(row * 100000 + 99999), (8 * count + row + 1) % 20);
        }
      }
    }
  }

  void innerPrefetchesAreNotLimitedByTheParallelism() {
    Run run(planOf(".interleave(D.range, 5, 1, 2, True, name='mix')", onlyPass("seq_interleave_prefetch")),
            workspace_.environment);
    QCOMPARE(countersOf(run, "mix").parallelism, 5);
  }

  void slackFindsTheLastPrefetchOrWarns() {
    const std::string slack = "slack: true distribute_options { num_devices: 4 }";
    VERIFY_CONTAINS(chainOf(planOf(".prefetch(1).prefetch(2).take(5)", slack)),
                    "prefetch [buffer: 1] > prefetch [buffer: 2, with slack] > take");
    workspace_.run(planOf(".prefetch(1).batch(2, name='wall')", slack));
    VERIFY_CONTAINS(workspace_.warnings, "the search for the last prefetch ends at \"wall\"");
    VERIFY_CONTAINS(
        failureOf([&] { chainOf(planOf(".prefetch(1)", "slack: true distribute_options { num_devices: 0 }")); }),
        "InvalidArgument: slack needs the option num_devices");
  }
};

const bool rewritesSuite = addSuite<RewritesTest>("rewrites");

} // namespace millrace

#include "rewrites_test.moc"
