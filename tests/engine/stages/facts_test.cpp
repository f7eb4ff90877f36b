#include "engine/core/text.h"
#include "engine/function/library.h"
#include "engine/io/input_stream.h"
#include "engine/runtime/stage_facts.h"
#include "engine/stages/registry.h"
#include "tests/engine/probe.h"
#include <QRegularExpression>

namespace millrace {

namespace {

struct FactSample {
  /// The stage's call on `s`. It is a source's whole call, with SEED where it takes one.
  std::string call;
  /// Makes an element of `s` from the number `x`.
  std::string element = "x";
};

const std::map<std::string, FactSample> factSamples = {
    {"list_files", {"D.list_files('*.txt', seed=SEED)"}},
    {"make_csv_dataset", {"tf.data.experimental.make_csv_dataset('all.csv', 1, num_epochs=1, shuffle_seed=SEED)"}},
    {"from_tensor_slices", {"D.from_tensor_slices([1, 2])"}},
    {"from_tensors", {"D.from_tensors(1)"}},
    {"range", {"D.range(3)"}},
    {"counter", {"D.counter().take(3)"}},
    {"random", {"D.random(SEED).take(3)"}},
    {"expression", {"__dataset__(s)"}},
    {"apply", {"s.apply(transformation_func=lambda d: d.take(2))"}},
    {"tfrecord", {"tf.data.TFRecordDataset(s)", "tf.strings.as_string(x) + '.rec'"}},
    {"text_lines", {"tf.data.TextLineDataset(s)", "tf.strings.as_string(x) + '.txt'"}},
    {"csv", {"tf.data.experimental.CsvDataset(s, [0])", "tf.strings.as_string(x) + '.txt'"}},
    {"fixed_length_records", {"tf.data.FixedLengthRecordDataset(s, 2)", "tf.strings.as_string(x) + '.txt'"}},
    {"map", {"s.map(lambda x: x + 100)"}},
    {"filter", {"s.filter(lambda x: x % 3 != 1)"}},
    {"interleave", {"s.interleave(lambda x: D.range(10 * x, 10 * x + 2), 3)"}},
    {"flat_map", {"s.flat_map(lambda x: D.range(10 * x, 10 * x + 2))"}},
    {"enumerate", {"s.enumerate()"}},
    {"scan", {"s.scan(tf.constant(0, tf.int64), lambda sum, x: (sum + x, sum + x + 100))"}},
    {"unique", {"s.unique()", "x // 2"}},
    {"ignore_errors", {"s.ignore_errors()"}},
    {"assert_cardinality", {"s.apply(tf.data.experimental.assert_cardinality(LENGTH))"}},
    {"batch", {"s.batch(2)"}},
    {"padded_batch", {"s.padded_batch(2)", "tf.range(x)"}},
    {"ragged_batch", {"s.ragged_batch(2)", "tf.range(x)"}},
    {"sparse_batch", {"s.sparse_batch(2, [None])", "tf.range(x)"}},
    {"bucket_by_sequence_length", {"s.bucket_by_sequence_length(tf.size, [4], [2, 3])", "tf.range(x)"}},
    {"shuffle", {"s.shuffle(4, SEED)"}},
    {"repeat", {"s.repeat(2)"}},
    {"take", {"s.take(3)"}},
    {"skip", {"s.skip(3)"}},
    {"take_while", {"s.take_while(lambda x: x != 3)"}},
    {"shard", {"s.shard(3, 0)"}},
    {"auto_shard", {"s.auto_shard(3, 0)"}},
    {"unbatch", {"s.unbatch()", "tf.stack([x, x + 100])"}},
    {"rebatch", {"s.rebatch(3)", "tf.stack([x, x + 100])"}},
    {"window", {"s.window(3)"}},
    {"group_by_window", {"s.group_by_window(lambda x: x % 2, lambda key, group: group.batch(3), 3)"}},
    {"zip", {"D.zip(s, D.range(20))"}},
    {"concatenate", {"s.concatenate(s)"}},
    {"sample_from_datasets",
     {"D.sample_from_datasets([s, D.from_tensors(tf.constant(0, tf.int64)).repeat(2)], seed=SEED, "
      "stop_on_empty_dataset=True)"}},
    {"choose_from_datasets", {"D.choose_from_datasets([s, s], D.range(2).repeat(3))"}},
    {"prefetch", {"s.prefetch(3)"}},
    {"cache", {"s.cache()"}},
    {"service", {"s.apply(tf.data.experimental.service.distribute('distributed_epoch', 'grpc://localhost:1'))"}},
    {"latency_stats", {"s.apply(tf.data.experimental.latency_stats('delay'))"}},
    {"bytes_produced_stats", {"s.apply(tf.data.experimental.bytes_produced_stats('size'))"}},
};

constexpr int factLength = 8;

Outcomes inSortedOrder(Outcomes outcomes) {
  std::ranges::sort(outcomes);
  return outcomes;
}

bool isSubsequence(const Outcomes& part, const Outcomes& whole) {
  auto next = whole.begin();
  return std::ranges::all_of(part, [&](const std::string& outcome) {
    next = std::find(next, whole.end(), outcome);
    if (next == whole.end()) {
      return false;
    }
    ++next;
    return true;
  });
}

} // namespace

class FactsTest : public QObject {
  Q_OBJECT

