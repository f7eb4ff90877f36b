#include "app/desktop/inspector/line_costs.h"
#include "app/desktop/profile/timeline_page.h"
#include "tests/desktop/window_driver.h"
#include "tests/engine/recorded_runs.h"
#include "tests/suites.h"
#include "widgets/charts/latency_chart.h"
#include "widgets/charts/memory_chart.h"
#include "widgets/charts/throughput_chart.h"
#include "widgets/inspector/code_editor.h"
#include "widgets/report/peaks_table.h"
#include "widgets/report/slowest_table.h"
#include "widgets/report/stages_table.h"
#include <QHeaderView>
#include <QMenu>
#include <QSignalSpy>
#include <QToolTip>
#include <random>

namespace millrace {

namespace {

/// Four seconds, of which the first is the warm-up. “map” works most, and “range” lies inside “filter”.
ShownRun handMadeRun() {
  using Role = Counters::Role;
  RecordedRun run({{"prefetch", Role::Prefetch},
                   {"map", Role::Synchronous},
                   {"filter", Role::Synchronous},
                   {"range", Role::Synchronous},
                   {"shuffle", Role::Synchronous}});
  run["prefetch"].bufferCapacity = 4;
  run["prefetch"].isAutotuned = true;
  run["map"].noteCall({90 * millisecond, 2500 * millisecond, {intern("/data/part-3.tfrecord"), 17}});
  for (int second = 1; second <= 4; ++second) {
    for (const auto& [name, work] :
         {std::pair("map", 600), {"range", 200}, {"shuffle", 100}, {"filter", 50}, {"prefetch", 10}}) {
      run[name].elements += 10;
      run[name].exactTime += work * millisecond;
      run[name].addLatency(work * millisecond / 10, 10);
    }
    run["prefetch"].hold(1, 100);
    run["shuffle"].hold(1, 200);
    run.endSecond(10);
  }
  Recording& recording = run.recording();
  recording.nodes[3].identity.enclosingId = "filter";
  recording.warmUpSeconds = 1;
  recording.events = {{0.5, "prefetch", ProfileEvent::Setting::BufferSize, 2, true},
                      {2, "prefetch", ProfileEvent::Setting::BufferSize, 4}};
  std::vector<Span> spans = {{1000 * millisecond, 500 * millisecond, 1},
                             {1500 * millisecond, 500 * millisecond, 0, 0, Span::Kind::RoomWait}};
  for (int call = 0; call < 1000; ++call) {
    spans.push_back({(3000 + call) * millisecond, millisecond, 2});
  }
  recording.trace = {{std::make_shared<std::vector<Span>>(spans)}, 7, {"millrace-driver"}};
  const auto whole = std::make_shared<Profile>(run.profile());
  return {whole, std::make_shared<Profile>(steadyPartOf(*whole))};
}

void showAlone(QWidget& view) {
  view.resize(1340, 240);
  view.show();
  view.activateWindow();
  view.setFocus();
  WindowDriver::waitUntil([&] { return view.isActiveWindow(); }, "the view");
  view.grab();
}

QPoint pointAtTime(const ZoomChart& chart, double seconds, int y = 40) { return {qRound(chart.pixelOf(seconds)), y}; }

void dragAcross(const TimeChart& chart, double from, double to) {
  QCoreApplication::processEvents();
  QTest::mousePress(&chart.surface(), Qt::LeftButton, {}, pointAtTime(chart, from));
  QTest::mouseMove(&chart.surface(), pointAtTime(chart, to));
  QTest::mouseRelease(&chart.surface(), Qt::LeftButton, {}, pointAtTime(chart, to));
}

QString columnOf(const QTableWidget& table, int column) {
  QStringList texts;
  for (int row = 0; row < table.rowCount(); ++row) {
    texts << table.item(row, column)->text().trimmed();
  }
  return texts.join(", ");
}

} // namespace

class ViewsTest : public QObject {
  Q_OBJECT

private slots:
  void theTableSortsAndKeepsInnerStagesUnderTheirHolder() {
    StagesTable view;
    view.setRun(handMadeRun());
    showAlone(view);
    const auto& table = *view.findChild<QTableWidget*>();
    QCOMPARE(columnOf(table, 0), "shuffle, filter, ↳ range, map, prefetch");
    // The warm-up's second is left out.
    QCOMPARE(columnOf(table, 2), "300 ms, 150 ms, 600 ms, 1.8 s, 30 ms");
    QCOMPARE(table.item(4, 18)->text(), "auto → 4");
    QVERIFY(table.isColumnHidden(6));
    const QHeaderView& header = *table.horizontalHeader();
    QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, {header.sectionViewportPosition(2) + 15, 8});
    QCOMPARE(columnOf(table, 0), "map, shuffle, filter, ↳ range, prefetch");
    const QSignalSpy chosen(&view, &StagesTable::stageChosen);
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualItemRect(table.item(2, 0)).center());
    QTest::keyClick(view.findChild<QTableWidget*>(), Qt::Key_Down);
    QCOMPARE(chosen, (QList<QVariantList>{{"filter"}, {"range"}}));
  }

  void latencyShowsTheBottleneckAndItsSlowestElements() {
    const ShownRun run = handMadeRun();
    LatencyChart chart;
    chart.setRun(run);
    showAlone(chart);
    QVERIFY(chart.title().contains("“map”"));
    QCOMPARE(chart.plottedElements(), 30.0);
    QStringList tips;
    for (int x = 0; x < chart.surface().width(); ++x) {
      tips << chart.explanationAt({x, 60});
    }
    QVERIFY(!tips.filter("30 elements took 58.7 ms to 62.9 ms").isEmpty());
    SlowestTable slowest;
    slowest.setStage(run.stageInFocus());
    const auto& table = *slowest.findChild<QTableWidget*>();
    QCOMPARE(QStringList({columnOf(table, 0), columnOf(table, 2), columnOf(table, 3)}),
             QStringList({"90 ms", "part-3.tfrecord", "17"}));
  }

  void theTimelineExplainsMergesZoomsAndChooses() {
    TimelinePage page;
    page.showRun(handMadeRun());
    QTRY_COMPARE_WITH_TIMEOUT(page.spanCount(), 1002, patienceMs);
    showAlone(page);
    QVERIFY(page.title().contains("7 spans"));
    const int y = page.rowBox(0).center().y();
    const auto tipAt = [&](double seconds, int height) {
      return page.explanationAt(pointAtTime(page, seconds, height));
    };
    QHelpEvent hover(QEvent::ToolTip, pointAtTime(page, 1.2, y), {});
    QCoreApplication::sendEvent(&page.surface(), &hover);
    QVERIFY(QToolTip::text().contains("“map”: work, 500 ms"));
    QVERIFY(tipAt(1.7, y).startsWith("“prefetch”: waiting for room"));
    QVERIFY(tipAt(3.5, y).startsWith("1000 spans in 1 s"));
    QCOMPARE(tipAt(2.5, y), "");
    QCOMPARE(tipAt(0.5, y), "You set the buffer of “prefetch” to 2\nWarm-up: no element had come out yet.");
    QVERIFY(tipAt(2, page.levelsBox().center().y()).startsWith("AUTOTUNE set the buffer of “prefetch” to 4"));
    QCOMPARE(tipAt(2.5, page.levelsBox().center().y()), "“prefetch” holds 3 of 4");

    const QSignalSpy chosen(&page, &TimeChart::stageChosen);
    QTest::mouseClick(&page.surface(), Qt::LeftButton, {}, pointAtTime(page, 1.2, y));
    QCOMPARE(chosen, QList<QVariantList>{{"map"}});
    const QPointF at = pointAtTime(page, 3.5, y);
    QWheelEvent turn(at, at, {}, {0, 1200}, {}, {}, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&page.surface(), &turn);
    QVERIFY(tipAt(3.5005, y).startsWith("“filter”: work, 1 ms"));
    const double before = page.shownExtent().first;
    QTest::keyClick(&page, Qt::Key_Left);
    QVERIFY(page.shownExtent().first < before);
    QTest::keyClick(&page, Qt::Key_0);
    QCOMPARE(page.shownExtent(), std::pair(0.0, 4.0));
  }

  void theIndexReadsOnlyNewSpansAndMergesOnlyNarrowOnes() {
    constexpr std::int64_t narrowest = 200 * Journal::shortestSpan;
    Journal journal({true, true}, 0);
    SpanIndex index;
    std::mt19937 random(3);
    std::int64_t now = 0;
    std::size_t wide = 0;
    const auto record = [&](int count) {
      for (int span = 0; span < count; ++span) {
        const bool isWide = random() % 500 == 0;
        const std::int64_t start = std::exchange(
            now, now + (isWide ? narrowest : Journal::shortestSpan * (1 + static_cast<std::int64_t>(random() % 3))));
        journal.addSpan(span % 2 == 0 ? Span::Kind::Work : Span::Kind::InputWait, span % 3, 0, start, now);
        wide += isWide ? 1 : 0;
      }
      return index.update(journal.contents());
    };
    QCOMPARE(record(5000), 5000);
    QCOMPARE(record(100), 100);
    QCOMPARE(record(9000), 9000);
    const std::vector<SpanBlock> blocks = index.rows().begin()->second.blocksWithin(0, now, narrowest);
    QVERIFY(std::ssize(blocks) <= 2 * now / narrowest);
    std::size_t spans = 0;
    for (const SpanBlock& block : blocks) {
      spans += block.count;
      wide -= block.count == 1 && block.end - block.start == narrowest ? 1 : 0;
    }
    QCOMPARE(spans, 14100);
    QCOMPARE(wide, 0);
    index.update(handMadeRun().whole->recording.trace);
    QCOMPARE(index.spanCount(), 1002);
  }

  void memoryIsStackedByStageWithItsPeaks() {
    ShownRun run = handMadeRun();
    MemoryChart chart;
    chart.setRun(run);
    showAlone(chart);
    QVERIFY(chart.explanationAt(pointAtTime(chart, 3)).endsWith("shuffle: 600 B\nprefetch: 300 B"));
    const QSignalSpy chosen(&chart, &TimeChart::stageChosen);
    for (const int percent : {70, 35}) {
      QTest::mouseClick(&chart.surface(), Qt::LeftButton, {},
                        pointAtTime(chart, 3.9, chart.surface().height() * percent / 100));
    }
    QCOMPARE(chosen, (QList<QVariantList>{{"shuffle"}, {"prefetch"}}));
    PeaksTable peaks;
    run.part = std::make_shared<Profile>(profileWithin(*run.whole, 1, 2));
    peaks.setRun(run);
    QCOMPARE(columnOf(*peaks.findChild<QTableWidget*>(), 1), "0 B, 400 B, 200 B");
  }

  void lineCostsAreWeightedByTheWorkOfTheirStages() {
    const Profile profile{
        .stages = {{.workSeconds = 3, .lineCosts = {{"definitions", 2, 0.5}, {"a.map_func", 1, 0.5}}},
                   {.workSeconds = 1, .lineCosts = {{"definitions", 2, 0.5}, {"definitions", 5, 0.5}}},
                   {.workSeconds = 9}}};
    QCOMPARE(presentLineCosts(&profile, "definitions").at(2).text, "50%");
    QCOMPARE(presentLineCosts(&profile, "definitions").at(5).share, 0.125);
    QCOMPARE(presentLineCosts(&profile, "a.map_func").at(1).text, "50%");
  }

  void theBannerNamesAShuffleThatIsStillFilling() {
    const ScratchFolder folder;
    WindowDriver app(folder.write(
        "p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(5).repeat().shuffle(100_000_000, name='mix')\n"));
    // On a busy machine the shortest run may end before the shuffle has begun.
    for (const char* limit : {"0.3", "3", "30"}) {
      app.typeInto("limit", limit);
      const Profile& profile = app.profile();
      QCOMPARE(profile.elements, 0);
      if (std::ranges::any_of(profile.stages, [](const StageProfile& stage) { return stage.heldElements > 0; })) {
        break;
      }
    }
    QCOMPARE(app.banner().headline, "“mix” is still filling its buffer.");
    QCOMPARE(app.banner().stageId.toStdString(), app.document().output());
  }

  void enlargingThePanelCanBeUndone() {
    const WindowDriver app;
    const int height = app.find<ThroughputChart>().height();
    app.click("enlargeProfile");
    QTRY_VERIFY_WITH_TIMEOUT(app.find<ThroughputChart>().height() > height + 100, patienceMs);
    app.click("enlargeProfile");
    QTRY_COMPARE_WITH_TIMEOUT(app.find<ThroughputChart>().height(), height, patienceMs);
  }

  void oneRangeAndOneSelectionReachEveryViewAndChartsSave() {
    const ScratchFolder folder;
    WindowDriver app(
        folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(5, name='few').repeat(name='again')\n"
                             "ds = ds.map(lambda x: tf.reduce_sum(tf.range(x + 3000)), name='sum')\n"));
    app.typeInto("step", "0");
    app.typeInto("limit", "0.8");
    const double seconds = app.profile().runSeconds();
    const ProfileController& profiles = app.workspace().profiles;
    const QString sum = toQString(app.document().output());
    QVERIFY2(app.node(sum).summary.startsWith("p.py:3 · made parallel"), qPrintable(app.node(sum).summary));
    const auto& hidden = *app.window().findChild<QTableWidget*>("stagesTable");
    QCOMPARE(hidden.rowCount(), 0);

    dragAcross(app.find<ThroughputChart>(), 0.7 * seconds, 0.4 * seconds);
    QVERIFY(profiles.range() && std::abs(profiles.range()->fromSeconds - 0.4 * seconds) < 0.02 * seconds);
    QVERIFY(app.banner().headline.startsWith("From "));
    QVERIFY(app.find<QLabel>("profileScope").text().startsWith("Range: "));
    const StageProfile inRange = *profiles.shownPart()->findStage(sum.toStdString());
    QCOMPARE(*app.node(sum).heat, inRange.workShare);
    app.clickTab("Stages");
    QCOMPARE(hidden.item(2, 8)->text().remove(',').toLongLong(), inRange.elements);
    QTest::mouseClick(hidden.viewport(), Qt::LeftButton, {}, hidden.visualItemRect(hidden.item(2, 0)).center());
    QCOMPARE(app.workspace().document.selection(), QStringList{sum});
    app.clickTab("Latency");
    QCOMPARE(app.find<LatencyChart>().plottedElements(), static_cast<double>(inRange.latency.total()));
    app.click("clearRange");
    QVERIFY(!profiles.range());

    app.clickTab("Timeline");
    auto& timeline = app.find<TimelineChart>();
    QTRY_VERIFY_WITH_TIMEOUT(timeline.spanCount() > 0, patienceMs);
    dragAcross(timeline, 0.2 * seconds, 0.6 * seconds);
    app.press(Qt::Key_Z);
    QCOMPARE(timeline.shownExtent().first, profiles.range()->fromSeconds);
    app.press(Qt::Key_Escape);
    QVERIFY(!profiles.range());
    app.click("profileNotes");
    QVERIFY(app.dismissMessage().contains("The trace has the timed spans"));

    timeline.setFocus();
    app.willPick(folder.filePath("threads"));
    app.press(Qt::Key_G, Qt::ControlModifier);
    QVERIFY(QImage(folder.filePath("threads.png")).width() > 2 * timeline.surface().width());
    app.willPick(folder.filePath("threads.pdf"));
    QTimer::singleShot(0, [] {
      auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
      QVERIFY(menu != nullptr);
      QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(menu->actions().at(1)).center());
    });
    QContextMenuEvent rightClick(QContextMenuEvent::Mouse, {9, 9}, timeline.surface().mapToGlobal(QPoint(9, 9)));
    QCoreApplication::sendEvent(&timeline.surface(), &rightClick);
    QVERIFY(folder.read("threads.pdf").startsWith("%PDF") && folder.read("threads.pdf").trimmed().endsWith("%%EOF"));

    const auto& gutter = *app.find<CodeEditor>().findChild<QWidget*>("gutter");
    QVERIFY(gutter.width() > 40 && gutter.toolTip().isEmpty());
    app.choose("num_parallel_calls", "AUTOTUNE");
    QVERIFY(gutter.toolTip().contains("before the last edit"));
    QVERIFY(app.canvas().graph().isHeatStale);
  }
};

const bool viewsSuite = addSuite<ViewsTest>("views");

} // namespace millrace

#include "views_test.moc"
