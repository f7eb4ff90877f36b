#include "engine/core/text.h"
#include "engine/profile/profiler.h"
#include "tests/engine/support.h"
#include <cmath>
#include <set>

namespace millrace {

namespace {

std::vector<double> numbersOf(Workspace& workspace, const std::string& body) {
  Run run(workspace.plan(body), workspace.environment);
  std::vector<double> numbers;
  for (Element element; run.next(element);) {
    for (std::int64_t i = 0; i < element.components[0].size(); ++i) {
      numbers.push_back(element.components[0].numberAt(i));
    }
  }
  return numbers;
}

std::ptrdiff_t threadCount() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

} // namespace

class RuntimeTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

private slots:
  void parallelMapKeepsOrderOverLongRuns() {
    const auto numbers =
        numbersOf(workspace_, "ds = D.range(50000).map(lambda x: x + 1, 4).prefetch(tf.data.AUTOTUNE)");
    QCOMPARE(numbers.size(), 50000U);
    QVERIFY(std::adjacent_find(numbers.begin(), numbers.end(), [](double a, double b) { return b != a + 1; }) ==
            numbers.end());
  }

  void unorderedInterleaveOvertakesADatasetThatNeverYields() {
    const auto numbers = numbersOf(workspace_, "ds = D.range(2).interleave(lambda n: D.counter().filter(lambda x: n == "
                                               "1), 2, 1, 2, deterministic=False).take(3)");
    QCOMPARE(numbers, (std::vector<double>{0, 1, 2}));
  }

  void unorderedMapOvertakesASlowElement() {
    const auto numbers = numbersOf(
        workspace_,
        "def f(x):\n    while x == 0:\n        x *= 2\n    return x\n"
        "options = tf.data.Options()\noptions.deterministic = False\noptions.threading.private_threadpool_size = 2\nds "
        "= D.range(4).map(f, 2).take(3).with_options(options)");
    QCOMPARE(numbers, (std::vector<double>{1, 2, 3}));
  }

  void elementsAreNotHeldBackByAnInputThatStalls() {
    QCOMPARE(numbersOf(workspace_,
                       "ds = D.counter().filter(lambda x: x < 3001).map(lambda x: x + 1, 2).prefetch(500).take(3001)")
                 .size(),
             3001U);
  }

