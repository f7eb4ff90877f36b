#include "engine/audit/audit.h"
#include "engine/audit/survey.h"
#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/export/export.h"
#include "engine/formats/array_formats.h"
#include "engine/formats/image.h"
#include "engine/import/import.h"
#include "engine/import/reader_proposal.h"
#include "engine/recipes/recipe.h"
#include "tests/engine/support.h"
#include <QProcess>
#include <QRandomGenerator>
#include <bit>

namespace millrace {

namespace {

/// A recipe's name, and the fields that differ from its proposal.
struct RecipeStep {
  std::string name;
  std::map<std::string, double> values;
};

std::string wavOf(const std::string& samples) {
  const auto number = [](std::size_t value) {
    const std::array<char, 4> bytes = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(value));
    return std::string(bytes.begin(), bytes.end());
  };
  return "RIFF" + number(36 + samples.size()) + "WAVEfmt " + number(16) + number(0x10001) + number(8000) +
         number(16000) + number(0x100002) + "data" + number(samples.size()) + samples;
}

} // namespace

class RecipesTest : public QObject {
  Q_OBJECT

  Workspace workspace_;
  QRandomGenerator random_{7};
  QStringList exports_;
  std::string summary_;

  std::string noise(std::size_t size) {
    std::string bytes(size, ' ');
    std::ranges::generate(bytes, [this] { return static_cast<char>(random_.bounded(256)); });
    return bytes;
  }

  Document readerOf(const std::string& name) {
    Document document = newDocument();
    addReader(document, proposeReader({workspace_.path(name)}, workspace_.path(), {}));
    return document;
  }

  Document follow(Document document, const std::vector<RecipeStep>& steps) {
    for (const RecipeStep& step : steps) {
      RecipeForm form = prepareRecipe(*std::ranges::find(allRecipes(), step.name, &PipelineRecipe::name), document,
                                      workspace_.path());
      for (const auto& [label, value] : step.values) {
        std::ranges::find(form.values.fields, label, &RecipeField::label)->value = value;
      }
      const RecipeResult result = writeRecipe(form, document, workspace_.path());
      document = result.document;
      summary_ = result.summary;
    }
    return document;
  }

  /// Its findings. The last test trains on its export.
  std::string finish(const std::string& name, const Document& document) {
    saveDocument(document, workspace_.path(name + ".millrace"));
    const Plan plan = planDocument(loadDocument(workspace_.path(name + ".millrace")), workspace_.environment);
    const std::filesystem::path folder = workspace_.path("export_" + name);
    writeExport(exportFiles(document, plan, workspace_.path(), folder, {.hasJobs = true}), folder);
    exports_ << QString::fromStdString(folder.string());
    std::string findings;
    for (const Diagnostic& mistake : audit(plan, workspace_.environment).mistakes()) {
      findings += mistake.describe() + '\n';
    }
    return findings;
  }

  std::vector<SurveyChart> chartsOfOutputs(const Document& document) {
    const Plan plan = planDocument(document, workspace_.environment);
    std::vector<Survey> surveys;
    for (const proto::Output& output : outputsOf(document)) {
      surveys.push_back(surveyOf(plan, workspace_.environment, plan.findStage(output.stage())->dataset, {}));
    }
    return chartsOf(surveys);
  }

