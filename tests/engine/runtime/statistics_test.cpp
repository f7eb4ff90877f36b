#include "tests/engine/probe.h"

namespace millrace {

class StatisticsTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  std::map<std::string, Statistic> statisticsOf(const std::string& body, const std::string& settings = "") {
    Run run(withOptions(workspace_.plan(body), "stats_options { aggregator: true " + settings + " }"),
            workspace_.environment);
    drain(run);
    std::map<std::string, Statistic> byName;
    for (const Statistic& statistic : run.context().statistics()->snapshot()) {
      byName[statistic.name] = statistic;
    }
    return byName;
  }

private slots:
  void stagesRecordUnderTheirTags() {
    auto found = statisticsOf("X = tf.data.experimental\nds = D.range(1, 5).map(lambda n: (tf.range(n), "
                              "n)).apply(X.bytes_produced_stats('size')).apply(X.latency_stats('delay'))");
    QCOMPARE(found["size"].count, 4);
    QCOMPARE(found["size"].min, 16);
    QCOMPARE(found["size"].mean, 28);
    QCOMPARE(found["size"].max, 40);
    QVERIFY(found["size"].p50 >= 24 * 0.9 && found["size"].p50 <= 32);
    QCOMPARE(found["delay"].count, 4);
    QVERIFY(found["delay"].min > 0);
  }

  void prefixesNameStatisticsAndCounters() {
    const std::string body = "ds = D.range(10).filter(lambda x: x < 3, name='few').prefetch(4)";
    auto plain = statisticsOf(body);
    QCOMPARE(plain["few::filtered_elements"].value, 3);
    QCOMPARE(plain["/tensorflow/few::dropped_elements"].value, 7);
    QCOMPARE(plain["few::predicate::execution_time"].count, 10);
    QCOMPARE(plain["prefetch::buffer_capacity"].value, 4);
    QCOMPARE(plain["prefetch::buffer_utilization"].count, 4);
    auto named = statisticsOf(body, "prefix: 'train' counter_prefix: '/job'");
    QCOMPARE(named["train::few::filtered_elements"].value, 3);
    QCOMPARE(named["/job/train::few::dropped_elements"].value, 7);
  }

  void allEdgesRecordEachOfTheUsersStages() {
    const std::string body = "ds = D.range(6).enumerate().batch(2).prefetch(1)";
    auto found = statisticsOf(body, "latency_all_edges: true");
    QCOMPARE(found["record_latency::range"].count, 6);
    QCOMPARE(found["record_latency::enumerate"].count, 6);
    QCOMPARE(found["record_latency::prefetch"].count, 3);
    QVERIFY(!statisticsOf(body).contains("record_latency::range"));
  }

  void parsingCountsFeaturesAndValues() {
    // An Example with a: [1, 2] and b: [3].
    auto found = statisticsOf(
        R"(record = b'\n\x19\n\x0b\n\x01a\x12\x06\x1a\x04\n\x02\x01\x02\n\n\n\x01b\x12\x05\x1a\x03\n\x01\x03'
ds = D.from_tensor_slices([record] * 2).map(lambda r: tf.io.parse_single_example(r, {'b': tf.io.FixedLenFeature([], tf.int64)}), 2, name='parse'))");
    QCOMPARE(found["parse::features_count"].mean, 2);
    QCOMPARE(found["/tensorflow/examples_count"].value, 2);
    QCOMPARE(found["/tensorflow/feature_values_count"].value, 6);
    QVERIFY(found["parse::thread_utilization"].value > 0);
  }

  void withoutAnAggregatorTheStagesWarn() {
    Run run(workspace_.plan("ds = D.range(2).apply(tf.data.experimental.latency_stats('delay'))"),
            workspace_.environment);
    QCOMPARE(drain(run).size(), 2U);
    QVERIFY(run.context().statistics() == nullptr);
    VERIFY_CONTAINS(workspace_.warnings, "nothing is recorded until the options attach a statistics aggregator");
  }
};

const bool statisticsSuite = addSuite<StatisticsTest>("statistics");

} // namespace millrace

#include "statistics_test.moc"
