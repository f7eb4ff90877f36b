#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/import/import.h"
#include "engine/pipeline/rewrite_report.h"
#include "engine/tuning/candidates.h"
#include "engine/tuning/element_check.h"
#include "engine/tuning/proposals.h"
#include "engine/tuning/tuner.h"
#include "tests/engine/probe.h"

namespace millrace {

class TuningTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  Document documentOf(const std::string& body) { return importScript(Workspace::script(body), workspace_.environment); }
  Subject subjectOf(const std::string& body) { return {documentOf(body), workspace_.path(), {}}; }
  Outcomes elementsOf(const Document& document) {
    return workspace_.run(planDocument(document, workspace_.environment));
  }

  static std::string opsOf(const Document& document) {
    std::vector<std::string> ops;
    for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
      ops.push_back(stage->op());
    }
    return joined(ops, " ");
  }
  static std::string functionsOf(const Document& document) {
    std::string text;
    for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
      for (const proto::Argument& argument : stage->arguments()) {
        text += argument.source() + "\n";
      }
    }
    return text;
  }
  Proposals proposed(void (*propose)(const Subject&, Proposals&), const std::string& body) {
    Proposals proposals;
    propose(subjectOf(body), proposals);
    return proposals;
  }

private slots:
  void vectorizes_data() {
    QTest::addColumn<QString>("script");
    QTest::addColumn<QString>("ops");
    QTest::addColumn<QString>("code");
    QTest::newRow("in the user's own text")
        << "def f(x):\n    # Three of each.\n    return tf.stack([x + k for k in range(3)])\nds = "
           "D.range(9).map(f).shuffle(4, seed=1).batch(2)"
        << "range shuffle batch map" << "# Three of each.\n    return tf.stack([x + k for k in range(3)], axis=1)";
    QTest::newRow("through a helper")
        << "def g(x, axis):\n    return tf.stack([x, x], axis)\nds = D.range(9).map(lambda x: g(g(x, 0), -1)).batch(2)"
        << "range batch map" << "tf.stack([x, x], 1)";
    QTest::newRow("in part") << "def f(x):\n    total = tf.reduce_sum(tf.range(x))\n    return {'a': total * 2, 'b': "
                                "tf.one_hot(x, 9)}\nds = D.range(9).map(f).batch(2)"
                             << "range map batch map" << "def f_batch(x, total):";
    QTest::newRow("maps that only move together") << "ds = D.from_tensor_slices(['a b', 'c', 'd e "
                                                     "f']).map(tf.strings.split).map(tf.strings.length).padded_batch(2)"
                                                  << "from_tensor_slices batch map" << ".to_tensor()";
    QTest::newRow("a filter")
        << "ds = D.range(40).map(lambda x: (x, x * x)).filter(lambda x, y: y % 3 > 0).batch(4, True)"
        << "range batch map map rebatch" << "tf.boolean_mask";
    QTest::newRow("a filter of lengths")
        << "ds = D.from_tensor_slices(['a b', 'c', 'd e f', 'g h']).map(tf.strings.split).filter(lambda w: tf.size(w) "
           "> 1).padded_batch(2)"
        << "from_tensor_slices batch map rebatch map" << "row_lengths";
    QTest::newRow("a filter before a shuffle")
        << "ds = D.range(40).map(lambda x: (x, x * x)).filter(lambda x, y: y % 3 > 0).shuffle(9, seed=2).batch(4)"
        << "range batch map unbatch shuffle batch map" << "(x * x) % 3";
    QTest::newRow("in blocks") << "ds = D.range(300).unique().map(lambda x: x * 2).cache().batch(7)"
                               << "range unique batch map unbatch cache batch" << "x * 2";
    QTest::newRow("the length is kept") << "ds = D.range(300).map(lambda x: x * 2)"
                                        << "range batch map unbatch assert_cardinality" << "300";
  }
  void vectorizes() {
    QFETCH(QString, script);
    QFETCH(QString, ops);
    QFETCH(QString, code);
    const Proposals proposals = proposed(proposeVectorizing, script.toStdString());
    QCOMPARE(proposals.size(), 1);
    const Document& after = proposals.front().advice.document;
    QCOMPARE(QString::fromStdString(opsOf(after)), ops);
    VERIFY_CONTAINS(functionsOf(after), code.toStdString());
    QCOMPARE(elementsOf(after), workspace_.run(script.toStdString()));
  }

  void leavesWhatWouldChange_data() {
    QTest::addColumn<QString>("script");
    QTest::newRow("errors are dropped") << "ds = D.range(9).map(lambda x: 6 // x).ignore_errors().batch(2)";
    QTest::newRow("a side may fail") << "ds = D.range(9).map(lambda x: 6 // x if x > 0 else x).batch(2)";
    QTest::newRow("raw bytes differ in length")
        << "ds = D.from_tensor_slices(['ab', 'c']).map(lambda s: tf.io.decode_raw(s, tf.uint8)).padded_batch(2)";
    QTest::newRow("a draw") << "ds = D.range(9).map(lambda x: tf.random.uniform([], seed=1)).batch(2)";
    QTest::newRow("a block would read past the take")
        << "ds = D.range(300).unique().map(lambda x: 9 // (x - 200)).take(100)";
    QTest::newRow("a ragged result would lose its rows")
        << "ds = D.from_tensor_slices(['a b', 'c']).map(tf.strings.split).ragged_batch(2, True)";
    QTest::newRow("a loop")
        << "ds = D.range(9).map(lambda x: tf.while_loop(lambda i: i < 9, lambda i: [i + 2], [x])).batch(2)";
  }
  void leavesWhatWouldChange() {
    QFETCH(QString, script);
    QVERIFY(proposed(proposeVectorizing, script.toStdString()).empty());
  }

  void drawsForEachRow_data() {
    QTest::addColumn<QString>("call");
    for (const char* call :
         {"tf.image.random_flip_left_right(x)", "tf.image.random_flip_up_down(x)", "tf.image.random_brightness(x, 0.5)",
          "tf.image.random_contrast(x, 0.5, 2)", "x + tf.random.uniform([])", "x + tf.random.normal([2, 1])",
          "x * tf.random.truncated_normal([], 1, 0.1)"}) {
      QTest::newRow(call) << call;
    }
  }
  void drawsForEachRow() {
    QFETCH(QString, call);
    const std::string script =
        "ds = D.from_tensors([[[1.0], [2]], [[3], [4]]]).repeat(64).map(lambda x: " + call.toStdString() +
        ").batch(64).unbatch()";
    const Document after = proposed(proposeVectorizing, script).at(0).advice.document;
    QCOMPARE(opsOf(after), "from_tensors repeat batch map unbatch");
    const Outcomes rows = elementsOf(after);
    QCOMPARE(rows.size(), 64);
    QVERIFY(std::set(rows.begin(), rows.end()).size() > 1);
    QCOMPARE(checkElements(subjectOf(script), subjectOf(script).with(after), Fidelity::Exact).difference, "");
    QVERIFY(proposed(proposeVectorizing, "tf.random.set_seed(1)\n" + script).empty());
  }

  void theOptionRunsTheSamePass() {
    const Plan plain =
        workspace_.plan("ds = D.range(9).map(lambda x: x + 1).map(lambda x: tf.stack([x, 2 * x])).batch(2)");
    const Plan plan = withOptions(
        plain, "optimization_options { apply_default_optimizations: false map_vectorization { enabled: true } }");
    std::vector<std::string> ops;
    for (const RewrittenStage& stage : describeRewrites(plan).graph) {
      ops.push_back(stage.op);
    }
    QCOMPARE(joined(ops, " "), "range batch map map");
    QCOMPARE(workspace_.run(plan), workspace_.run(plain));
  }

  void selectsBeforeMapping() {
    const std::string script = "ds = D.range(99).map(lambda x: (tf.range(x), x % 4)).filter(lambda _, k: k == "
                               "0).map(lambda v, k: tf.size(v)).shard(2, 1)";
    const Proposals proposals = proposed(proposeEarlierSelection, script);
    QCOMPARE(proposals.size(), 2);
    QCOMPARE(opsOf(proposals[0].advice.document), "range filter map map shard");
    VERIFY_CONTAINS(proposals[0].advice.evidence, "drops 7");
    QCOMPARE(opsOf(proposals[1].advice.document), "range map filter shard map");
    for (const Proposal& proposal : proposals) {
      QCOMPARE(elementsOf(proposal.advice.document), workspace_.run(script));
    }
    QVERIFY(proposed(proposeEarlierSelection,
                     "ds = D.range(99).map(lambda x: (x + 1, tf.random.uniform([]))).filter(lambda x, r: r < 0.5)")
                .empty());
  }

  void shufflesSmallElements() {
    const Proposals proposals =
        proposed(proposeEarlierSelection, "ds = D.range(99).map(lambda x: tf.fill([99999], x)).shuffle(50, seed=1)");
    QCOMPARE(proposals.size(), 1);
    QCOMPARE(opsOf(proposals[0].advice.document), "range shuffle map");
    VERIFY_CONTAINS(proposals[0].advice.gainText, "MB less");
  }

  void classesSeededDrawsAsValues() {
    const auto classOf = [&](const std::string& seed) {
      return proposed(proposeOverlap, "ds = D.range(9).map(lambda x: tf.random.uniform([]" + seed + ")).prefetch(1)")
          .at(0)
          .advice.fidelity;
    };
    QCOMPARE(classOf(""), Fidelity::Exact);
    QCOMPARE(classOf(", seed=4"), Fidelity::Values);
  }

  void cropsWhileDecoding_data() {
    QTest::addColumn<QString>("crop");
    QTest::newRow("slices") << "image[tf.shape(image)[0] // 4 : 999, 2:20]";
    QTest::newRow("box") << "tf.image.crop_to_bounding_box(image, 3, 5, 16, 12)";
    QTest::newRow("middle") << "tf.image.central_crop(image, 0.7)";
  }
  void cropsWhileDecoding() {
    QFETCH(QString, crop);
    // A grey ramp has no colour to interpolate at the crop's edge, so here the values agree too.
    const std::string script = "ramp = tf.cast(tf.reshape(tf.range(33 * 40) // 6, [33, 40, 1]), tf.uint8)\n"
                               "ds = D.from_tensors(tf.io.encode_jpeg(ramp)).map(lambda b: tf.io.decode_jpeg(b, "
                               "channels=3)).map(lambda image: " +
                               crop.toStdString() + ")";
    const Proposals proposals = proposed(proposeCropWhileDecoding, script);
    QCOMPARE(proposals.size(), 1);
    QCOMPARE(proposals[0].advice.fidelity, Fidelity::Values);
    VERIFY_CONTAINS(functionsOf(proposals[0].advice.document), "tf.io.decode_and_crop_jpeg(");
    QCOMPARE(elementsOf(proposals[0].advice.document), workspace_.run(script));
  }

  void cachesTheLatestStageThatFits() {
    const Subject subject =
        subjectOf("ds = D.range(100).shuffle(100).map(lambda x: x + 1).map(lambda x: tf.fill([1000], x))"
                  ".map(lambda v: v + tf.random.uniform([], 0, 9, tf.int64)).repeat(2)");
    const auto opsWithin = [&](double budget) {
      Proposals proposals;
      proposeCache(subject, budget, proposals);
      return proposals.empty() ? "" : opsOf(proposals.front().advice.document);
    };
    QCOMPARE(opsWithin(1e6), "range map map cache shuffle map repeat");
    QCOMPARE(opsWithin(1e4), "range map cache map shuffle map repeat");
    QCOMPARE(opsWithin(100), "");
  }

  void fitsBuffersToTheBudget() {
    const Subject subject = subjectOf("ds = D.range(9999).map(lambda x: tf.fill([125], x)).shuffle(600).prefetch(400)");
    Proposals proposals;
    proposeSmallerBuffers(subject, 2e6, proposals);
    QVERIFY(proposals.empty());
    proposeSmallerBuffers(subject, 5e5, proposals);
    QCOMPARE(proposals.size(), 2);
    QCOMPARE(proposals[0].advice.title, "Shrink the buffer of “shuffle” to 300");
    QCOMPARE(proposals[0].advice.fidelity, Fidelity::Order);
    QCOMPARE(proposals[1].advice.title, "Shrink the buffer of “prefetch” to 200");
  }

  void theCheckSeesAChange() {
    const std::string source = "ds = D.range(50).shuffle(50).map(lambda x: (x{}, tf.random.uniform([])))";
    const auto check = [&](const std::string& change) {
      return checkElements(subjectOf(replacedAll(source, "{}", "")), subjectOf(replacedAll(source, "{}", change)),
                           Fidelity::Exact);
    };
    QCOMPARE(check(" + 0").difference, "");
    QVERIFY(check(" + 0").hasRandomParts);
    QCOMPARE(check(" % 49").difference, "the values of part 0 would change");
    VERIFY_CONTAINS(check(" / 2").difference, "would become");
  }

  void theCheckSeesThroughChance_data() {
    QTest::addColumn<QString>("before");
    QTest::addColumn<QString>("after");
    QTest::addColumn<QString>("difference");
    const auto row = [](const char* name, const char* before, const char* after, const char* difference) {
      QTest::newRow(name) << before << after << difference;
    };
    row("a few random elements", "D.range(3).map(lambda x: draw())", "D.range(3).map(lambda x: draw() * 2)",
        "values would change");
    row("a rare branch", "D.range(3).map(lambda x: x + 1 if draw() > 0.9 else x)",
        "D.range(3).map(lambda x: x + 2 if draw() > 0.9 else x)", "values would change");
    row("a shared draw", "D.range(3).map(lambda x: (draw(),) * 2)", "D.range(3).map(lambda x: (draw(), draw()))",
        "drawn more than once");
    row("the second pass", "D.range(9).shuffle(9, 1).map(lambda x: x + 1).repeat(2)",
        "D.range(9).shuffle(9, 1).repeat(2).map(lambda x: x + 1)", "in the second pass");
    row("an error", "D.range(9).map(lambda x: x)", "D.range(9).map(lambda x: x + 0 // (x - 5))", "it would fail");
    row("nothing to compare", "D.range(9).filter(lambda x: draw() > 0.999)",
        "D.range(8).filter(lambda x: draw() > 0.999)", "could not be checked");
  }
  void theCheckSeesThroughChance() {
    QFETCH(QString, before);
    QFETCH(QString, after);
    QFETCH(QString, difference);
    const auto subject = [&](const QString& ds) {
      return subjectOf("draw = lambda: tf.random.uniform([])\nds = " + ds.toStdString());
    };
    VERIFY_CONTAINS(checkElements(subject(before), subject(after), Fidelity::Exact).difference,
                    difference.toStdString());
  }

  void anOrderChangeMustKeepTheExamples() {
    const auto check = [&](const std::string& before, const std::string& after) {
      return checkElements(subjectOf("ds = D.range(1, 60)" + before), subjectOf("ds = D.range(1, 60)" + after),
                           Fidelity::Order)
          .difference;
    };
    QCOMPARE(check(".shuffle(60, 1).batch(4)", ".shuffle(5, 1).batch(4)"), "");
    QCOMPARE(check(".shuffle(60, 1).skip(9).batch(4)", ".shuffle(5, 1).skip(9).batch(4)"),
             "it would give other examples");
  }

  void aCacheLeavesAFixedShuffleWhereItIs() {
    Proposals proposals;
    proposeCache(subjectOf("all = D.range(100).shuffle(100, 1, False).map(lambda x: tf.fill([9], x))\nheld = "
                           "all.take(20)\nds = all.skip(20).repeat(2)"),
                 1e6, proposals);
    QCOMPARE(opsOf(proposals.at(0).advice.document), "range shuffle map skip cache repeat");
  }

  void aChangeIsJudgedOnEveryBranch() {
    const Subject subject = subjectOf("all = D.range(9000).shuffle(9000, 1, False, name='mix').map(lambda x: "
                                      "tf.sort(tf.fill([500], x)), name='load')\n"
                                      "held = all.take(5, name='held')\nds = all.skip(5)");
    const auto idOf = [&](const char* name) {
      return std::ranges::find(subject.document.stages(), name, &proto::Stage::name)->id();
    };
    Advice advice{.document = subject.document};
    moveStageBefore(advice.document, idOf("load"), idOf("mix"));
    VERIFY_CONTAINS(failureOf([&] { requireNoSlowerBranch(subject, prepareCandidate(subject, {advice})); }),
                    "“held” would be");
    setArgument(advice.document, idOf("held"), "count", "4");
    VERIFY_CONTAINS(checkElements(subject, subject.with(advice.document), Fidelity::Exact).difference,
                    "in the branch that ends in “held”");
  }

  void tunesADraftAndThenLeavesIt() {
    const Document draft = documentOf("ds = D.range(20000).map(lambda x: tf.one_hot(x % 5, 5) * 2 + 1).batch(500)");
    const std::vector<Advice> advice = advise(draft, workspace_.path());
    QVERIFY(!advice.empty() && advice.front().title.starts_with("Vectorize") && advice.front().gain > 2);
    const TuneReport first = tune(draft, workspace_.path(), {});
    QVERIFY(first.hasChanges());
    VERIFY_CONTAINS(opsOf(first.document), "range batch map");
    VERIFY_CONTAINS(first.summary, "All 40 elements are the same");
    const TuneReport second = tune(first.document, workspace_.path(), {});
    QCOMPARE(second.headline(), "Nothing helped");
    QCOMPARE(second.summary.find("Nothing helped"), std::string::npos);
    QCOMPARE(printDocument(second.document), printDocument(first.document));
  }

  void stops() {
    const std::stop_source stop;
    const TuneRequest request{
        .stop = stop.get_token(),
        .onProgress = [&](const std::string&, const std::vector<Trial>&) { std::stop_source(stop).request_stop(); }};
    VERIFY_CONTAINS(failureOf([&] {
                      tune(documentOf("ds = D.counter().map(lambda x: x + 1).batch(9)"), workspace_.path(), request);
                    }),
                    "Cancelled");
  }
};

const bool tuningSuite = addSuite<TuningTest>("tuning");

} // namespace millrace

#include "tuning_test.moc"
