#include "engine/checks/workers.h"
#include "engine/core/text.h"
#include "tests/engine/support.h"

namespace millrace {

class WorkersTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  Plan planOf(const std::string& dataset) {
    return workspace_.plan("lines = tf.data.TextLineDataset(['a.txt', 'b.txt', 'c.txt'], name='read')\nds = " +
                           dataset);
  }
  WorkersReport analyse(const std::string& dataset, const WorkersRequest& request = {}) {
    return analyseWorkers(planOf(dataset), workspace_.environment, request);
  }

private slots:
  void initTestCase() {
    workspace_.write("a.txt", "1\n2\n3\n4\n");
    workspace_.write("b.txt", "5\n6\n");
    workspace_.write("c.txt", "7\n8\n");
  }

  void countsOneEpochOfEachWorkersFiles() {
    const WorkersReport report =
        analyse("lines.cache('kept').shuffle(9).repeat().map(lambda x: tf.random.uniform([])).batch(4, True)");
    QCOMPARE(report.describePlaces(), R"(AUTO shards the files of "read".)");
    QCOMPARE(joined(report.workers[0].files), "a.txt, c.txt");
    QCOMPARE(report.workers[0].elements, 2);
    QCOMPARE(report.workers[1].examples, 2);
    QCOMPARE(report.imbalance().value(), 1.5);
    QCOMPARE(report.describeCoverage(), "Together the workers see each of the 8 examples of one epoch once.");
  }

  void countsTheRowsOfBuckets() {
    const WorkersReport report =
        analyse("D.range(1000).map(lambda x: tf.fill([x % 9], x)).bucket_by_sequence_length(tf.size, [4], [8, 8])");
    QCOMPARE(report.workers[0].examples + report.workers[1].examples, 1000);
  }

  void warns_data() {
    QTest::addColumn<QString>("dataset");
    QTest::addColumn<int>("policy");
    QTest::addColumn<bool>("isExact");
    QTest::newRow("auto_loses_records") << "D.zip(lines, D.range(100))" << 0 << false;
    QTest::newRow("too_few_files") << "tf.data.TextLineDataset('a.txt')" << 0 << false;
    QTest::newRow("unseeded_shuffle") << "D.range(200).shuffle(200).batch(4)" << 0 << false;
    QTest::newRow("per_worker_count") << "lines.skip(1)" << 0 << false;
    QTest::newRow("starved_worker") << "lines.filter(lambda x: x == '1')" << 1 << true;
    QTest::newRow("uneven_workers") << "D.range(9).shuffle(9, 1)" << 2 << true;
    QTest::newRow("already_sharded") << "D.range(8).shard(2, 0)" << 2 << true;
    QTest::newRow("dropped_remainder") << "lines.shuffle(8).batch(4, True)" << 0 << false;
    QTest::newRow("nondeterministic_order") << "D.range(2).batch(2).map(lambda x: x, 2, False).unbatch()" << 2 << true;
    QTest::newRow("shared_cache") << "lines.cache('kept')" << 0 << true;
    QTest::newRow("no_hint") << "lines" << 3 << false;
    QTest::newRow("sharding_off") << "lines" << -1 << false;
  }
  void warns() {
    QFETCH(QString, dataset);
    QFETCH(int, policy);
    QFETCH(bool, isExact);
    const WorkersReport report = analyse(dataset.toStdString(), {.policy = static_cast<ShardPolicy>(policy)});
    QCOMPARE(std::ranges::count(report.warnings, QTest::currentDataTag(), &Diagnostic::kind), 1);
    QCOMPARE(report.coverage && report.coverage->isExact(), isExact);
  }

  void aSoundPipelineHasNoWarning() {
    const WorkersReport report =
        analyse("D.range(8).shard(-1, -1).shuffle(8).batch(2)", {.policy = proto::DistributeOptions::HINT});
    QVERIFY(report.warnings.empty() && report.coverage.value().isExact());
  }

  void claimsNothingBeyondWhatItRead() {
    const WorkersReport endless = analyse("D.counter()", {.limit = 50});
    QCOMPARE(endless.workers[1].examples, 50);
    QVERIFY(!endless.workers[1].isComplete && !endless.coverage && !endless.imbalance());
    VERIFY_CONTAINS(analyse("D.range(4).map(lambda x: tf.random.uniform([]))").coverageProblem, "two passes");
  }

  void theStageFailsAtConstructionNamingTheBlocker() {
    const std::string failure =
        failureOf([&] { planOf("lines.unique(name='once').batch(2).auto_shard(2, 0, 'FILE')").requireOutput(); });
    VERIFY_CONTAINS(failure, "NotFound");
    VERIFY_CONTAINS(failure, R"(stops at "once")");
    VERIFY_CONTAINS(failureOf([&] { planOf("lines.auto_shard(2, 2, 'OFF')").requireOutput(); }), "InvalidArgument");
  }

  void twoShardsOfOneCacheStayApart() {
    const Outcomes both =
        workspace_.run(planOf("lines.cache()\nds = ds.auto_shard(2, 1).concatenate(ds.auto_shard(2, 0))"));
    QCOMPARE(both, workspace_.run("ds = tf.data.TextLineDataset(['b.txt', 'a.txt', 'c.txt'])"));
  }
};

const bool workersSuite = addSuite<WorkersTest>("workers");

} // namespace millrace

#include "workers_test.moc"
