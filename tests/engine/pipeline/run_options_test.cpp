#include "engine/core/text.h"
#include "engine/pipeline/step_barrier.h"
#include "engine/profile/worker_simulation.h"
#include "tests/engine/probe.h"
#include <future>
#include <set>

namespace millrace {

class RunOptionsTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  static std::string pooled(int priority) {
    return fmt::format("experimental {{ use_run_handler_pool: true run_handler_pool_options {{ priority: {} }} }}",
                       priority);
  }

private slots:
  void traceLevelDecidesWhichSpansAreKept() {
    workspace_.write("big.txt", std::string(4 << 20, 'x'));
    Plan plan = workspace_.plan(
        "ds = tf.data.TextLineDataset('big.txt', buffer_size=1 << 22).map(tf.strings.length, name='m')");
    addProbe(plan, "m", [](Evaluation&) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    const auto kindsAt = [&](const std::string& level) {
      Run run(withOptions(plan, "", level), workspace_.environment, {.trace = {.stages = true}});
      drain(run);
      std::set<Span::Kind> kinds;
      for (const auto& chunk : run.context().counters().journal().contents().spans) {
        for (const Span& span : *chunk) {
          kinds.insert(span.kind);
        }
      }
      return std::pair(kinds.contains(Span::Kind::Work), kinds.contains(Span::Kind::Storage));
    };
    QCOMPARE(kindsAt("trace_level: NO_TRACE"), std::pair(false, false));
    QCOMPARE(kindsAt("trace_level: SOFTWARE_TRACE"), std::pair(true, false));
    QCOMPARE(kindsAt("trace_level: HARDWARE_TRACE"), std::pair(false, true));
    QCOMPARE(kindsAt("trace_level: FULL_TRACE"), std::pair(true, true));
    QCOMPARE(kindsAt(""), std::pair(true, false));
  }

  void aStepThatOutlastsTheTimeoutFails() {
    const Plan plan = workspace_.plan("ds = D.range(1 << 62).filter(lambda x: x < 2)");
    // A busy machine may make even a quick step late, so the timeout grows until the first two are in time.
    for (const int timeout : {300, 3000, 30'000}) {
      Run run(withOptions(plan, "", fmt::format("timeout_in_ms: {}", timeout)), workspace_.environment);
      Element element;
      int steps = 0;
      const std::string failure = failureOf([&] {
        steps += run.next(element) ? 1 : 0;
        // The time between steps is the job's own.
        std::this_thread::sleep_for(std::chrono::milliseconds(timeout + 100));
        steps += run.next(element) ? 1 : 0;
        run.next(element);
      });
      VERIFY_CONTAINS(failure,
                      fmt::format("DeadlineExceeded: one step waited longer for its input than the {} ms", timeout));
      if (steps == 2) {
        return;
      }
    }
    QFAIL("a quick step failed under every timeout");
  }

  void theGateAdmitsByPriorityThenAge() {
    const auto gate = std::make_shared<CpuGate>(1);
    std::array<CpuGate::Client, 4> clients = {{{gate, 0, 3}, {gate, 5, 2}, {gate, 0, 1}, {gate, -1, 0}}};
    // A thread may be late to queue; the order is asserted only of rounds, which are repeated until all were in time.
    std::vector<int> order;
    for (int round = 1; round <= 20 && order != std::vector{1, 2, 0, 3}; ++round) {
      order.clear();
      std::vector<std::jthread> threads;
      CpuGate::Client first{gate};
      const CpuGate::Turn held(first, {});
      for (int i = 0; i < 4; ++i) {
        threads.emplace_back([&, i] {
          const CpuGate::Turn turn(clients[i], {});
          order.push_back(i);
        });
        std::this_thread::sleep_for(std::chrono::milliseconds(2 * round));
      }
    }
    QCOMPARE(order, (std::vector{1, 2, 0, 3}));
  }

  void pooledRunsShareOneSetOfThreadsAndTurns() {
    const int cores = availableCores();
    for (const bool shares : {true, false}) {
      Plan plan = withOptions(
          workspace_.plan(fmt::format("ds = D.range({}).map(lambda x: x + 1, {}, name='m')", 10 * cores, cores)), "",
          shares ? pooled(3) : "");
      Overlap overlap;
      addProbe(plan, "m", [&](Evaluation&) { overlap.enter(cores + 1, std::chrono::milliseconds(shares ? 2 : 200)); });
      Run training(plan, workspace_.environment);
      Run evaluation(plan, workspace_.environment);
      QCOMPARE(&training.context().workers() == &evaluation.context().workers(), shares);
      QVERIFY(!shares || training.context().gateClient(false)->priority == 3);
      auto other = std::async(std::launch::async, [&] { return drain(evaluation); });
      const Outcomes trained = drain(training);
      QCOMPARE(other.get(), trained);
      QCOMPARE(overlap.peak() <= cores, shares);
    }
  }

  void workersWithOneKeyStepTogether() {
    const Plan plan = workspace_.plan("ds = D.range(3)");
    const auto keyed = [&](int key) {
      return withOptions(plan, "", fmt::format("experimental {{ collective_graph_key: {} }}", key));
    };
    WorkerGroup group;
    Run fast(keyed(7), workspace_.environment, {.group = &group});
    Run slow(keyed(7), workspace_.environment, {.group = &group});
    Run apart(keyed(8), workspace_.environment, {.group = &group});
    QCOMPARE(drain(apart).size(), 3U);
    auto steps = std::async(std::launch::async, [&] { return drain(fast).size(); });
    drain(slow, 2);
    QVERIFY(steps.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
    slow.close();
    QCOMPARE(steps.get(), 3U);
    QVERIFY(fast.peerWaitSeconds() > 0);
  }

  void aSimulationShowsTheStraggler() {
    Plan plan = withOptions(workspace_.plan("ds = D.range(21).shard(-1, -1).map(lambda x: x + 1, name='m')"),
                            "distribute_options { auto_shard_policy: HINT }");
    const auto free = simulateWorkers(plan, workspace_.environment, {.workers = 2, .seconds = 60});
    QCOMPARE(free[0].steps, 11);
    QCOMPARE(free[1].steps, 10);
    QCOMPARE(free[0].peerWaitSeconds + free[1].peerWaitSeconds, 0);
    const auto together = simulateWorkers(withOptions(plan, "", "experimental { collective_graph_key: 1 }"),
                                          workspace_.environment, {.workers = 2, .seconds = 60});
    QCOMPARE(together[0].steps, 11);
    QVERIFY(together[0].peerWaitSeconds + together[1].peerWaitSeconds > 0);
    QCOMPARE(describeStraggler({{5, 2, 0.1, 1}, {5, 2, 1.5, 0}}),
             "Worker 1 waits longest for input, " + formatDuration(1.5) +
                 ". In step, the workers spend 25% of their time waiting for one another.");
  }
};

const bool runOptionsSuite = addSuite<RunOptionsTest>("run_options");

} // namespace millrace

#include "run_options_test.moc"