  struct Input {
    int length = factLength;
    bool isReversed = false;
    int seed = 1;
    /// Replaces the sample's own.
    std::string element;
    std::string ending;
  };

  Workspace workspace_;

  static void addStages(const std::function<bool(const StageFlow&)>& isWanted = {}) {
    QTest::addColumn<QString>("op");
    for (const StageDescriptor& stage : allStages()) {
      if (isWanted ? stage.flow.count != Count::Makes && stage.flow.count != Count::Any && isWanted(stage.flow)
                   : true) {
        QTest::addRow("%s", stage.op.c_str()) << QString::fromStdString(stage.op);
      }
    }
  }
  static void addTransformations() {
    addStages([](const StageFlow& /*flow*/) { return true; });
  }
  static const StageDescriptor& stage() {
    QFETCH(QString, op);
    return stageNamed(op.toStdString());
  }
  Plan planOf(const Input& input, const std::string& output = "") {
    const FactSample& sample = factSamples.at(stage().op);
    return withOptions(workspace_.plan(fmt::format(
                           "SEED, LENGTH = {}, {}\ns = D.range({}).map(lambda x: {}, name='source')\nds = {}{}",
                           input.seed, input.length, input.isReversed ? "LENGTH - 1, -1, -1" : "LENGTH",
                           input.element.empty() ? sample.element : input.element,
                           output.empty() ? sample.call : output, input.ending)),
                       "optimization_options { apply_default_optimizations: false }");
  }
  Outcomes given(const Input& input) { return workspace_.run(planOf(input)); }
  Outcomes taken() { return workspace_.run(planOf({}, "s")); }

private slots:
  void initTestCase() {
    std::string table = "n\n";
    for (int number = 0; number < factLength; ++number) {
      workspace_.write(fmt::format("{}.txt", number), fmt::format("{0}\n{0}\n", number));
      workspace_.writeRecords(fmt::format("{}.rec", number), {std::to_string(number), "again"});
      table += fmt::format("{}\n", number);
    }
    workspace_.write("all.csv", table);
  }

  void count_data() { addTransformations(); }
  void count() {
    const Plan plan = planOf({});
    const std::int64_t count = std::ssize(workspace_.run(plan));
    switch (stage().flow.count) {
    case Count::Keeps:
    case Count::Pairs:
      QCOMPARE(count, factLength);
      break;
    case Count::Repeats:
    case Count::Chains:
    case Count::Expands:
    case Count::Splits:
      QCOMPARE(count, 2 * factLength);
      break;
    default:
      QVERIFY(count < factLength || stage().flow.dropsErrors);
    }
    if (const auto size = statedSizeOf(*plan.output)) {
      QCOMPARE(count, stage().flow.count == Count::Cuts ? *size : factLength / *size);
    }
    QCOMPARE(isBatching(*plan.output), stage().flow.count == Count::Gathers || stage().op == "group_by_window");
  }

  void onlyACutEndsEndlessInput_data() {
    addStages([](const StageFlow& flow) { return flow.count == Count::Cuts || flow.count == Count::Drops; });
  }
  void onlyACutEndsEndlessInput() {
    Run run(planOf({.length = 100}), workspace_.environment);
    drain(run);
    QCOMPARE(countersOf(run, "source").elements < 90, stage().flow.count == Count::Cuts);
  }