  void stopEndsASearchThatNeverYieldsAndLeavesNoThread() {
    const auto plan =
        std::make_shared<Plan>(workspace_.plan("ds = D.range(4).interleave(lambda n: D.counter().filter(lambda x: x < "
                                               "0).prefetch(1), 4, 1, 2).map(lambda x: x + 1, 2)"));
    // A sanitizer starts a thread of its own along with the first.
    std::thread([] {}).join();
    const std::ptrdiff_t before = threadCount();
    {
      Profiler profiler(plan, std::make_shared<Environment>(), {});
      QVERIFY(!profiler.wait(std::chrono::milliseconds(20)));
      profiler.stop();
      QVERIFY(profiler.wait(std::chrono::minutes(1)));
      QVERIFY(profiler.snapshot()->state == Profile::State::Stopped);
    }
    QTRY_VERIFY_WITH_TIMEOUT(threadCount() <= before, 60'000);
  }

  void tunedBuffersStayWithinTheMemoryBudget() {
    Plan plan = workspace_.plan("ds = D.range(300).map(lambda x: tf.fill([1000], x), tf.data.AUTOTUNE, name='wide')");
    plan.options.mutable_autotune_options()->set_ram_budget(20000);
    const Profiler profiler(std::make_shared<Plan>(plan), std::make_shared<Environment>(), {});
    QVERIFY(profiler.wait(std::chrono::minutes(1)));
    QCOMPARE(profiler.snapshot()->elements, 300);
    QCOMPARE(profiler.snapshot()->stages.back().bufferCapacity, 2);
  }

  void cpuBudgetLimitsTunedParallelism() {
    Plan plan = workspace_.plan("ds = D.range(3).map(lambda x: x + 1, tf.data.AUTOTUNE)");
    plan.options.mutable_threading_options()->set_private_threadpool_size(8);
    plan.options.mutable_autotune_options()->set_cpu_budget(3);
    const Profiler profiler(std::make_shared<Plan>(plan), std::make_shared<Environment>(), {});
    QVERIFY(profiler.wait(std::chrono::minutes(1)));
    QCOMPARE(profiler.snapshot()->stages.back().parallelism, 3);
  }

  void fusionSwitchDecidesWhatAnErrorCosts() {
    const std::string body =
        "options = tf.data.Options()\noptions.experimental_optimization.map_and_batch_fusion = {}\nds = "
        "D.range(9).map(lambda x: x + 0 // (x - 4)).batch(3).ignore_errors().with_options(options)";
    QCOMPARE(numbersOf(workspace_, replacedAll(body, "{}", "True")), (std::vector<double>{0, 1, 2, 6, 7, 8}));
    QCOMPARE(numbersOf(workspace_, replacedAll(body, "{}", "False")), (std::vector<double>{0, 1, 2, 5, 6, 7, 8}));
  }

  void statefulDrawsHaveTheirDistribution_data() {
    QTest::addColumn<QString>("draw");
    QTest::addColumn<double>("mean");
    QTest::addColumn<double>("variance");
    QTest::newRow("uniform") << "tf.random.uniform([4], 2, 8)" << 5.0 << 3.0;
    QTest::newRow("integers") << "tf.random.uniform([4], 0, 6, tf.int32)" << 2.5 << 35.0 / 12;
    QTest::newRow("normal") << "tf.random.normal([4], 1.0, 2.0)" << 1.0 << 4.0;
    QTest::newRow("truncated") << "tf.random.truncated_normal([4])" << 0.0 << 0.7737;
    QTest::newRow("gamma") << "tf.random.gamma([4], 3.0, 2.0)" << 1.5 << 0.75;
    QTest::newRow("small gamma") << "tf.random.gamma([4], 0.5)" << 0.5 << 0.5;
    QTest::newRow("shuffle") << "tf.random.shuffle(tf.range(6))[:1]" << 2.5 << 35.0 / 12;
    QTest::newRow("crop") << "tf.image.random_crop(tf.range(6), [1])" << 2.5 << 35.0 / 12;
    QTest::newRow("flip") << "tf.image.random_flip_left_right([[[0], [1]]])[0, 0]" << 0.5 << 0.25;
  }
  void statefulDrawsHaveTheirDistribution() {
    QFETCH(QString, draw);
    QFETCH(double, mean);
    QFETCH(double, variance);
    const auto numbers =
        numbersOf(workspace_, "tf.random.set_seed(1)\nds = D.range(5000).map(lambda _: " + draw.toStdString() + ", 3)");
    double sum = 0;
    double squares = 0;
    for (const double number : numbers) {
      sum += number;
      squares += (number - mean) * (number - mean);
    }
    const auto count = static_cast<double>(numbers.size());
    QVERIFY(std::abs(sum / count - mean) < 4 * std::sqrt(variance / count));
    QVERIFY(std::abs(squares / count / variance - 1) < 0.1);
  }

  void drawsDifferByPassAndCallAndUnseededRun() {
    const auto seeded = numbersOf(workspace_, "tf.random.set_seed(1)\nds = D.range(5).map(lambda _: "
                                              "tf.stack([tf.random.uniform([]), tf.random.uniform([])])).repeat(2)");
    QCOMPARE(std::set(seeded.begin(), seeded.end()).size(), 20U);
    const std::string unseeded =
        "ds = D.range(50).shuffle(50).map(lambda x: tf.cast(x, tf.float32) + tf.random.uniform([]))";
    QVERIFY(numbersOf(workspace_, unseeded) != numbersOf(workspace_, unseeded));
  }
};

const bool runtimeSuite = addSuite<RuntimeTest>("runtime");

} // namespace millrace

#include "runtime_test.moc"