  static SurveyChart chartNamed(const std::vector<SurveyChart>& charts, const std::string& title) {
    const auto found = std::ranges::find(charts, title, &SurveyChart::title);
    return found != charts.end() ? *found : SurveyChart();
  }

private slots:
  void initTestCase() {
    const std::array words = {"mill", "race", "Wheel,", "water", "stone", "grain!", "flour", "sluice", "pond", "weir"};
    std::string table = "Orders of the year\n\nid;Price;weight;Town;kind\n";
    std::string series = "level,flow\n";
    for (int i = 0; i < 300; ++i) {
      const char* kind = i % 6 == 0 ? "ant" : i % 6 < 3 ? "bee" : "cow";
      table += fmt::format("{};{},{};{};{};{}\n", i, random_.bounded(900), random_.bounded(99),
                           i % 7 == 0 ? "" : std::to_string(random_.bounded(50)), i % 11 == 0 ? "" : words.at(i % 2),
                           i == 5 ? "" : kind);
      series += fmt::format("{:.4f},{:.4f}\n", std::sin(i / 9.0), random_.generateDouble());
      std::string text;
      for (int length = 8 + random_.bounded(30); length > 0; --length) {
        text += std::string(words.at(random_.bounded(10))) + ' ';
      }
      workspace_.write(fmt::format("notes/{}/{}.txt", kind, i), text);
      if (const std::int64_t side = i == 7 ? 90 : 16 + i % 5; i < 120) {
        workspace_.write(fmt::format("pets/{}/{}.jpg", kind, i),
                         encodeJpeg(tensorFromBytes(DType::UInt8, {side, side, 3}, noise(side * side * 3)), 90, true));
        workspace_.write(fmt::format("calls/{}/{}.wav", kind, i), wavOf(noise(1600 + 8 * i)));
      }
    }
    workspace_.write("orders.csv", table);
    workspace_.write("river.csv", series);
  }

  void picturesAreSplitByClassInEitherOrder() {
    const RecipeStep images{"images", {{"Height", 12}, {"Width", 16}, {"Fit", 1}}};
    const Document early = follow(readerOf("pets"), {{"split"}, images, {"augment"}});
    QCOMPARE(finish("pets", early), "");
    const Document late = follow(readerOf("pets"), {images, {"augment"}, {"balance"}, {"split", {{"Test", 10}}}});
    VERIFY_CONTAINS(summary_, "84 for train, 24 for validation, 12 for test");
    QCOMPARE(finish("pets_late", late), "");
    const SurveyChart labels = chartNamed(chartsOfOutputs(early), "label");
    QCOMPARE(labels.bars.size(), 3U);
    QCOMPARE(labels.bars[2].shares, (std::vector{0.5, 0.5}));
  }

  void eachOutputGetsALaneWithoutAWrap() {
    const Document document = follow(readerOf("orders.csv"), {{"split", {{"Test", 10}}}, {"columns"}});
    std::set<int> lanes;
    for (const proto::Output& output : outputsOf(document)) {
      QVERIFY(lanes.insert(output.position().y()).second);
      QCOMPARE(findDocumentStage(document, output.stage())->position().y(), output.position().y());
    }
    for (const proto::Stage& stage : document.stages()) {
      for (const std::string& input : stage.inputs()) {
        QVERIFY(findDocumentStage(document, input)->position().x() < stage.position().x());
      }
    }
  }

  void aMessyTableBecomesFeatures() {
    const Document document = follow(readerOf("orders.csv"), {{"split"}, {"columns"}});
    VERIFY_CONTAINS(summary_, "3 classes from 0: ant, bee, cow");
    QCOMPARE(finish("orders", document), "");
    const Document repeated = follow(document, {{"balance", {{"Method", 1}}}});
    QCOMPARE(finish("orders_repeated", repeated), "");
    const SurveyChart labels = chartNamed(chartsOfOutputs(repeated), "label");
    QVERIFY(std::abs(labels.bars.at(0).shares[0] - labels.bars.at(2).shares[0]) < 0.08);
  }

  void textsGetAVocabularyAndBuckets() {
    const Document document = follow(readerOf("notes"), {{"split"}, {"text"}});
    VERIFY_CONTAINS(summary_, "10 words cover 100% of the text, so the model needs 12 ids");
    QCOMPARE(finish("notes", document), "");
    QVERIFY(!chartNamed(chartsOfOutputs(document), "input: padding, %").bars.empty());
    QCOMPARE(finish("notes_whole", follow(readerOf("notes"), {{"text", {{"Buckets", 1}}}, {"split"}})), "");
  }

  void seriesAndSounds() {
    QCOMPARE(finish("river", follow(readerOf("river.csv"), {{"windows"}})), "");
    QCOMPARE(finish("calls", follow(readerOf("calls"), {{"split"}, {"spectrogram", {{"Mel bands", 12}}}})), "");
  }

