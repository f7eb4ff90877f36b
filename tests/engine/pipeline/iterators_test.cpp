#include "engine/formats/tfrecord.h"
#include "engine/io/input_stream.h"
#include "engine/pipeline/graph_text.h"
#include "engine/pipeline/iterators.h"
#include "tests/engine/probe.h"
#include <future>
#include <numeric>

namespace millrace {

class IteratorsTest : public QObject {
  Q_OBJECT

  Workspace workspace_;
  std::shared_ptr<Environment> environment_{&workspace_.environment, [](Environment*) {}};

  std::shared_ptr<const Plan> planOf(const std::string& body, const std::string& options = "") {
    return std::make_shared<Plan>(withOptions(workspace_.plan(body), options));
  }
  static std::int64_t nextNumber(DatasetIterator& iterator) { return iterator.getNext().components[0].integer(); }
  static std::vector<std::int64_t> restOf(DatasetIterator& iterator) {
    std::vector<std::int64_t> numbers;
    for (Element element; iterator.next(element);) {
      numbers.push_back(element.components[0].integer());
    }
    return numbers;
  }
  std::string checkpointFailure(const std::string& options) {
    DatasetIterator iterator = makeOneShotIterator(planOf(noisy, options), environment_);
    return failureOf([&] { iterator.saveCheckpoint(workspace_.path("noisy.ckpt")); });
  }

  static constexpr const char* noisy = "ds = D.range(4).flat_map(lambda n: D.range(2).map(lambda x: "
                                       "tf.random.uniform([]) + tf.random.normal([])), name='noise')";

private slots:
  void datasetsAndIteratorsDescribeTheirElements() {
    const auto plan = planOf("ds = D.range(4).map(lambda x: {'b': tf.sparse.from_dense([1.0, 0.0]), 'a': (tf.fill([3], "
                             "x), tf.ragged.constant([[1], []]))})");
    const DatasetIterator iterator = makeInitializableIterator(plan, environment_);
    QVERIFY(getOutputTypes(*plan->output).leaves == (std::vector{DType::Int64, DType::Int32, DType::Float32}));
    QCOMPARE(getOutputTypes(iterator).structure.keys, (std::vector<std::string>{"a", "b"}));
    QVERIFY(getOutputShapes(iterator).leaves == (std::vector<Shape>{{3}, {2, unknownDim}, {2}}));
    QVERIFY(getOutputClasses(iterator).leaves ==
            (std::vector<std::string_view>{"Tensor", "RaggedTensor", "SparseTensor"}));
  }

  void aOneShotIteratorStartsByItselfOnce() {
    DatasetIterator iterator = makeOneShotIterator(planOf("ds = D.range(3).map(lambda x: 2 // (x - 1))"), environment_);
    QCOMPARE(nextNumber(iterator), -2);
    VERIFY_CONTAINS(failureOf([&] { iterator.getNext(); }), "division by zero");
    QCOMPARE(nextNumber(iterator), 2);
    QCOMPARE(iterator.position(), 3);
    for (int again = 0; again < 2; ++again) {
      VERIFY_CONTAINS(failureOf([&] { iterator.getNext(); }), "OutOfRange");
    }
    VERIFY_CONTAINS(failureOf([&] { iterator.initialize(); }),
                    "FailedPrecondition: a one-shot iterator cannot be initialized");
  }

  void anInitializableIteratorRestarts() {
    DatasetIterator iterator = makeInitializableIterator(planOf("ds = D.range(10).shuffle(4, 42)"), environment_);
    VERIFY_CONTAINS(failureOf([&] { iterator.getNext(); }), "FailedPrecondition");
    for (int pass = 0; pass < 2; ++pass) {
      iterator.initialize();
      QCOMPARE(restOf(iterator), (std::vector<std::int64_t>{1, 4, 2, 3, 5, 0, 6, 8, 7, 9}));
    }
  }

