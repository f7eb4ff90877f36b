#include "engine/checks/mistakes.h"
#include "engine/checks/size_estimate.h"
#include "engine/checks/workers.h"
#include "engine/core/text.h"
#include "engine/import/import.h"
#include "engine/profile/profiler.h"
#include "engine/profile/tensorflow_estimate.h"
#include "engine/rewrites/rewrites.h"
#include "engine/stages/registry.h"
#include "engine/stages/stages.h"
#include "engine/tuning/candidates.h"
#include "tests/engine/probe.h"

namespace millrace {

namespace {

/// Gives the first of every two elements.
class AlternateIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    Element dropped;
    return input().next(out) && (input().next(dropped), true);
  }
};

/// A known stage under a name that no rule has heard of.
StageDescriptor renamedStage(const char* known, const char* op) {
  StageDescriptor stage = stageNamed(known);
  stage.op = op;
  return stage;
}

} // namespace

/// Nothing above engine/stages/ knows these stages, so whatever works here follows from their descriptors.
class NewStageTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  std::string mistakesIn(const std::string& body) {
    std::vector<std::string> kinds;
    for (const Diagnostic& mistake : findMistakes(workspace_.plan(body), workspace_.environment)) {
      kinds.push_back(mistake.kind);
    }
    return joined(kinds);
  }
  Subject subjectOf(const std::string& body) {
    return {importScript(Workspace::script(body), workspace_.environment), workspace_.path(), {}};
  }

private slots:
  void initTestCase() {
    registerStage({.op = "alternate",
                   .title = "Alternate",
                   .category = StageCategory::GroupAndOrder,
                   .parameters = {inputParameter()},
                   .flow = {.count = Count::Drops, .handling = Handling::Passes, .dependsOnPosition = true},
                   .traits = {.passesShardSearch = true, .passesSlackSearch = true},
                   .define = sameAsInput,
                   .cardinality =
                       [](const Dataset& stage) {
                         return inputCardinality(stage) < 0 ? inputCardinality(stage)
                                                            : (inputCardinality(stage) + 1) / 2;
                       },
                   .iterate = iterateWith<AlternateIterator>});
    registerStage(renamedStage("batch", "stack_rows"));
    registerStage(renamedStage("take", "head"));
    registerStage(renamedStage("shuffle", "jumble"));
    registerStage(renamedStage("prefetch", "run_ahead"));
    workspace_.write("a.txt", "1\n2\n3\n4\n5\n6\n");
    workspace_.write("b.txt", "7\n8\n9\n0\n1\n2\n");
  }

  void checksKnowIt() {
    QCOMPARE(mistakesIn("ds = D.range(99).stack_rows(4).run_ahead(1).shuffle(9)"), "batch_before_shuffle");
    QCOMPARE(mistakesIn("ds = D.range(99).jumble(99).stack_rows(4).shuffle(9)"), "");
    QCOMPARE(mistakesIn("ds = D.range(99).jumble(99).cache()"), "cache_after_shuffle");
    QCOMPARE(mistakesIn("all = D.range(99).jumble(99)\nheld = all.head(20)\nds = all.skip(20)"), "split_leak");
    QCOMPARE(mistakesIn("ds = D.range(99).cache().stack_rows(2).head(20)"), "cache_never_filled");
  }

  void workersCountItsRows() {
    const WorkersReport report =
        analyseWorkers(workspace_.plan("ds = D.range(1000).stack_rows(10)"), workspace_.environment, {});
    QCOMPARE(report.coverage.value().expected, 1000);
  }

  void sizesAreEstimatedThroughIt() {
    const Plan plan =
        workspace_.plan("ds = tf.data.TextLineDataset(['a.txt', 'b.txt']).repeat().alternate().stack_rows(2)");
    QCOMPARE(SizeEstimator(plan, workspace_.environment).count(plan.output).value(), 3);
    QVERIFY(neverEnds(*plan.output));
    QVERIFY(!neverEnds(*workspace_.plan("ds = D.range(3).repeat().filter(lambda x: x > 0).head(3)").output));
  }

  void rewritesLookThroughIt() {
    const auto changesOf = [&](const std::string& body, std::string_view pass) {
      const Plan plan = withOptions(workspace_.plan(body), "slack: true");
      const Rewritten rewritten = applyRewrites(plan.output, plan.options);
      return std::ranges::find(rewritten.passes, pass, [](const auto& each) { return each.name; })->changes.size();
    };
    QCOMPARE(changesOf("ds = D.range(9).prefetch(1).alternate()", "slack"), 1);
    QCOMPARE(changesOf("ds = D.range(9).alternate()", "inject_prefetch"), 1);
    QCOMPARE(changesOf("ds = D.range(9).run_ahead(1)", "inject_prefetch"), 0);
  }

  void tuneRespectsIt() {
    Proposals proposals;
    proposeVectorizing(subjectOf("ds = D.range(99).map(lambda x: x + 1).alternate().batch(4)"), proposals);
    QCOMPARE(stagesInOrder(proposals.at(0).advice.document).back()->op(), "map");
    const auto readsInParallel = [&](const std::string& ending) {
      Proposals found;
      proposeOverlap(subjectOf("ds = tf.data.TextLineDataset(['a.txt', 'b.txt'])" + ending), found);
      return std::ranges::any_of(found, [](const Proposal& each) { return each.advice.fidelity == Fidelity::Order; });
    };
    QVERIFY(readsInParallel(".run_ahead(1)"));
    QVERIFY(!readsInParallel(".alternate()"));
  }

  void theEstimateCostsItByItsFlow() {
    const auto plan = std::make_shared<const Plan>(workspace_.plan("ds = D.range(1000).batch(10, name='rows')"));
    const Profile profile = *profileToEnd(plan, std::make_shared<Environment>(), {});
    const Plan renamed = workspace_.plan("ds = D.range(1000).stack_rows(10, name='rows')");
    QCOMPARE(estimateTensorFlow(renamed, profile).elementsPerSecond,
             estimateTensorFlow(*plan, profile).elementsPerSecond);
  }
};

const bool newStageSuite = addSuite<NewStageTest>("new_stage");

} // namespace millrace

#include "new_stage_test.moc"