  void aMaskAndBoxesStayOnTheirObject() {
    const Document plain = importScript(Workspace::script(R"(
square = tf.pad(tf.ones([12, 10, 1]), [[14, 22], [20, 18], [0, 0]])
example = (square, tf.cast(square, tf.int32), tf.constant([[14 / 48, 20 / 48, 26 / 48, 30 / 48]]))
ds = D.from_tensors(example).repeat(16).batch(16))"),
                                        workspace_.environment);
    const Document document =
        follow(plain, {{"augment", {{"Turn", 0}, {"Shift", 15}, {"Zoom", 20}, {"Brightness", 0}, {"Contrast", 0}}}});
    Run run(planDocument(document, workspace_.environment), workspace_.environment);
    Element batch;
    QVERIFY(run.next(batch));
    std::set<int> lefts;
    for (std::int64_t row = 0; row < 16; ++row) {
      std::array<int, 4> seen = {48, 48, 0, 0};
      for (int i = 0; i < 48 * 48; ++i) {
        const bool isMasked = batch.components[1].numberAt(row * 48 * 48 + i) != 0;
        const double pixel = batch.components[0].numberAt(row * 48 * 48 + i);
        QVERIFY(isMasked ? pixel >= 0.24 : pixel <= 0.51);
        if (isMasked) {
          seen = {std::min(seen[0], i / 48), std::min(seen[1], i % 48), std::max(seen[2], i / 48 + 1),
                  std::max(seen[3], i % 48 + 1)};
        }
      }
      for (int side = 0; side < 4; ++side) {
        QVERIFY(std::abs(48 * batch.components[2].numberAt(row * 4 + side) - seen.at(side)) <= 0.51);
      }
      lefts.insert(seen[1]);
    }
    QVERIFY(lefts.size() > 4);
  }

  void anOutlierLeadsToItsFile() {
    Document document = readerOf("orders.csv");
    const SurveyChart gaps = chartNamed(chartsOfOutputs(document), "Missing values");
    const auto weight = std::ranges::find(gaps.bars, "weight", &SurveyChart::Bar::label);
    QVERIFY(weight != gaps.bars.end());
    QCOMPARE(weight->shares[0], 43.0 / 300);
    document = importScript(
        Workspace::script("ds = D.list_files('pets/*/*').map(lambda path: tf.io.decode_jpeg(tf.io.read_file(path)))"),
        workspace_.environment);
    const SurveyChart sizes = chartsOfOutputs(document).at(0);
    const auto largest = std::ranges::find(sizes.bars, "90 × 90", &SurveyChart::Bar::label);
    QVERIFY(largest != sizes.bars.end());
    VERIFY_CONTAINS(largest->examples[0]->origin.toString(), "pets/bee/7.jpg");
  }

  void aRecipeThatDoesNotSuitSaysWhatItNeeds() {
    VERIFY_CONTAINS(failureOf([&] { follow(readerOf("orders.csv"), {{"augment"}}); }), "use “Prepare images” first");
    VERIFY_CONTAINS(failureOf([&] { follow(readerOf("pets"), {{"split"}, {"split"}}); }), "split already");
    VERIFY_CONTAINS(failureOf([&] { follow(newDocument(), {{"text"}}); }), "there is no data yet");
  }

  void theExportsTrainWithValidation() {
    if (qEnvironmentVariableIsEmpty("MILLRACE_PYTHON")) {
      QVERIFY(qEnvironmentVariableIsEmpty("MILLRACE_REQUIRE_TENSORFLOW"));
      QSKIP("MILLRACE_PYTHON is not set");
    }
    QProcess python;
    python.setProcessChannelMode(QProcess::MergedChannels);
    python.start(qEnvironmentVariable("MILLRACE_PYTHON"),
                 QStringList{"-B", MILLRACE_SOURCE_DIR "/tests/engine/recipes/train.py"} + exports_);
    QVERIFY(python.waitForFinished(-1) && !exports_.isEmpty());
    QVERIFY2(python.exitStatus() == QProcess::NormalExit && python.exitCode() == 0, python.readAll().right(900));
  }
};

const bool recipesSuite = addSuite<RecipesTest>("recipes");

} // namespace millrace

#include "recipes_test.moc"
