#include "engine/export/export.h"
#include "engine/export/options_python.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"
#include "engine/options/config_files.h"
#include "engine/options/options_merge.h"
#include "engine/options/unknown_fields.h"
#include "tests/engine/support.h"
#include <google/protobuf/text_format.h>

namespace millrace {

namespace {

proto::Options optionsFromText(const std::string& text) {
  proto::Options options;
  if (!google::protobuf::TextFormat::ParseFromString(text, &options)) {
    qFatal("Not Options: %s", text.c_str());
  }
  return options;
}

const char* const everyVersion1Setting =
    "deterministic: false slack: true distribute_options { auto_shard_policy: OFF num_devices: 2 } threading_options { "
    "private_threadpool_size: 3 } "
    "autotune_options { enabled: false cpu_budget: 2 autotune_algorithm: GRADIENT_DESCENT } "
    "optimization_options { map_fusion: true autotune_buffers: true filter_with_random_uniform_fusion: false "
    "hoist_random_uniform: true map_vectorization { enabled: true use_choose_fastest: false } } "
    "stats_options { aggregator: true prefix: 'a\\nb' counter_prefix: 'c' latency_all_edges: true } "
    "stateful_whitelist: ['RandomUniform', 'X']";

} // namespace

class ConfigsTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  proto::RunOptions loadRunOptions(const std::string& name) const {
    proto::RunOptions options;
    loadConfig(workspace_.path(name), options);
    return options;
  }

private slots:
  void mergeIsRecursiveAndSkipsDefaults() {
    const proto::Options first =
        optionsFromText("slack: false framework_type: 'a' distribute_options { auto_shard_policy: DATA } stats_options "
                        "{ prefix: 'p' } stateful_whitelist: 'X'");
    const proto::Options second =
        optionsFromText("slack: false framework_type: 'b' distribute_options { auto_shard_policy: AUTO num_devices: 2 "
                        "} stats_options { prefix: '' } stateful_whitelist: 'X'");
    QCOMPARE(mergedOptions(first, second).DebugString(),
             optionsFromText("slack: false framework_type: ['a', 'b'] distribute_options { auto_shard_policy: DATA "
                             "num_devices: 2 } stats_options { prefix: 'p' } stateful_whitelist: 'X'")
                 .DebugString());
  }

  void mergeNamesTheFieldInConflict() {
    proto::Options first = optionsFromText("autotune_options { cpu_budget: 0 } stateful_whitelist: 'X'");
    const proto::Options second = optionsFromText("autotune_options { cpu_budget: 2 } stateful_whitelist: 'Y'");
    VERIFY_CONTAINS(failureOf([&] { mergedOptions(first, second); }), "autotune_options.cpu_budget to both 0 and 2");
    QCOMPARE(mergeSettings(first, second).size(), 2);
    QCOMPARE(first.DebugString(), second.DebugString());
  }

  void aScriptsMergeGivesANewObjectOrFails() {
    const std::string two = "a = tf.data.Options()\nb = tf.data.Options()\na.deterministic = False\n";
    const Plan plan = workspace_.plan(
        two + "b.experimental_slack = True\nc = a.merge(b)\nc.deterministic = True\nds = D.range(1).with_options(a)");
    QCOMPARE(plan.options.ShortDebugString(), "deterministic: false");
    VERIFY_CONTAINS(
        failureOf([&] {
          workspace_.plan(two + "b.deterministic = True\nds = D.range(1).with_options(a.merge(b))").requireOutput();
        }),
        "deterministic to both false and true");
  }

  void theLaterWithOptionsWinsWithAWarning() {
    const std::string body =
        "a = tf.data.Options()\nb = tf.data.Options()\na.autotune.cpu_budget = 1\nb.autotune.cpu_budget = 2\nds = "
        "D.zip((D.range(1).with_options(a), D.range(1).with_options(b)))";
    QCOMPARE(workspace_.plan(body).options.autotune_options().cpu_budget(), 2);
    VERIFY_CONTAINS(workspace_.warnings, "autotune_options.cpu_budget from 1 to 2");
    Workspace importer;
    QCOMPARE(importScript(Workspace::script(body), importer.environment).options().autotune_options().cpu_budget(), 2);
    VERIFY_CONTAINS(importer.warnings, "from 1 to 2");
  }

  void version1SpellingsComeBackThroughAScript() {
    const proto::Options options = optionsFromText(everyVersion1Setting);
    const std::string function = version1OptionsFunction(options);
    for (const char* line :
         {"options.experimental_deterministic = False", "options.experimental_distribute.auto_shard = False",
          "options.experimental_threading.private_threadpool_size = 3",
          "options.experimental_optimization.autotune = False",
          "options.experimental_optimization.autotune_algorithm = 1",
          "options.experimental_stats.aggregator = tf.data.experimental.StatsAggregator()"}) {
      VERIFY_CONTAINS(function, line);
    }
    const std::string body = function + "ds = D.range(1).with_options(build_options_v1())";
    QCOMPARE(workspace_.plan(body).options.DebugString(), options.DebugString());
    QCOMPARE(importScript(Workspace::script(body), workspace_.environment).options().DebugString(),
             options.DebugString());
    VERIFY_CONTAINS(
        version1OptionsFunction(optionsFromText("warm_start: true distribute_options { auto_shard_policy: DATA }")),
        "#   distribute_options.auto_shard_policy: DATA\n    #   warm_start: true\n");
  }

