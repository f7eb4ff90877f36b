#include "engine/core/text.h"
#include "engine/export/export.h"
#include "engine/import/import.h"
#include "engine/script/interpreter.h"
#include "engine/stages/stage_call.h"
#include "tests/engine/support.h"

namespace millrace {

class ScriptTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  Document import(const std::string& body) { return importScript(Workspace::script(body), workspace_.environment); }
  std::string exported(const Document& document) {
    return exportPython(document, planDocument(document, workspace_.environment), workspace_.path(),
                        workspace_.path("out"));
  }

private slots:
  void errorsSayWhereAndWhy_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("message");
    QTest::newRow("types")
        << "ds = D.range(3).map(lambda x: x * tf.ones([2]))"
        << "test.py:3:33: stage \"map\": tf.multiply: the types must match, but got int64 [] and float32 [2]";
    QTest::newRow("function") << "ds = D.range(3).map(lambda x: tf.math.lgo(x))"
                              << "test.py:3:31: stage \"map\": tf.math.lgo is not supported; did you mean log?";
    QTest::newRow("variable") << "SIZE = 2\nds = D.range(3).batch(SIEZ)"
                              << "test.py:4:23: stage \"batch\": the name SIEZ is not defined; did you mean SIZE?";
    QTest::newRow("method") << "ds = D.range(3).shufle(2)" << "did you mean shuffle?";
    QTest::newRow("argument") << "ds = D.range(3).batch(2, drop_reminder=True)"
                              << "drop_reminder is not supported; did you mean drop_remainder?";
    QTest::newRow("chain") << "ds = (D.range(3)\n      .batch(0))"
                           << "test.py:4:8: stage \"batch\": batch_size must be at least 1";
    QTest::newRow("arity") << "def f(a, b): return a\nds = D.range(3).map(f)" << "f takes 2 arguments but is given 1";
    QTest::newRow("writing") << "ds = D.from_tensors(open('x', 'w').read())" << "cannot write files";
    QTest::newRow("remote") << "ds = D.list_files('gs://bucket/*')" << "remote path";
    QTest::newRow("huge list") << "x = [0] * 10**12" << "past the limit";
    QTest::newRow("huge tensor") << "x = tf.zeros([10**6, 10**6])" << "past the limit";
    QTest::newRow("cycle") << "x = []\nx.append(x)\nds = D.from_tensors(x)" << "contains itself";
    QTest::newRow("brackets") << "x = " + QString(500, '(') + "1" + QString(500, ')') << "nested more than";
    QTest::newRow("changed by a skipped statement")
        << "import pandas\nsizes = [1]\nsizes.extend(pandas.sizes())\nds = D.from_tensors(sizes)" << "pandas";
    QTest::newRow("skipped last step") << "import other\ntrain = D.range(3)\ntrain = other.augment(train)" << "other";
    QTest::newRow("no dataset") << "x = 1" << "assigns no tf.data dataset";
  }
  void errorsSayWhereAndWhy() {
    QFETCH(QString, body);
    QFETCH(QString, message);
    VERIFY_CONTAINS(failureOf([&] { workspace_.plan(body.toStdString()).requireOutput(); }), message.toStdString());
  }

  void thePipelineIsDsElseTheLastAssignedUnlessNamed() {
    QCOMPARE(workspace_.plan("ds = D.range(1)\nother = D.range(2)").output->cardinality(), 1);
    QCOMPARE(workspace_.plan("train = D.range(1)\nother = D.range(2)").output->cardinality(), 2);
    QCOMPARE(workspace_.plan("def main():\n    train = D.range(3)\nif __name__ == '__main__':\n    main()")
                 .output->cardinality(),
             3);
    Script script = Workspace::script("ds = D.range(1)\nother = D.range(2)\nlast = D.range(3)");
    script.variable = "other";
    QCOMPARE(planScript(script, workspace_.environment).output->cardinality(), 2);
  }

  void flagsGetTheirDefaults() {
    const Document document =
        import("from absl import app, flags\nFLAGS = flags.FLAGS\nflags.DEFINE_integer('size', 4, 'help')\n"
               "def main(argv):\n    train = D.range(9).filter(lambda x: x < FLAGS.size).batch(FLAGS.size - "
               "1)\napp.run(main)");
    QCOMPARE(workspace_.run(planDocument(document, workspace_.environment)).size(), 2U);
  }

  void importKeepsTheUsersTextAndLeavesTheRest() {
    const std::string function = "# Doubles.\ndef double(x):\n    # Twice over.\n    return x * FACTOR  # exactly";
    const Document document = import("import matplotlib.pyplot as plt\nFACTOR = 1 + 1  # two\nEPOCHS = 9\n" + function +
                                     "\n# In pairs.\nds = D.range(4).map(double).batch(FACTOR * 1)\nplt.plot(ds)\n");
    QCOMPARE(document.definitions(), "import tensorflow as tf\n\nFACTOR = 1 + 1  # two\n");
    QCOMPARE(document.stages(0).comment(), "In pairs.");
    QCOMPARE(document.stages(1).name(), "double");
    QCOMPARE(findArgument(document.stages(1), "map_func")->source(), function);
    QCOMPARE(findArgument(document.stages(2), "batch_size")->source(), "FACTOR * 1");
    VERIFY_CONTAINS(workspace_.warnings,
                    "test.py:3: skipped 2 statements (lines 3, 12), the first because the module matplotlib is not");
  }

  void skippedStatementsAreListedWithTheirText() {
    const PipelineTrace trace(workspace_.environment, {});
    Interpreter interpreter("test.py");
    interpreter.run(interpreter.parse("test.py", "import other\nfor i in range(3):\n    other.show(i)\nn = 1"));
    std::vector<std::string> listed;
    for (const SkippedStatement& statement : interpreter.skipped()) {
      listed.push_back(fmt::format("{}: {}", statement.position.line, statement.text));
    }
    QCOMPARE(joined(listed), "1: import other, 3: other.show(i)");
  }

  void onlyStagesOfOutputsAreKeptAndTakeNames() {
    const Document document = import("other = D.range(2).batch(1)\nother = None\nds = D.range(4).batch(2).batch(2)");
    std::vector<std::string> names;
    for (const proto::Stage& stage : document.stages()) {
      names.push_back(stage.name());
    }
    QCOMPARE(joined(names), "range, batch, batch_3");
  }

  void anUnsupportedStageArrivesMarkedAmongTheOthers() {
    const Document document = import("flip = tf.keras.layers.RandomFlip()\nds = D.range(4).batch(2).map(lambda x: "
                                     "flip(x), name='augment').prefetch(1)");
    const Plan plan = planDocument(document, workspace_.environment);
    QCOMPARE(document.stages_size(), 4);
    QCOMPARE(plan.problems.size(), 1U);
    VERIFY_CONTAINS(plan.problems[0].describe(),
                    "Unimplemented: definitions:3:8: stage \"augment\": tf.keras.layers is not supported");
    Run preview(plan, workspace_.environment, {.stageId = document.stages(1).id()});
    QCOMPARE(drain(preview).size(), 2U);
    VERIFY_CONTAINS(exported(document), "flip = tf.keras.layers.RandomFlip()");
  }

  void anUnsupportedSourceOrMethodKeepsTheStagesAfterIt() {
    const Document document = import("import tensorflow_datasets as tfds\nds = tfds.load('mnist', split='train')\nds = "
                                     "ds.shuffle(9).snapshot('kept').batch(2)");
    QCOMPARE(document.stages_size(), 4);
    VERIFY_CONTAINS(exported(document), "import tensorflow_datasets as tfds");
    VERIFY_CONTAINS(exported(document), "ds = (tfds.load('mnist', split='train'))");
    VERIFY_CONTAINS(exported(document), "ds.apply(lambda dataset: dataset.snapshot(\"kept\"))");
  }

  void namesAndNotesStayDataInTheExport() {
    Document document = import("ds = D.range(3).take(2)");
    const std::string hostile = "x\")\nds = D.range(7)\r\"\"\"\\";
    document.set_description(hostile);
    document.mutable_stages(1)->set_name(hostile);
    document.mutable_stages(1)->set_comment(hostile);
    document.mutable_options()->set_dataset_name(hostile);
    const Plan plan = planScript({exported(document), "pipeline.py"}, workspace_.environment);
    QCOMPARE(plan.requireOutput()->cardinality(), 2);
    QCOMPARE(plan.options.dataset_name(), hostile);
  }

  void exportKeepsPathsPointingAtTheSameFiles() {
    workspace_.write("data/a.txt", "line");
    const Document document = import("import os\nROOT = 'data'\nds = tf.data.TextLineDataset(os.path.join(ROOT, "
                                     "'a.txt')).map(lambda x: {'data': x, 'file': tf.io.read_file(f'{ROOT}/a.txt')})");
    workspace_.write("elsewhere/deep/empty", "");
    Environment elsewhere(workspace_.path("elsewhere/deep"));
    Run run(planScript({exported(document), workspace_.path("out/pipeline.py")}, elsewhere), elsewhere);
    QCOMPARE(drain(run), workspace_.run(planDocument(document, workspace_.environment)));
  }

  void exportLeavesOtherPathsAsTheyAre() {
    for (const char* path : {"'gs://bucket/a'", "'/data/a'"}) {
      const std::string python = exported(import(fmt::format("ds = tf.data.TFRecordDataset({}).cache('')", path)));
      VERIFY_CONTAINS(python, fmt::format("TFRecordDataset({})", path));
      QVERIFY(python.find("data_path") == std::string::npos);
    }
  }

  void exportReplacesOnlyItsOwnFiles() {
    const Document document = import("ds = D.range(3)");
    const auto files = exportFiles(document, planDocument(document, workspace_.environment), workspace_.path(),
                                   workspace_.path("job"));
    writeExport(files, workspace_.path("job"));
    QVERIFY(filesToSpare(files, workspace_.path("job")).empty());
    workspace_.write("job/pipeline.py", "print('mine')");
    QCOMPARE(joined(filesToSpare(files, workspace_.path("job"))), "pipeline.py");
  }
};

const bool scriptSuite = addSuite<ScriptTest>("script");

} // namespace millrace

#include "script_test.moc"
