#include "engine/checks/mistakes.h"
#include "engine/checks/size_estimate.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/document/remedies.h"
#include "engine/import/import.h"
#include "tests/engine/support.h"

namespace millrace {

class MistakesTest : public QObject {
  Q_OBJECT

  Workspace workspace_;
  MistakeRequest request_{.memoryBytes = std::int64_t{8} << 30};

  static Script scriptOf(const std::string& body) {
    return Workspace::script(
        "r = lambda n=20: D.range(n)\nplus = lambda x: x + 1\n"
        "noise = lambda x: x * 1000000 + tf.random.uniform([], 0, 1000000, tf.int64)\n"
        "image = lambda x: tf.fill([1000, 1000], tf.cast(x, tf.float32))\n"
        "files = lambda **more: D.list_files('part-*', **more)\nlines = tf.data.TextLineDataset\n" +
        (body.find("ds = ") == std::string::npos ? "ds = " + body : body));
  }
  Document documentOf(const std::string& body) { return importScript(scriptOf(body), workspace_.environment); }
  Plan planOf(const Document& document) { return planDocument(document, workspace_.environment); }
  QString kindsIn(const Plan& plan) {
    plan.requireOutput();
    std::vector<std::string> kinds;
    for (const Diagnostic& mistake : findMistakes(plan, workspace_.environment, request_)) {
      kinds.push_back(mistake.kind);
    }
    return QString::fromStdString(joined(kinds, " "));
  }
  Document fixed(const std::string& body) {
    Document document = documentOf(body);
    applyRemedy(document, findMistakes(planOf(document), workspace_.environment, request_).at(0));
    return document;
  }
  Outcomes firstOf(const Document& document, std::size_t most = 1000, const std::string& stageId = {}) {
    Run run(planOf(document), workspace_.environment, {.stageId = stageId});
    return drain(run, most);
  }
  static std::string opsOf(const Document& document) {
    std::vector<std::string> ops;
    for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
      ops.push_back(stage->op());
    }
    return joined(ops, " ");
  }
  static std::size_t distinct(const Outcomes& outcomes) { return std::set(outcomes.begin(), outcomes.end()).size(); }
  static bool halvesAgree(const Outcomes& outcomes) {
    return std::equal(outcomes.begin() + std::ssize(outcomes) / 2, outcomes.end(), outcomes.begin());
  }
  static bool hasOverlap(const Document& document) {
    std::vector<proto::Point> points = {document.output_position()};
    for (const proto::Stage& stage : document.stages()) {
      if (std::ranges::any_of(points, [&](const proto::Point& other) {
            return std::abs(other.x() - stage.position().x()) < 200 && std::abs(other.y() - stage.position().y()) < 100;
          })) {
        return true;
      }
      points.push_back(stage.position());
    }
    return false;
  }

private slots:
  void twoCachesWithOneFileAreFoundAndParted() {
    const std::string body = "r(3).cache('kept').concatenate(r(5).cache('./kept'))";
    QCOMPARE(kindsIn(planOf(documentOf(body))), "shared_cache_file");
    QCOMPARE(kindsIn(planOf(fixed(body))), "");
    QCOMPARE(kindsIn(planOf(documentOf("r(3).cache().concatenate(r(5).cache())"))), "");
  }

  void initTestCase() {
    for (int file = 0; file < 3; ++file) {
      std::string text;
      for (int line = 0; line < 1000; ++line) {
        text += fmt::format("{}{:04}\n", file, line);
      }
      workspace_.write(fmt::format("part-{}", file), text);
    }
    workspace_.write("table.csv", "a,b\n1,2\n3,4\n5,6\n");
  }

