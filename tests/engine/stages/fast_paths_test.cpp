#include "engine/core/text.h"
#include "engine/core/vector_loops.h"
#include "engine/function/scalar_program.h"
#include "engine/kernels/logarithm.h"
#include "engine/stages/transforms/element_wise.h"
#include "tests/engine/probe.h"
#include <numeric>
#include <random>

namespace millrace {

class FastPathsTest : public QObject {
  Q_OBJECT

  Workspace workspace_;

private slots:
  void logarithmsAreWithinARoundingOfTheExactOnes() {
    const auto agree = [](float ours, double exact) {
      const auto rounded = static_cast<float>(exact);
      return ours == rounded || (std::isnan(ours) && std::isnan(exact)) ||
             std::abs(ours - exact) < 6.1e-8 * std::abs(exact);
    };
    std::vector<float> values = {0, -0.0F, 1, -1, HUGE_VALF, -HUGE_VALF, 1e-45F};
    for (std::uint64_t bits = 0; bits >> 32 == 0; bits += 9973) {
      values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    }
    for (const float x : values) {
      QVERIFY2(agree(logarithm(x), std::log(double{x})) && agree(logarithmOfOnePlus(x), std::log1p(double{x})),
               fmt::format("{}", x).c_str());
    }
  }

  void shortDecimalsAreParsedAsLongOnes() {
    for (int number = 0; number < 1'000'000; number += 37) {
      std::string text = std::to_string(number);
      text.insert(number % (text.size() + 1), ".");
      QCOMPARE(std::bit_cast<int>(parseFloat(text).value()), std::bit_cast<int>(parseFloat(text + "0000000").value()));
    }
    QVERIFY(!parseFloat(".") && !parseFloat("1.2.3") && !parseFloat("1x"));
  }

  void vectorLoopsRoundAsPlainOnes() {
    std::mt19937 random(7);
    for (const std::size_t count : {0, 1, 7, 8, 33, 100}) {
      std::vector<std::uint8_t> bytes(count);
      std::ranges::generate(bytes, [&] { return 1 + random() % 255; });
      std::vector<float> left(count);
      std::ranges::generate(left, [&] { return std::uniform_real_distribution<float>(-9, 9)(random); });
      std::vector<float> right(count);
      std::vector<float> quotients(count);
      std::vector<float> blends(count);
      bytesToFloats(bytes.data(), right.data(), std::ssize(bytes));
      combineFloats(FloatOperation::Divide, left.data(), right.data(), false, quotients.data(), std::ssize(left));
      blendFloats(left.data(), right.data(), 0.3F, blends.data(), std::ssize(left));
      for (std::size_t i = 0; i < count; ++i) {
        QVERIFY(right[i] == bytes[i] && quotients[i] == left[i] / right[i]);
        const float step = (right[i] - left[i]) * 0.3F;
        QVERIFY(blends[i] == left[i] + step);
      }
    }
  }

  void streamingCopiesAtAnyAlignment() {
    std::string source(700, 0);
    std::iota(source.begin(), source.end(), 1);
    for (std::size_t offset = 0; offset < 130; offset += 3) {
      std::string target(900, '-');
      copyPastCaches(source.data(), target.data() + offset, static_cast<std::int64_t>(5 * offset));
      QCOMPARE(target, std::string(offset, '-') + source.substr(0, 5 * offset) + std::string(900 - 6 * offset, '-'));
    }
  }

  void scalarProgramsEqualTheSameOnVectors() {
    const std::string work = "def f(x):\n    y = tf.cast(x * 37 - 900, tf.int8)\n    return tf.cast(y // 3, "
                             "tf.float32) / 7, (y % 5 == 0) | (x > 500), x\n";
    const Plan plan = workspace_.plan(work + "ds = D.range(600).map(f)");
    QVERIFY(ScalarProgram::of(elementFunction(*plan.output), plan.output->input().spec()));
    QCOMPARE(workspace_.run(plan), workspace_.run(work + "ds = D.range(600).batch(7).map(f).unbatch()"));
  }

  void runsOfNumbersEqualSingleOnes_data() {
    QTest::addColumn<QString>("chain");
    QTest::newRow("plain") << "D.range(3000, -7, -2)";
    QTest::newRow("mapped and filtered") << "D.range(3000).map(lambda x: x * 3 + 1).filter(lambda x: x % 5 != 0)";
    QTest::newRow("narrow types") << "D.range(3000).map(lambda x: tf.cast(x, tf.int8)).map(lambda x: x * x > 9)";
    QTest::newRow("rarely kept") << "D.counter().filter(lambda x: x % 900 < 40).map(lambda x: x / 7)";
    QTest::newRow("failing") << "D.range(3000).map(lambda x: 9999 // (x - 777))";
    QTest::newRow("negative exponents") << "D.range(3000).map(lambda x: 2 ** (x % 700 - 1))";
  }
  void runsOfNumbersEqualSingleOnes() {
    QFETCH(QString, chain);
    // A take after the source keeps all later stages from giving runs.
    for (const std::string batch : {".batch(700).take(5)", ".batch(33, True).take(99)"}) {
      const auto after = [&](const char* step) {
        std::string script = "ds = " + chain.toStdString();
        return workspace_.run(script.insert(script.find(')') + 1, step).append(batch));
      };
      // Errors hold their column, so both are of one length.
      QCOMPARE(after("            "), after(".take(10**9)"));
    }
  }

  void aScalarStepFailsWithItsLine() {
    const Outcomes outcomes = workspace_.run("ds = D.range(9).map(lambda x: 12 // (x - 5))");
    QCOMPARE(outcomes.size(), 9);
    VERIFY_CONTAINS(outcomes[5], "test.py:3");
    VERIFY_CONTAINS(outcomes[5], "division by zero");
  }

  void readingAheadKeepsRecordsAndErrorsInOrder() {
    std::vector<std::string> records;
    std::mt19937 random(3);
    for (int i = 0; i < 3000; ++i) {
      std::ranges::generate(records.emplace_back(random() % 900, ' '), [&] { return 'a' + random() % 26; });
    }
    RecordOptions gzip;
    gzip.compression = Compression::Gzip;
    workspace_.writeRecords("plain", records);
    workspace_.writeRecords("packed", records, gzip);
    const Outcomes wanted = workspace_.run("ds = tf.data.TFRecordDataset('plain')");
    const std::string packed = "ds = tf.data.TFRecordDataset('packed', 'GZIP', buffer_size=100000)";
    QCOMPARE(workspace_.run(packed), wanted);
    QCOMPARE(workspace_.run(packed + ".take(700).repeat(3)").size(), 2100);

    std::filesystem::resize_file(workspace_.path("packed"),
                                 std::filesystem::file_size(workspace_.path("packed")) * 3 / 4);
    const Outcomes cut = workspace_.run(packed);
    QVERIFY(cut.size() > 2000 && std::equal(cut.begin(), cut.end() - 1, wanted.begin()));
    VERIFY_CONTAINS(cut.back(), "truncated");
  }
};

const bool fastPathsSuite = addSuite<FastPathsTest>("fast_paths");

} // namespace millrace

#include "fast_paths_test.moc"
