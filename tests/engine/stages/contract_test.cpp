#include "engine/core/text.h"
#include "engine/stages/registry.h"
#include "tests/engine/support.h"

namespace millrace {

namespace {

constexpr int sourceLength = 9;

/// At least one use of each stage, on `s`: int64 scalars. Each reads all of `s`, and gives nothing if it is empty.
const std::multimap<std::string, std::string> stageSamples = {
    {"list_files", "s.flat_map(lambda x: D.list_files('*.txt', seed=3))"},
    {"tfrecord", "s.flat_map(lambda x: tf.data.TFRecordDataset('a.gz', 'GZIP').take(x % 3))"},
    {"tfrecord", "D.zip(s, tf.data.TFRecordDataset(['a.gz'] * 4, 'GZIP', num_parallel_reads=2))"},
    {"csv", "D.zip(s, tf.data.experimental.CsvDataset(['a.csv'] * 5, [0, ''], header=True))"},
    {"text_lines", "D.zip(s, tf.data.TextLineDataset(['a.txt', 'b.txt'] * 3, buffer_size=4))"},
    {"fixed_length_records", "D.zip(s, tf.data.FixedLengthRecordDataset(['a.txt'] * 4, 2, 1, 1))"},
    {"make_csv_dataset",
     "D.zip(s, tf.data.experimental.make_csv_dataset('a.csv', 2, shuffle_seed=1, shuffle_buffer_size=5))"},
    {"from_tensor_slices",
     "s.flat_map(lambda x: D.from_tensor_slices({'a': [x, x + 1], 'b': tf.ragged.constant([[1], []])}))"},
    {"from_tensors", "s.flat_map(D.from_tensors)"},
    {"range", "s.flat_map(lambda x: D.range(x, 0, -4))"},
    {"counter", "D.zip(s, D.counter(5, -2))"},
    {"random", "D.zip(s, D.random(1, True).take(4).repeat())"},
    {"expression", "__dataset__(s)"},
    {"map", "s.map(lambda x: (x, tf.strings.as_string(x), tf.random.uniform([2], seed=1)))"},
    {"map", "s.map(lambda x: (tf.range(x), tf.random.normal([], seed=2)), WORKERS)"},
    {"map", "s.map(lambda x: D.range(x % 3).map(lambda y: x + y), tf.data.AUTOTUNE)"},
    {"filter", "s.filter(lambda x: x % 3 != 1)"},
    {"interleave", "s.interleave(lambda x: D.range(x % 4).shuffle(3, 1), 3, 2)"},
    {"interleave", "s.interleave(lambda x: D.range(x % 4).map(lambda y: y + x, 2), 3, 2, WORKERS)"},
    {"flat_map", "s.flat_map(lambda x: D.range(x % 3).cache().repeat(2))"},
    {"enumerate", "s.enumerate(3)"},
    {"scan", "s.scan(tf.zeros([0], tf.int64), lambda seen, x: (tf.concat([seen, [x]], 0), seen))"},
    {"unique", "s.map(lambda x: x * x % 7).unique()"},
    {"ignore_errors", "s.ignore_errors()"},
    {"assert_cardinality", "s.apply(tf.data.experimental.assert_cardinality(-2))"},
    {"apply", "s.apply(transformation_func=lambda d: d.batch(2))"},
    {"batch", "s.batch(2)"},
    {"batch", "s.map(lambda x: tf.sparse.from_dense([x, 0])).batch(4, num_parallel_calls=WORKERS)"},
    {"padded_batch", "s.map(tf.range).padded_batch(2)"},
    {"shuffle", "s.shuffle(4, 7).repeat(2)"},
    {"repeat", "s.repeat(2)"},
    {"take", "s.take(20)"},
    {"skip", "s.skip(2)"},
    {"take_while", "s.take_while(lambda x: x < 20)"},
    {"shard", "s.shard(2, 1)"},
    {"auto_shard", "s.prefetch(1).auto_shard(2, 1)"},
    {"auto_shard", "D.zip(s, tf.data.TextLineDataset(['a.txt', 'b.txt'] * 6).cache().auto_shard(2, 0, 'FILE'))"},
    {"unbatch", "s.map(lambda x: tf.range(x % 3)).unbatch()"},
    {"rebatch", "s.batch(2).rebatch([3, 1])"},
    {"ragged_batch", "s.map(tf.range).ragged_batch(2)"},
    {"sparse_batch", "s.map(tf.range).sparse_batch(2, [None])"},
    {"bucket_by_sequence_length", "s.map(tf.range).bucket_by_sequence_length(tf.size, [4], [2, 3])"},
    {"window", "s.window(3, 2).shuffle(2, 1)"},
    {"group_by_window", "s.group_by_window(lambda x: x % 2, lambda key, group: group.map(lambda x: x + key), 3)"},
    {"zip", "D.zip({'a': s, 'b': D.range(20).prefetch(2)})"},
    {"concatenate", "s.concatenate(s.skip(5))"},
    {"sample_from_datasets", "D.sample_from_datasets([s, s.map(lambda x: -x)], [0.7, 0.3], 5)"},
    {"choose_from_datasets", "D.choose_from_datasets([s, s.take(2)], D.range(2).repeat(12), False)"},
    {"prefetch", "s.prefetch(3)"},
    {"prefetch", "s.prefetch(tf.data.AUTOTUNE)"},
    {"service", "s.apply(tf.data.experimental.service.distribute('distributed_epoch', 'grpc://localhost:1'))"},
    {"latency_stats", "s.apply(tf.data.experimental.latency_stats('delay'))"},
    {"bytes_produced_stats", "s.apply(tf.data.experimental.bytes_produced_stats('size'))"},
    {"filter", "s.filter(lambda x: x != 2).filter(lambda x: tf.size(tf.range(x)) % 3 != 1).with_options(FUSING)"},
    {"map", "s.map(tf.range).map(lambda x: tf.size(x)).with_options(FUSING)"},
    {"batch", "s.map(lambda x: tf.size(tf.range(x))).batch(2)"},
    {"cache", "s.cache().repeat(2)"},
    {"cache", "s.cache('kept').repeat(2)"},
};

struct Variation {
  int workers = 2;
  int length = sourceLength;
  int failingAt = -1;
  std::string wrapper;
};

} // namespace

class ContractTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  static void addSamples() {
    QTest::addColumn<QString>("sample");
    for (int row = 0; const auto& [op, sample] : stageSamples) {
      QTest::addRow("%s %d", op.c_str(), row++) << QString::fromStdString(sample);
    }
  }