  void findsAndFixes_data() {
    QTest::addColumn<QString>("kind");
    QTest::addColumn<QString>("ops");
    const auto row = [](const char* body, const char* kind, const char* ops) { QTest::newRow(body) << kind << ops; };
    row("s = r().shuffle(20); v = s.take(5); ds = s.skip(5)", "split_leak", "range shuffle skip shuffle");
    row("s = r().shuffle(20, 1).map(plus).filter(lambda x: x > 2).batch(2); v = s.skip(5); ds = s.take(5).prefetch(1)",
        "split_leak", "range shuffle map filter batch take shuffle prefetch");
    row("s = r().shuffle(20); v = s.skip(10).take(5); t = s.skip(15); ds = s.take(10).shuffle(10)", "split_leak",
        "range shuffle take shuffle");
    row("s = files(); v = s.take(1); ds = lines(s.skip(1))", "split_leak",
        "list_files shuffle skip shuffle text_lines");
    row("r().shuffle(20).cache()", "cache_after_shuffle", "range cache shuffle");
    row("r().shuffle(20).map(plus).batch(2).prefetch(1).cache()", "cache_after_shuffle",
        "range map cache shuffle batch prefetch");
    row("r().shuffle(20).batch(2).cache().shuffle(5)", "cache_after_shuffle", "range cache shuffle batch shuffle");
    row("lines(files()).cache().repeat()", "cache_after_shuffle", "list_files text_lines cache shuffle repeat");
    row("s = r().shuffle(20); ds = s.cache().concatenate(s)", "cache_after_shuffle", "range shuffle concatenate");
    row("r().map(plus).map(noise).batch(2).cache()", "cache_after_random", "range map cache map batch");
    row("r().shuffle(20).map(plus).map(lambda x: noise(x) if x > 3 else x).cache()", "cache_after_random",
        "range map cache shuffle map");
    row("r().repeat().cache().take(30)", "cache_after_repeat", "range cache repeat take");
    row("D.zip((r(), r().map(noise))).cache()", "cache_after_random", "range range map zip");
    row("r().repeat().cache()", "cache_after_repeat", "range cache repeat");
    row("r().shuffle(20).repeat(-1).filter(lambda x: x > 1).batch(2).cache()", "cache_after_repeat",
        "range filter cache shuffle repeat batch");
    row("files(shuffle=False).repeat().interleave(lines).cache()", "cache_after_repeat",
        "list_files interleave cache repeat");
    row("tf.data.experimental.make_csv_dataset('table.csv', 2).cache()", "cache_after_repeat",
        "make_csv_dataset cache repeat");
    row("r().cache().take(5).repeat()", "cache_never_filled", "range take cache repeat");
    row("lines('part-0').cache().batch(10).prefetch(1).take(5)", "cache_never_filled",
        "text_lines batch prefetch take cache");
    row("r().cache().shuffle(5).take(5)", "cache_never_filled", "range shuffle take");
    row("r().shuffle(20).map(plus).shard(2, 0)", "shard_after_unseeded_shuffle", "range shuffle map shard");
    row("files().shard(3, 1).interleave(lines)", "shard_after_unseeded_shuffle", "list_files shard interleave");
    row("r().shuffle(20).batch(2).auto_shard(2, 0, 'DATA')", "shard_after_unseeded_shuffle",
        "range shuffle batch auto_shard");
    row("r(50000).shuffle(100)", "shuffle_too_small", "range shuffle");
    row("files(shuffle=False).interleave(lines).repeat().shuffle(16).batch(2)", "shuffle_too_small",
        "list_files interleave repeat shuffle batch");
    row("D.from_tensor_slices((tf.range(600), tf.range(600) // 300)).shuffle(100)", "shuffle_too_small",
        "from_tensor_slices shuffle");
    row("r(50000).map(image).shuffle(100)", "shuffle_too_small", "range shuffle map");
    row("r(50000).map(image).prefetch(1).shuffle(10000)", "shuffle_too_large", "range shuffle map prefetch");
    row("lines(files()).map(lambda s: tf.zeros([tf.strings.length(s), 200000])).cache('held').shuffle(-2)",
        "shuffle_too_large", "list_files text_lines map cache shuffle");
    row("r().batch(4).shuffle(5)", "batch_before_shuffle", "range shuffle batch");
    row("r().map(tf.range).padded_batch(4).map(plus).cache().repeat().shuffle(2)", "batch_before_shuffle",
        "range map cache shuffle padded_batch map repeat");
    row("lines(files()).batch(4).prefetch(1).shuffle(500)", "batch_before_shuffle",
        "list_files text_lines shuffle batch prefetch");
    row("files(shuffle=False).shard(4, 3).shuffle(3).interleave(lines)", "too_few_files",
        "list_files shuffle interleave shard");
    row("lines('part-0').batch(2).auto_shard(2, 1)", "too_few_files", "text_lines batch auto_shard");
  }
  void findsAndFixes() {
    QFETCH(QString, kind);
    QFETCH(QString, ops);
    const std::string body = QTest::currentDataTag();
    QCOMPARE(kindsIn(planScript(scriptOf(body), workspace_.environment)), kind);
    QCOMPARE(kindsIn(planOf(documentOf(body))), kind);
    const Document after = fixed(body);
    QCOMPARE(QString::fromStdString(opsOf(after)), ops);
    QCOMPARE(kindsIn(planOf(after)), "");
    QVERIFY(!hasOverlap(after));
  }

