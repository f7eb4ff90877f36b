#include "engine/core/process_limits.h"
#include "engine/core/text.h"
#include "tests/engine/support.h"

namespace millrace {

class MemoryTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

private slots:
  void aRunPastItsBudgetNamesTheStage_data() {
    QTest::addColumn<QString>("ending");
    for (const char* ending : {".shuffle(10**9, name='big')", ".cache(name='big').filter(lambda x: False)",
                               ".shuffle(10**9, name='big').ignore_errors().prefetch(2)"}) {
      QTest::newRow(ending) << ending;
    }
  }
  void aRunPastItsBudgetNamesTheStage() {
    QFETCH(QString, ending);
    Run run(workspace_.plan("ds = D.range(10**9).map(lambda x: tf.fill([5000], x))" + ending.toStdString()),
            workspace_.environment, {.memoryBudget = 20000000});
    Element element;
    const std::string failure = failureOf([&] { run.next(element); });
    VERIFY_CONTAINS(failure, "ResourceExhausted: stage \"big\": it holds ");
    VERIFY_CONTAINS(failure, "past its memory budget of 20");
    QVERIFY(run.isStopped());
  }

  void aRunWithinItsBudgetEnds() {
    Run run(workspace_.plan("ds = D.range(9000).map(lambda x: tf.fill([5000], x)).shuffle(100).map(tf.size)"),
            workspace_.environment, {.memoryBudget = 20000000});
    QCOMPARE(drain(run), Outcomes(9000, "{\"dtype\":\"int32\",\"shape\":[],\"values\":[5000]}"));
  }

  void readsTheLimitsOfVersion2Groups() {
    workspace_.write("v2/jobs/memory.max", "4000\n");
    workspace_.write("v2/jobs/cpu.max", "max 100000\n");
    workspace_.write("v2/jobs/mine/memory.max", "max\n");
    workspace_.write("v2/jobs/mine/cpu.max", "250000 100000\n");
    const GroupLimits limits = GroupLimits::read("0::/jobs/mine\n", workspace_.path("v2"));
    QCOMPARE(limits.memoryBytes.value(), 4000);
    QCOMPARE(limits.cores.value(), 3);
    const GroupLimits none = GroupLimits::read("0::/other\n", workspace_.path("v2"));
    QVERIFY(!none.memoryBytes && !none.cores);
  }

  void readsTheLimitsOfVersion1Groups() {
    workspace_.write("v1/memory/memory.limit_in_bytes", "9000\n");
    workspace_.write("v1/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    workspace_.write("v1/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    workspace_.write("v1/cpu,cpuacct/box/cpu.cfs_quota_us", "200000\n");
    workspace_.write("v1/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
    const GroupLimits limits = GroupLimits::read("5:memory:/box\n3:cpu,cpuacct:/box\n", workspace_.path("v1"));
    QCOMPARE(limits.memoryBytes.value(), 9000);
    QCOMPARE(limits.cores.value(), 2);
  }
};

const bool memorySuite = addSuite<MemoryTest>("memory");

} // namespace millrace

#include "memory_test.moc"
