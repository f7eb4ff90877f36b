#include "engine/io/input_stream.h"
#include "tests/engine/support.h"
#include "tests/fuzz/targets.h"

namespace millrace {

class FuzzTest : public QObject {
  Q_OBJECT

private slots:
  /// Or the fuzzer would start from inputs that stop at the first check.
  void takesItsOwnSeeds() {
    for (const FuzzTarget& target : fuzzTargets()) {
      for (const std::string& seed : target.seeds != nullptr ? target.seeds() : std::vector<std::string>()) {
        QCOMPARE(QString::fromStdString(target.feed(seed)), "");
      }
    }
  }

  /// A fault is a crash, or an exception from `feed`.
  void survivesWhatTheFuzzerFound() {
    int replayed = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(MILLRACE_SOURCE_DIR "/tests/fuzz/inputs")) {
      if (entry.is_regular_file()) {
        const auto target =
            std::ranges::find(fuzzTargets(), entry.path().parent_path().filename().string(), &FuzzTarget::name);
        QVERIFY2(target != fuzzTargets().end(), entry.path().c_str());
        qInfo("%s: %s", entry.path().c_str(), target->feed(readTextFile(entry.path())).c_str());
        ++replayed;
      }
    }
    QVERIFY(replayed > 0);
  }
};

const bool fuzzSuite = addSuite<FuzzTest>("fuzz");

} // namespace millrace

#include "fuzz_test.moc"