  Plan samplePlan(const Variation& variation = {}) {
    QFETCH(QString, sample);
    Plan plan = workspace_.plan(fmt::format(
        "FUSING = tf.data.Options()\non = FUSING.experimental_optimization\n"
        "on.map_fusion = on.filter_fusion = on.filter_parallelization = True\n"
        "WORKERS = {}\ns = D.range({}).map(lambda x: x + 0 // (x - {}), WORKERS, name='source')\nds = {}\n{}",
        variation.workers, variation.length, variation.failingAt, sample.toStdString(), variation.wrapper));
    plan.options.mutable_threading_options()->set_private_threadpool_size(variation.workers);
    return plan;
  }

private slots:
  void initTestCase() {
    workspace_.write("a.txt", "one\ntwo\n");
    workspace_.write("b.txt", "three");
    workspace_.write("a.csv", "n,word\n1,\"a\nb\"\n2,c\n");
    workspace_.writeRecords("a.gz", {"x", "", "zz"}, {.compression = Compression::Gzip});
  }

  void everyStageHasASample() {
    for (const StageDescriptor& stage : allStages()) {
      QVERIFY2(stageSamples.contains(stage.op), stage.op.c_str());
    }
  }

  void fitsItsSpecAndCardinality_data() { addSamples(); }
  void fitsItsSpecAndCardinality() {
    const Plan plan = samplePlan();
    const Outcomes outcomes = workspace_.run(plan);
    QVERIFY(!outcomes.empty());
    for (const std::string& outcome : outcomes) {
      QVERIFY2(outcome != "misfit" && !outcome.starts_with("error"), outcome.c_str());
    }
    QVERIFY(plan.output->cardinality() == unknownCardinality || plan.output->cardinality() == std::ssize(outcomes));
  }