  void nearMissesRaiseNothing_data() {
    QTest::addColumn<int>("unused");
    for (const char* body : {"s = r().shuffle(20, reshuffle_each_iteration=False); v = s.take(5); ds = s.skip(5)",
                             "s = r(); v = s.take(5); ds = s.skip(5).shuffle(15)",
                             "r().shuffle(20).skip(5).take(5)",
                             "s = r().shuffle(20); peek = s.take(1); ds = s.skip(5)",
                             "s = D.list_files('part-0').interleave(lines); v = s.take(5); ds = s.skip(5)",
                             "r().map(plus).cache().shuffle(20).map(noise).repeat().batch(2)",
                             "r().shuffle(20).map(plus).cache().shuffle(20).batch(2)",
                             "r().shuffle(20, reshuffle_each_iteration=False).cache()",
                             "r().shuffle(20).take(5).cache()",
                             "lines(files()).batch(2).cache()",
                             "r().map(lambda x: tf.random.normal([2])).cache()",
                             "r().map(lambda x: tf.random.stateless_uniform([], [x, 1])).cache()",
                             "r().repeat().take(30).cache()",
                             "r().repeat(2).cache()",
                             "D.zip((r(), r(2).repeat())).cache()",
                             "ds = r().cache().batch(2); peek = ds.take(1)",
                             "s = r().cache(); v = s.take(5); ds = s.skip(5)",
                             "r().cache().repeat().batch(4).take(6)",
                             "r().cache().shuffle(20).take(3)",
                             "lines('part-0').cache().take(1000)",
                             "r().shuffle(20, seed=1).shard(2, 0)",
                             "tf.random.set_seed(3); ds = r().shuffle(20).shard(2, 0)",
                             "r().shard(2, 0).shuffle(20)",
                             "r().shuffle(20).shard(1, 0)",
                             "lines(files()).auto_shard(3, 0)",
                             "r(60000).shuffle(1000)",
                             "r(500).shuffle(4)",
                             "r(50000).filter(lambda x: x < 100).shuffle(100)",
                             "r(50000).shuffle(50000).map(image).shuffle(64)",
                             "D.from_tensor_slices((tf.range(600), tf.range(600) % 2)).shuffle(100)",
                             "r(100).map(image).shuffle(1000000)",
                             "r().shuffle(20).batch(4).shuffle(5)",
                             "r().batch(5).map(lambda x: (x[:-1], x[1:])).shuffle(4).batch(2)",
                             "r().batch(4).map(plus).unbatch().shuffle(20)",
                             "r(3).shard(4, 0)"}) {
      QTest::newRow(body) << 0;
    }
  }
  void nearMissesRaiseNothing() {
    QCOMPARE(kindsIn(planScript(scriptOf(QTest::currentDataTag()), workspace_.environment)), "");
  }

  void theFixedSplitHasEachElementOnce() {
    const std::string body = "s = r().shuffle(20, seed=1); ds = s.take(10).concatenate(s.skip(10))";
    QVERIFY(distinct(firstOf(documentOf(body))) < 20);
    QCOMPARE(distinct(firstOf(fixed(body))), 20);
  }

  void theFixedCacheLetsEpochsDiffer() {
    for (const char* body : {"r().shuffle(20, seed=1).cache().repeat(2)", "r().map(noise).cache().repeat(2)",
                             "r().batch(20).shuffle(2, seed=1).repeat(2)"}) {
      QVERIFY(halvesAgree(firstOf(documentOf(body))));
      QVERIFY(!halvesAgree(firstOf(fixed(body))));
    }
  }

  void movingACacheKeepsTheElements() {
    for (const char* body : {"r().cache().take(5).repeat(2)", "r().repeat().map(plus).cache()"}) {
      const Outcomes before = firstOf(documentOf(body), 50);
      workspace_.warnings.clear();
      QCOMPARE(firstOf(fixed(body), 50), before);
      QCOMPARE(workspace_.warnings, "");
    }
  }

  void theFixedShardsCoverTheData() {
    for (const auto& [source, workers, size] :
         {std::tuple("r().shuffle(20).shard(2, {})", 2, 20U),
          std::tuple("files(shuffle=False).shard(4, {}).interleave(lines)", 4, 3000U)}) {
      Outcomes all;
      for (int worker = 0; worker < workers; ++worker) {
        const Outcomes own = firstOf(fixed(fmt::format(fmt::runtime(source), worker)));
        QCOMPARE(own.size(), size / workers);
        all.insert(all.end(), own.begin(), own.end());
      }
      QCOMPARE(distinct(all), size);
    }
  }

  void theFixedBufferReachesFarIntoTheData() {
    const auto farthest = [&](const Document& document) {
      Run run(planOf(document), workspace_.environment);
      Element batch;
      run.next(batch);
      return std::ranges::max(batch.components.at(0).integers());
    };
    const std::string body = "r(5000).shuffle(10, seed=1).batch(20)";
    QVERIFY(farthest(documentOf(body)) < 30);
    QVERIFY(farthest(fixed(body)) > 2500);
  }