  void handlingAndOrder_data() { addTransformations(); }
  void handlingAndOrder() {
    const StageFlow& flow = stage().flow;
    const Outcomes input = taken();
    const Outcomes output = given({});
    QCOMPARE(std::ranges::all_of(output, [&](const std::string& each) { return std::ranges::count(input, each) > 0; }),
             flow.handling != Handling::Changes);
    Outcomes twice = input;
    twice.insert(twice.end(), input.begin(), input.end());
    if (flow.handling != Handling::Changes && flow.order == Order::Keeps) {
      QVERIFY(isSubsequence(output, std::ssize(output) > factLength ? twice : input));
    } else if (flow.order == Order::Keeps && flow.count != Count::Regathers) {
      // What the first half gives comes before all that the second half does.
      const Outcomes half = given({.length = 6});
      QVERIFY(std::equal(half.begin(), half.end(), output.begin()));
    }
  }

  void dependenceOnPosition_data() { addTransformations(); }
  void dependenceOnPosition() {
    QCOMPARE(inSortedOrder(given({})) != inSortedOrder(given({.isReversed = true})), stage().flow.dependsOnPosition);
  }

  void drawing_data() { addStages(); }
  void drawing() {
    const bool takesSeed = std::ranges::any_of(
        stage().parameters, [](const StageParameter& parameter) { return parameter.name.ends_with("seed"); });
    QCOMPARE(takesSeed, stage().flow.draws);
    QCOMPARE(given({.seed = 1}) != given({.seed = 2}), stage().flow.draws);
    QVERIFY(stage().flow.order != Order::Shuffles || stage().flow.draws);
  }

  void buffering_data() {
    addStages([](const StageFlow& flow) { return flow.count != Count::Cuts && flow.count != Count::Chooses; });
  }
  void buffering() {
    const Buffering buffering = stage().flow.buffering;
    const auto readFor = [&](const std::string& ending) {
      Run run(planOf({.ending = ending}), workspace_.environment);
      drain(run);
      std::int64_t read = 0;
      for (const Counters* node : run.context().counters().nodes()) {
        read += node->identity->name == "source" ? static_cast<std::int64_t>(node->elements) : 0;
      }
      return read;
    };
    QCOMPARE(readFor(".repeat(2)") == readFor(""), buffering == Buffering::All);

    Run run(planOf({}), workspace_.environment);
    const Outcomes first = drain(run, 1);
    int needed = 1;
    for (Outcomes some; (some = given({.length = needed})).empty() || some.front() != first.front(); ++needed) {
    }
    if (buffering == Buffering::Ahead) {
      QTRY_VERIFY_WITH_TIMEOUT(countersOf(run, "source").elements > needed, 60000);
    } else if (buffering == Buffering::None) {
      QCOMPARE(static_cast<std::int64_t>(countersOf(run, "source").elements), needed);
    }
  }

  void failing_data() {
    addStages([](const StageFlow& flow) { return !flow.canFail; });
  }
  void failing() {
    const bool takesScalars =
        std::ranges::count(stage().parameters, ParameterType::Function, &StageParameter::type) > 0 ||
        stage().op == "unique" || stage().flow.count == Count::Chooses;
    QVERIFY(joined(given({.element = takesScalars ? "" : "tf.range(x)"})).find("error") == std::string::npos);
    QCOMPARE(joined(given({.element = "x + 0 // x"})).find("error") == std::string::npos, stage().flow.dropsErrors);
  }

  void functionsThatDrawNameTheirOps() {
    for (const FunctionDescriptor& function : library().functions()) {
      const bool hasOptionalSeed = function.names.front().starts_with("tf.") && function.family == "Random" &&
                                   std::ranges::any_of(function.parameters, [](const Parameter& parameter) {
                                     return parameter.name == "seed" && parameter.defaultText == "None";
                                   });
      const bool stepsGenerator = function.names.front() == "Generator.uniform_full_int";
      QVERIFY2(function.statefulOps.empty() != (hasOptionalSeed || stepsGenerator), function.names.front().c_str());
    }
  }

  void everyCalibratedNameExists() {
    const QString table =
        QString::fromStdString(readTextFile(MILLRACE_SOURCE_DIR "/engine/profile/tensorflow_costs.inc"));
    int names = 0;
    for (const QRegularExpressionMatch& row : QRegularExpression("\\{\"([^\"]+)\"").globalMatch(table)) {
      for (const QString& word : row.captured(1).split(' ')) {
        const std::string name = word.toStdString();
        const FunctionDescriptor* function = library().findFunction(name);
        ++names;
        QVERIFY2(name == "compressed" || name == "broadcast" || findStage(name) != nullptr ||
                     (function != nullptr && function->names.front() == name),
                 name.c_str());
      }
    }
    QVERIFY(names > 50);
  }
};

const bool factsSuite = addSuite<FactsTest>("facts");

} // namespace millrace

#include "facts_test.moc"