  void anExportLeavesVersion1SettingsOutAndSaysSo() {
    Document document = importScript(Workspace::script("ds = D.range(1)"), workspace_.environment);
    *document.mutable_options() = optionsFromText(
        "slack: true stats_options { prefix: 'p' } optimization_options { hoist_random_uniform: false }");
    const auto files =
        exportFiles(document, planDocument(document, workspace_.environment), workspace_.path(), workspace_.path());
    VERIFY_CONTAINS(files[0].content, "#   stats_options.prefix: \"p\"");
    VERIFY_CONTAINS(files[0].content, "def build_options_v1():");
    QCOMPARE(files[1].content, optionsFromText("slack: true").SerializeAsString());
    QCOMPARE(optionsFromText(files[2].content).ShortDebugString(), "slack: true");
    VERIFY_CONTAINS(exportNotes(document).at(0), "optimization_options.hoist_random_uniform, stats_options.prefix");
  }

  void anExportNamesTheStagesOfVersion1() {
    const Script script = Workspace::script("ds = D.range(1).apply(tf.data.experimental.latency_stats('t'))");
    VERIFY_CONTAINS(exportNotes(importScript(script, workspace_.environment)).at(0), "left out: latency_stats");
  }

  void valuesOutOfRangeAreProblems() {
    QCOMPARE(rangeProblems(optionsFromText("distribute_options { num_devices: 1 } autotune_options { cpu_budget: 0 }"))
                 .size(),
             0);
    const auto problems =
        rangeProblems(optionsFromText("distribute_options { num_devices: 0 } autotune_options { ram_budget: -1 }"));
    QCOMPARE(problems.size(), 2);
    VERIFY_CONTAINS(problems[0].message, "num_devices must be at least 1");
  }

  void numberedUnknownFieldsSurviveEveryForm() {
    // Field 99 at the top, 9 in a debug watch, and 15 in experimental.
    const std::string bytes = "\x08\x03\x32\x07\x22\x05\x0a\x01x\x48\x01\x42\x06\x08\x4d\x7a\x02\xff\xfe\x98\x06\x05";
    workspace_.write("new.pb", bytes);
    Document document = newDocument();
    *document.mutable_run_options() = loadRunOptions("new.pb");
    QCOMPARE(unknownFieldNames(document.run_options()).size(), 3);
    mergeConfig(*document.mutable_run_options(), loadRunOptions("new.pb"), {});
    document = parseDocument(printDocument(document), "kept.millrace");
    for (const char* name : {"again.pb", "again.pbtxt"}) {
      QVERIFY(saveConfig(document.run_options(), workspace_.path(name)).empty());
      QCOMPARE(loadRunOptions(name).SerializeAsString(), bytes);
    }
  }

  void namedUnknownFieldsSurviveInText() {
    workspace_.write("new.pbtxt", "\xef\xbb\xbf# Ours.\r\nfuture: -1.5, trace_level: FULL_TRACE\r\nexperimental "
                                  "<\tplan { a: [1, 2] b: '}' 'c' } collective_graph_key: 7 >\n"
                                  "debug_options { debug_tensor_watch_opts: [{ node_name: 'a' }, { extra: ON }] }");
    Document document = newDocument();
    *document.mutable_run_options() = loadRunOptions("new.pbtxt");
    document = parseDocument(printDocument(document), "kept.millrace");
    saveConfig(document.run_options(), workspace_.path("again.pbtxt"));
    QCOMPARE(
        readTextFile(workspace_.path("again.pbtxt")),
        "# proto-message: tensorflow.RunOptions\ntrace_level: FULL_TRACE\ndebug_options {\n  debug_tensor_watch_opts "
        "{\n    node_name: \"a\"\n  }\n  debug_tensor_watch_opts {\n    extra: ON\n  }\n}\n"
        "experimental {\n  collective_graph_key: 7\n  plan { a: [ 1, 2 ] b: '}' 'c' }\n}\nfuture: -1.5\n");
    VERIFY_CONTAINS(saveConfig(document.run_options(), workspace_.path("again.pb")).at(0), "future: -1.5");
    QVERIFY(unknownFieldNames(loadRunOptions("again.pb")).empty());
  }

  void badFilesAreRefusedWithTheCause() {
    const auto failure = [&](const std::string& name, std::string_view content) {
      workspace_.write(name, content);
      return failureOf([&] { loadRunOptions(name); });
    };
    VERIFY_CONTAINS(failure("a.pbtxt", "trace_level: FULL_TRACE\ntimeout_in_ms: soon"), "a.pbtxt:2:16");
    VERIFY_CONTAINS(failure("b.pbtxt", "deterministic: false"), "it sets only deterministic");
    VERIFY_CONTAINS(failure("c.pb", "\x42\x06\x08"), "damaged");
    VERIFY_CONTAINS(failure("d.pb", optionsFromText("distribute_options { num_devices: 2 }").SerializeAsString()),
                    "does not hold RunOptions");
  }
};

const bool configsSuite = addSuite<ConfigsTest>("configs");

} // namespace millrace

#include "configs_test.moc"
