#include "engine/core/text.h"
#include "engine/formats/sealed_file.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"
#include "engine/profile/profile_export.h"
#include "engine/profile/profile_file.h"
#include "engine/profile/profiler.h"
#include "proto/profile.pb.h"
#include "tests/engine/recorded_runs.h"
#include "tests/engine/support.h"
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

namespace millrace {

class ProfileFileTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

  ProfiledRun measured(const std::string& body) {
    ProfiledRun run{.document = importScript(Workspace::script(body), workspace_.environment),
                    .baseDirectory = workspace_.path()};
    const Profiler profiler(std::make_shared<Plan>(planDocument(run.document, workspace_.environment)),
                            std::make_shared<Environment>(workspace_.path()),
                            {.storage = {0.002}, .trace = {true, true}});
    profiler.wait(std::chrono::minutes(5));
    run.profile = profiler.snapshot();
    return run;
  }

private slots:
  void initTestCase() { workspace_.write("a.txt", "1\n2\n3\nx\n"); }

  void aProfileReopensWithTheSameFigures() {
    ProfiledRun run =
        measured("ds = tf.data.TextLineDataset(['a.txt'] * 30).map(tf.strings.length, -1).shuffle(9).batch(2)");
    std::filesystem::create_directory(workspace_.path("runs"));
    saveProfile(run, workspace_.path("runs/a.millprof"));
    const ProfiledRun opened = loadProfile(workspace_.path("runs/a.millprof"));
    QCOMPARE(profileJson(*opened.profile), profileJson(*run.profile));
    QCOMPARE(chromeTraceJson(*opened.profile), chromeTraceJson(*run.profile));
    QVERIFY(std::filesystem::exists(opened.baseDirectory / "a.txt"));
    QCOMPARE(opened.document.stages_size(), 4);
    QCOMPARE(opened.machine.describe(2), Machine::current().describe(2));
  }

  void aFailedRunKeepsItsError() {
    const ProfiledRun run = measured("ds = tf.data.TextLineDataset('a.txt').map(tf.strings.to_number)");
    saveProfile(run, workspace_.path("failed.millprof"));
    QCOMPARE(loadProfile(workspace_.path("failed.millprof")).profile->error->describe(),
             run.profile->error->describe());
  }

  void aProfileOfVersion1Opens() {
    const ProfiledRun run = loadProfile(MILLRACE_SOURCE_DIR "/tests/formats/profile-v1.millprof");
    QCOMPARE(run.profile->elements, 13);
    QCOMPARE(run.profile->verdict.bottleneckName, "read");
    QCOMPARE(run.profile->findStage(run.profile->verdict.bottleneckId)->name,
             findDocumentStage(run.document, run.profile->verdict.bottleneckId)->name());
    QVERIFY(!run.profile->recording.trace.spans.empty());
  }

  void theKeptCaptureOpens() {
    const ProfiledRun run = loadProfile(MILLRACE_SOURCE_DIR "/tests/formats/capture-v1.millprof");
    const Profile& profile = *run.profile;
    QCOMPARE(profile.engineName(), "TensorFlow 2.19.1");
    QCOMPARE(profile.verdict.bottleneckName, "annotate");
    QCOMPARE(profile.verdict.limit, Verdict::Limit::OneThread);
    QCOMPARE(profile.findStage("augment")->fusedInto, "batch");
    QCOMPARE(profile.stages.back().elements, profile.elements);
    QVERIFY(profile.findStage("annotate")->workSeconds < profile.seconds);
    VERIFY_CONTAINS(findArgument(*findDocumentStage(run.document, "annotate"), "map_func")->source(), "EagerPyFunc");
    Environment environment;
    const Plan plan = planDocument(run.document, environment);
    QVERIFY(plan.problems.empty());
    VERIFY_CONTAINS(failureOf([&] { plan.requireOutput(); }), "was captured");
  }