  void workersAreCheckedAsAutoShardingSplitsThem() {
    Document document = documentOf("lines(files(shuffle=False))");
    QVERIFY(findMistakes(planOf(document), workspace_.environment, {.workers = 3}).empty());
    const Diagnostics found = findMistakes(planOf(document), workspace_.environment, {.workers = 4});
    VERIFY_CONTAINS(found.at(0).describe(), "4 workers share 3 files");
    applyRemedy(document, found[0]);
    QVERIFY(findMistakes(planOf(document), workspace_.environment, {.workers = 4}).empty());
  }

  void aShuffleAfterAnyKindOfBatchIsReported() {
    for (const std::string batched : {"r().map(tf.range).bucket_by_sequence_length(tf.size, [8], [4, 2])",
                                      "r().batch(4).apply(tf.data.experimental.assert_cardinality(5))",
                                      "r().group_by_window(lambda x: x % 2, lambda key, group: group.batch(4), 4)"}) {
      QCOMPARE(kindsIn(planOf(documentOf(batched + ".shuffle(10)"))), "batch_before_shuffle");
      QCOMPARE(kindsIn(planOf(fixed(batched + ".shuffle(10)"))), "");
    }
  }

  void aFixIsWithheldWhereTheOrderMatters() {
    for (const char* body : {"D.zip(r(50000).shuffle(100, 1), r(50000))", "r(50000).shuffle(100).window(4)",
                             "r().shuffle(20).cache().enumerate()", "r().batch(4).shuffle(5).take(12).repeat()"}) {
      const Diagnostics found = findMistakes(planOf(documentOf(body)), workspace_.environment, request_);
      VERIFY_CONTAINS(found.at(0).text, "depends on the order");
      QVERIFY(!found.at(0).remedy.exists());
    }
  }

  void batchesWhoseRowsMeetAreSequences() {
    const auto kindsAfter = [&](const std::string& result) {
      return kindsIn(planOf(
          documentOf("r(90).map(lambda x: tf.fill([3], x)).batch(9).map(lambda b: " + result + ").shuffle(10)")));
    };
    for (const char* rowWise :
         {"b * 2", "b[:, 1:]", "tf.reduce_sum(b, axis=-1)", "tf.one_hot(b, 4)", "tf.reshape(b, [-1, 3, 1])"}) {
      QCOMPARE(kindsAfter(rowWise), "batch_before_shuffle");
    }
    for (const char* mixing :
         {"b[1:]", "tf.reduce_sum(b)", "tf.cumsum(b)", "tf.reverse(b, [0])", "tf.reduce_max(b, axis=-2)"}) {
      QCOMPARE(kindsAfter(mixing), "");
    }
  }

  void aBypassedStageIsNoMistake() {
    Document document = documentOf("r().shuffle(20).cache()");
    document.mutable_stages(1)->set_bypassed(true);
    QCOMPARE(kindsIn(planOf(document)), "");
  }

  void sizesComeFromTheStartOfOneFile() {
    workspace_.writeRecords("large.tfrecord", std::vector<std::string>(4000, std::string(1000, 'x')));
    const Plan plan = workspace_.plan("ds = tf.data.TFRecordDataset(['large.tfrecord'] * 5).repeat()");
    SizeEstimator sizes(plan, workspace_.environment);
    QVERIFY(sizes.count(plan.output).value() > 15'000 && sizes.count(plan.output).value() <= 20'000);
    QVERIFY(std::abs(sizes.elementBytes(plan.output).value() - 1000) < 50);
  }

  void editsKeepALayoutMadeByHand() {
    Document document = documentOf("r().map(plus).batch(2).take(3)");
    moveNode(document, document.stages(0).id(), -400, 7);
    const Document before = document;
    const auto idAt = [&](int index) { return before.stages(index).id(); };
    moveStageBefore(document, idAt(3), idAt(1));
    QCOMPARE(opsOf(document), "range take map batch");
    QCOMPARE(document.stages(3).position().DebugString(), before.stages(1).position().DebugString());
    moveStageAfter(document, idAt(3), idAt(2));
    QCOMPARE(printDocument(document), printDocument(before));
    const std::string added = insertStageAfter(document, idAt(1), "skip", {{"count", "18"}});
    QCOMPARE(firstOf(document, 9, added).size(), 2);
    QCOMPARE(document.stages(0).position().x(), -400);
    QVERIFY(!hasOverlap(document));
  }
};

const bool mistakesSuite = addSuite<MistakesTest>("mistakes");

} // namespace millrace

#include "mistakes_test.moc"