  void initializingEndsAReadThatWaits() {
    DatasetIterator stuck =
        makeInitializableIterator(planOf("ds = D.counter().filter(lambda x: x < 0)"), environment_, "rescued");
    DatasetIterator fresh = makeInitializableIterator(planOf("ds = D.range(5, 9)"), environment_, "rescued");
    stuck.initialize();
    auto read = std::async(std::launch::async, [&] { return failureOf([&] { stuck.getNext(); }); });
    QVERIFY(read.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
    fresh.initialize();
    read.wait();
    QVERIFY(nextNumber(stuck) >= 5);
  }

  void oneNameIsOneCursorAcrossThreads() {
    const auto plan = planOf("ds = D.range(3000)");
    DatasetIterator first = makeInitializableIterator(plan, environment_, "input");
    DatasetIterator second = makeInitializableIterator(plan, environment_, "input");
    DatasetIterator other = makeInitializableIterator(plan, environment_, "other");
    first.initialize();
    VERIFY_CONTAINS(failureOf([&] { other.getNext(); }), "FailedPrecondition");
    auto theirs = std::async(std::launch::async, [&] { return restOf(second); });
    std::vector<std::int64_t> all = restOf(first);
    for (const std::int64_t number : theirs.get()) {
      all.push_back(number);
    }
    std::sort(all.begin(), all.end());
    std::vector<std::int64_t> expected(3000);
    std::iota(expected.begin(), expected.end(), 0);
    QCOMPARE(all, expected);
    VERIFY_CONTAINS(
        failureOf([&] { makeInitializableIterator(planOf("ds = D.from_tensors('a')"), environment_, "input"); }),
        "InvalidArgument: the iterator named \"input\" gives int64");
  }

  void aCheckpointContinuesAnUnseededShuffleInAnotherPlan() {
    const std::string body = "ds = D.range(200).shuffle(50).map(lambda x: x + 1, 3).repeat(2).prefetch(8)";
    DatasetIterator saved = makeOneShotIterator(planOf(body), environment_);
    for (int i = 0; i < 70; ++i) {
      saved.getNext();
    }
    saved.saveCheckpoint(workspace_.path("a.ckpt"));
    DatasetIterator restored = makeInitializableIterator(planOf(body), environment_);
    restored.restoreCheckpoint(workspace_.path("a.ckpt"));
    QCOMPARE(restored.position(), 70);
    QCOMPARE(restOf(restored), restOf(saved));
  }

  void aBadCheckpointIsRefusedAndChangesNothing() {
    makeOneShotIterator(planOf("ds = D.range(9)"), environment_).saveCheckpoint(workspace_.path("nine.ckpt"));
    const std::string bytes(readWholeFile(workspace_.environment, "nine.ckpt").text());
    DatasetIterator iterator = makeOneShotIterator(planOf("ds = D.range(8)"), environment_);
    iterator.getNext();
    const auto failureFor = [&](const std::string& content) {
      workspace_.write("bad.ckpt", content);
      return failureOf([&] { iterator.restoreCheckpoint(workspace_.path("bad.ckpt")); });
    };
    VERIFY_CONTAINS(failureFor(bytes), "was saved from another pipeline");
    VERIFY_CONTAINS(failureFor(bytes), "stop=9");
    VERIFY_CONTAINS(failureFor("hello"), "is not a Millrace checkpoint");
    const std::size_t header = bytes.find('\n') + 1;
    for (std::size_t length = header; length < bytes.size(); ++length) {
      VERIFY_CONTAINS(failureFor(bytes.substr(0, length)), "DataLoss");
    }
    std::string newer = "\x08\x63";
    appendLittleEndian(newer, maskedCrc32c(newer));
    VERIFY_CONTAINS(failureFor(bytes.substr(0, header) + newer), "has format version 99");
    QCOMPARE(nextNumber(iterator), 1);
  }

  void noCheckpointIsSavedInAFileThatWasReplacedMeanwhile() {
    workspace_.write("lines.txt", "a\nb\n");
    DatasetIterator iterator = makeOneShotIterator(
        planOf("ds = tf.data.TextLineDataset('lines.txt')", "optimization_options { inject_prefetch: false }"),
        environment_);
    iterator.getNext();
    writeFileAtomically(workspace_.path("lines.txt"), "longer\nb\n");
    VERIFY_CONTAINS(failureOf([&] { iterator.saveCheckpoint(workspace_.path("lines.ckpt")); }),
                    "lines.txt was replaced");
  }

  void aCheckpointOfVersion1Opens() {
    const std::string formats = MILLRACE_SOURCE_DIR "/tests/formats/";
    const auto plan = std::make_shared<Plan>(
        planScript({readTextFile(formats + "checkpoint-v1.py"), "checkpoint-v1.py"}, workspace_.environment));
    DatasetIterator whole = makeOneShotIterator(plan, environment_);
    const std::vector<std::int64_t> all = restOf(whole);
    DatasetIterator restored = makeOneShotIterator(plan, environment_);
    restored.restoreCheckpoint(formats + "checkpoint-v1.ckpt");
    QCOMPARE(restOf(restored), std::vector(all.begin() + 7, all.end()));
  }

  void aStatefulOpIsRefusedUnlessAllowed() {
    VERIFY_CONTAINS(checkpointFailure(""), "FailedPrecondition");
    VERIFY_CONTAINS(checkpointFailure("stateful_whitelist: 'RandomUniform'"),
                    "stage \"noise\": tf.random.normal (op RandomStandardNormal) is stateful");
    QVERIFY(!std::filesystem::exists(workspace_.path("noisy.ckpt")));
    QCOMPARE(checkpointFailure(
                 "stateful_whitelist: ['RandomUniform', 'RandomStandardNormal'] external_state_policy: POLICY_FAIL"),
             "");
    QCOMPARE(checkpointFailure("external_state_policy: POLICY_IGNORE"), "");
    QVERIFY(workspace_.warnings.find("is stateful") == std::string::npos);
    QCOMPARE(checkpointFailure("external_state_policy: POLICY_WARN"), "");
    VERIFY_CONTAINS(workspace_.warnings, "(op RandomUniform) is stateful");
  }

  void serializingIsRefusedOnlyWhenAsked() {
    const auto failureUnder = [&](const std::string& options) {
      return failureOf([&] { serializeGraph(*planOf(noisy, options), workspace_.environment); });
    };
    QCOMPARE(failureUnder(""), "");
    VERIFY_CONTAINS(failureUnder("external_state_policy: POLICY_FAIL"), "in a serialized graph");
    VERIFY_CONTAINS(failureUnder("stateful_whitelist: 'RandomStandardNormal'"), "op RandomUniform");
  }

  void aFilterThatOnlySamplesCanBeSaved() {
    const std::string body = "ds = D.range(9).filter(lambda x: tf.random.uniform([]) < 0.5)";
    const auto failureUnder = [&](const std::string& options) {
      return failureOf(
          [&] { makeOneShotIterator(planOf(body, options), environment_).saveCheckpoint(workspace_.path("s.ckpt")); });
    };
    VERIFY_CONTAINS(failureUnder(""), "RandomUniform");
    QCOMPARE(failureUnder("optimization_options { filter_with_random_uniform_fusion: true }"), "");
  }
};

const bool iteratorsSuite = addSuite<IteratorsTest>("iterators");

} // namespace millrace

#include "iterators_test.moc"