  void aDamagedOrNewerCaptureIsRefused() {
    const std::string bytes = readTextFile(MILLRACE_SOURCE_DIR "/tests/formats/capture-v1.millprof");
    const auto failureWith = [&](const char* old, const char* damaged) {
      return failureOf([&] { parseProfile(replacedAll(bytes, old, damaged), "c.millprof"); });
    };
    VERIFY_CONTAINS(failureOf([&] { parseProfile(bytes.substr(0, 500), "c.millprof"); }),
                    "the capture c.millprof is damaged or cut short");
    VERIFY_CONTAINS(failureWith("\"format_version\":1", "\"format_version\":2"), "has format version 2");
    VERIFY_CONTAINS(failureWith("\"parent\":0", "\"parent\":99"), "do not form a tree");
  }

  void aDamagedOrNewerProfileIsRefused() {
    const std::string bytes(
        readWholeFile(Environment(), MILLRACE_SOURCE_DIR "/tests/formats/profile-v1.millprof").text());
    const SealedFormat format{"profile", "MILLRACE PROFILE\n", 1};
    const auto failureAfter = [&](const std::function<void(proto::SavedProfile&)>& damage) {
      auto saved = unsealMessage<proto::SavedProfile>(format, bytes, "");
      damage(saved);
      return failureOf([&] { parseProfile(sealMessage(format, saved), "p.millprof"); });
    };
    VERIFY_CONTAINS(failureOf([&] { parseProfile(bytes.substr(0, 500), "p.millprof"); }),
                    "DataLoss: the profile p.millprof is damaged or cut short");
    VERIFY_CONTAINS(failureOf([&] { parseProfile("{}", "p.json"); }), "p.json is not a Millrace profile");
    VERIFY_CONTAINS(failureAfter([](auto& saved) { saved.set_format_version(2); }), "has format version 2");
    VERIFY_CONTAINS(failureAfter([](auto& saved) { saved.mutable_nodes(1)->set_parent(1); }), "do not form a tree");
    VERIFY_CONTAINS(failureAfter([](auto& saved) { saved.mutable_trace()->set_spans(2, 99); }),
                    "a span is out of range");
    VERIFY_CONTAINS(failureAfter([](auto& saved) { saved.mutable_samples(0)->mutable_nodes(0)->clear_values(); }),
                    "a sample is incomplete");
  }

  void exportsKeepNamesAsText() {
    const std::string name = "=SUM(1), \"a\"";
    RecordedRun run({{name, Counters::Role::Prefetch}});
    run[name].elements = 3;
    run[name].hold(1, 8);
    run.endSecond(3);
    run.recording().trace = {
        {std::make_shared<const std::vector<Span>>(std::vector<Span>{{1500, 25'000, 0, 0, Span::Kind::RoomWait}})},
        0,
        {"driver"}};
    run.recording().events = {{0.5, name, ProfileEvent::Setting::BufferSize, 4}};
    VERIFY_CONTAINS(stagesCsv(run.profile()), "\n\"'=SUM(1), \"\"a\"\"\",");
    QMap<QString, QJsonObject> byPhase;
    for (const QJsonValueRef event : QJsonDocument::fromJson(QByteArray::fromStdString(chromeTraceJson(run.profile())))
                                         .object()["traceEvents"]
                                         .toArray()) {
      byPhase[event.toObject()["ph"].toString()] = event.toObject();
    }
    QCOMPARE(byPhase["X"]["name"].toString().toStdString(), name + ": waiting for room");
    QCOMPARE(byPhase["X"]["ts"].toDouble(), 1.5);
    QCOMPARE(byPhase["X"]["dur"].toDouble(), 25.0);
    QCOMPARE(byPhase["C"]["args"].toObject()["bytes"].toInt(), 8);
    QCOMPARE(byPhase["i"]["ts"].toDouble(), 500'000.0);
  }
};

const bool profileFileSuite = addSuite<ProfileFileTest>("profile_file");

} // namespace millrace

#include "profile_file_test.moc"
