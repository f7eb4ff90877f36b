#include "engine/core/text.h"
#include "engine/document/wiring.h"
#include "engine/import/import.h"
#include "engine/tuning/proposals.h"
#include "engine/tuning/stopwatch.h"
#include "engine/tuning/tuner.h"
#include "tests/engine/probe.h"

namespace millrace {

class GeneralChangesTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  Subject subjectOf(const std::string& body) {
    return {importScript(Workspace::script(body), workspace_.environment), workspace_.path(), {}};
  }
  static std::string opsOf(const Document& document) {
    std::vector<std::string> ops;
    for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
      ops.push_back(stage->op());
    }
    return joined(ops, " ");
  }
  Proposals proposalsOf(const std::string& body) {
    const Subject subject = subjectOf(body);
    Proposals proposals;
    for (const auto propose :
         {proposeGatheredWindows, proposeRaggedBlocks, proposeRebatching, proposeHoisting, proposeVectorizing}) {
      propose(subject, proposals);
    }
    return proposals;
  }

private slots:
  void keepsTheElements_data() {
    QTest::addColumn<QString>("script");
    QTest::addColumn<QString>("ops");
    const QString lines = "lines = lambda: D.from_tensor_slices(['a bb', '', 'c dd eee', 'f'] * 5)\n"
                          "ids = lambda s: tf.strings.length(tf.strings.split(s))\n";
    QTest::newRow("windows") << "ds = D.from_tensor_slices(tf.range(30) * 3).window(4, 2, 2, True)"
                                ".flat_map(lambda w: w.batch(4)).batch(5)"
                             << "range batch rebatch map";
    // A map that left its place would let the shuffle fuse with the repeat, which gives other orders.
    QTest::newRow("between a shuffle and a repeat")
        << "ds = D.range(9).shuffle(9, seed=1).map(lambda x: x + 1).repeat(2).batch(2)"
        << "range shuffle batch map unbatch assert_cardinality repeat batch";
    QTest::newRow("a zip") << "ds = D.zip(D.range(20).map(lambda x: x + 1), D.range(20).map(lambda x: x * x)).batch(3)"
                           << "range batch map range batch map zip";
    QTest::newRow("a zip of sequences") << lines + "ds = D.zip(lines().map(ids), lines().skip(1).map(ids))"
                                                   ".shuffle(5, seed=1).padded_batch(3)"
                                        << "from_tensor_slices from_tensor_slices skip zip shuffle batch map";
    QTest::newRow("buckets") << lines + "ds = lines().map(ids).filter(lambda v: tf.size(v) > 0)"
                                        ".bucket_by_sequence_length(tf.size, [2, 3], [4, 3, 2])"
                             << "from_tensor_slices batch map unbatch group_by_window map";
    QTest::newRow("joined sequences") << lines + "ds = lines().map(ids).filter(lambda v: tf.size(v) != 1).unbatch()"
                                      << "from_tensor_slices batch map unbatch";
    QTest::newRow("a shuffle between two parts")
        << "def f(x):\n    v = tf.range(x)\n    return tf.cumsum(tf.pad(v, [[0, 99999 - tf.size(v)]]))[:3]\n"
           "ds = D.from_tensor_slices(tf.range(60)).map(f).shuffle(60, seed=1).batch(8)"
        << "from_tensor_slices shuffle map batch map";
    QTest::newRow("rebatch") << "ds = D.range(7).map(lambda x: tf.range(x)).unbatch().batch(4, True)"
                             << "range map rebatch";
    QTest::newRow("a constant") << "def f(x):\n    ramp = tf.sort(tf.range(9, dtype=tf.int64) % 4)\n"
                                   "    return ramp[:x]\nds = D.range(7).map(f)"
                                << "range map";
  }
  void keepsTheElements() {
    QFETCH(QString, script);
    QFETCH(QString, ops);
    std::vector<std::string> found;
    for (const Proposal& proposal : proposalsOf(script.toStdString())) {
      found.push_back(opsOf(proposal.advice.document));
      QCOMPARE(workspace_.run(planDocument(proposal.advice.document, workspace_.environment)),
               workspace_.run(script.toStdString()));
    }
    VERIFY_CONTAINS("<" + joined(found, "> <") + ">", "<" + ops.toStdString() + ">");
  }

  void movesWhatFollowsAPadToOneLength_data() {
    QTest::addColumn<QString>("padded");
    QTest::addColumn<bool>("moves");
    for (const char* padded : {"tf.pad(v, [[1, 9 - tf.size(v)]])", "tf.pad(v, [[9 - tf.shape(v)[0], 0]])",
                               "tf.pad(v, [(0, 9 - tf.shape(v)[-1])])", "tf.pad(v * 2, [[0, -tf.size(v) + 9]])",
                               "tf.pad(v, [[0, 9 - tf.cast(tf.size(v), tf.int64)]])",
                               "tf.concat([v, tf.zeros([9] - tf.shape(v), v.dtype)], 0)",
                               "tf.concat([[1], v, w, tf.fill([30 - (tf.size(v) + tf.size(w))], 2)], -1)"}) {
      QTest::newRow(padded) << padded << true;
    }
    for (const char* padded :
         {"tf.pad(v, [[0, 9 + tf.size(v)]])", "tf.pad(v, [[0, 20 - tf.size(w)]])", "tf.pad(v, [[1, 2]])",
          "tf.pad(v, [[0, 9 - tf.concat([tf.shape(v), [0]], 0)[-1]]])",
          "tf.pad(v, [[0, 9 - tf.cast(tf.cast(tf.size(v), tf.bool), tf.int32)]])",
          "tf.pad(w[:1] + v[:1], [[0, 9 - tf.size(v)]])", "tf.pad(v, [[0, tf.maximum(3 - tf.size(v), 0)]])",
          "tf.pad(v, [[0, 9 - tf.concat([[0], tf.shape(v)], 0)[0]]])",
          "tf.concat([v, v, tf.ones([9] - tf.shape(v), v.dtype)], 0)"}) {
      QTest::newRow(padded) << padded << false;
    }
  }
  void movesWhatFollowsAPadToOneLength() {
    QFETCH(QString, padded);
    QFETCH(bool, moves);
    const std::string script =
        "def f(x):\n    v, w = tf.range(x), tf.range(2 * x)\n    return tf.reduce_sum(tf.cumsum(" +
        padded.toStdString() + "))\nds = D.from_tensor_slices(tf.range(8)).map(f).batch(3)";
    Proposals proposals;
    proposeVectorizing(subjectOf(script), proposals);
    QCOMPARE(!proposals.empty(), moves);
    for (const Proposal& proposal : proposals) {
      QCOMPARE(workspace_.run(planDocument(proposal.advice.document, workspace_.environment)), workspace_.run(script));
    }
  }

  void cachesTheFixedHalfWhileItIsSmall() {
    const Subject subject = subjectOf("def load(x):\n"
                                      "    raw = tf.cast(tf.sort(tf.fill([4000], x)), tf.uint8)\n"
                                      "    return tf.cast(raw, tf.float32) * tf.random.uniform([])\n"
                                      "ds = D.range(100).map(load).repeat(3)");
    Proposals proposals;
    proposeCache(subject, 1e6, proposals);
    const Subject after = subject.with(proposals.at(0).advice.document);
    QCOMPARE(opsOf(after.document), "range map cache map repeat");
    QCOMPARE(after.datasetOf(*after.stages()[2]).spec().leaves.at(0).dtype, DType::UInt8);
  }

  void cachesOnlyForLaterEpochs() {
    Document document = subjectOf("ds = D.range(200).map(lambda x: tf.sort(tf.range(9000) * tf.cast(x, tf.int32))[:1], "
                                  "tf.data.AUTOTUNE).prefetch(1)")
                            .document;
    const auto caches = [&] {
      return opsOf(tune(document, workspace_.path(), {.seconds = 600}).document).find("cache") != std::string::npos;
    };
    QVERIFY(!caches());
    document.mutable_training()->set_epochs(20);
    QVERIFY(caches());
  }

  void saysWhatTheTimeLeftUntried() {
    const TuneReport report = tune(subjectOf("ds = D.range(20000).map(lambda x: x * 2 + 1).batch(500)").document,
                                   workspace_.path(), {.seconds = 0});
    QCOMPARE(report.headline(), "The time ran out");
    VERIFY_CONTAINS(report.summary, "not tried, for lack of time");
  }

  void aBusyMachineIsJudgedByCpuTime() {
    const Timing slowed{.rate = 100, .least = 90, .most = 110, .cpuSeconds = 2, .wasBusy = true};
    const Timing lucky{.rate = 170, .least = 160, .most = 180, .cpuSeconds = 2};
    QCOMPARE(gainBetween(slowed, lucky, std::nullopt).ratio, 1.0);
    Timing calm = slowed;
    calm.wasBusy = false;
    VERIFY_CONTAINS(gainBetween(calm, lucky, std::nullopt).describe(), "1.70× as fast (1.45 to 2), with 100%");
  }
};

const bool generalChangesSuite = addSuite<GeneralChangesTest>("general_changes");

} // namespace millrace

#include "general_changes_test.moc"