  void givesTheSameWithAnyWorkerCount_data() { addSamples(); }
  void givesTheSameWithAnyWorkerCount() {
    const Outcomes alone = workspace_.run(samplePlan({.workers = 1}));
    QCOMPARE(workspace_.run(samplePlan({.workers = 2})), alone);
    QCOMPARE(workspace_.run(samplePlan({.workers = 8})), alone);
  }

  void givesNothingForEmptyInput_data() { addSamples(); }
  void givesNothingForEmptyInput() { QCOMPARE(workspace_.run(samplePlan({.length = 0})), Outcomes()); }

  void reportsAnErrorAndGoesOn_data() { addSamples(); }
  void reportsAnErrorAndGoesOn() {
    for (const int position : {0, sourceLength / 2, sourceLength - 1}) {
      const Outcomes outcomes = workspace_.run(samplePlan({.failingAt = position}));
      const bool ignores = QByteArray(QTest::currentDataTag()).startsWith("ignore_errors");
      VERIFY_CONTAINS(ignores ? workspace_.warnings : joined(outcomes),
                      "stage \"source\": tf.math.floordiv: integer division by zero");
      QVERIFY(std::any_of(outcomes.begin(), outcomes.end(),
                          [](const std::string& outcome) { return !outcome.starts_with("error"); }));
      QCOMPARE(workspace_.run(samplePlan({.workers = 8, .failingAt = position})), outcomes);
    }
  }

  void canBeCancelledAtEveryPosition_data() { addSamples(); }
  void canBeCancelledAtEveryPosition() {
    const Plan plan = samplePlan();
    for (std::size_t position = 0, count = workspace_.run(plan).size(); position <= count; ++position) {
      const std::stop_source stop;
      Run run(plan, workspace_.environment, {.stop = stop.get_token()});
      QCOMPARE(drain(run, position).size(), position);
      stop.request_stop();
      VERIFY_CONTAINS(joined(drain(run)), "error: Cancelled");
    }
  }

  void restoresAtEveryPosition_data() { addSamples(); }
  void restoresAtEveryPosition() {
    for (const int failingAt : {-1, sourceLength / 2}) {
      const Plan plan = samplePlan({.failingAt = failingAt});
      const Outcomes whole = workspace_.run(plan);
      for (std::size_t position = 0; position <= whole.size(); ++position) {
        Run saved(plan, workspace_.environment);
        drain(saved, position);
        Run restored(plan, workspace_.environment);
        restored.restoreState(saved.saveState());
        const Outcomes rest(whole.begin() + static_cast<std::ptrdiff_t>(position), whole.end());
        QCOMPARE(drain(restored), rest);
        QCOMPARE(drain(saved), rest);
      }
    }
  }

  void nestsDeeperThanThePool_data() { addSamples(); }
  void nestsDeeperThanThePool() {
    const std::string layers = "for depth in range(4):\n    ds = D.range(1).interleave(lambda _: ds.prefetch(1), 2, "
                               "num_parallel_calls=2).enumerate().map(lambda i, e: e, 2)\n";
    const Outcomes nested = workspace_.run(samplePlan({.workers = 1, .wrapper = layers}));
    QCOMPARE(nested.size(), workspace_.run(samplePlan({.workers = 1})).size());
    QVERIFY(joined(nested).find("error") == std::string::npos);
  }
};

const bool contractSuite = addSuite<ContractTest>("contract");

} // namespace millrace

#include "contract_test.moc"
