#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/inspector/code_editor.h"
#include "widgets/inspector/code_popups.h"
#include "widgets/inspector/variable_list.h"
#include <QLineEdit>
#include <QTextBlock>

namespace millrace {

namespace {

/// Opens the example's function with the cursor on a new fifth line.
CodeEditor& startNewLine(WindowDriver& app) {
  app.clickStage("decode");
  auto& editor = app.find<CodeEditor>("map_func");
  editor.goToLine(4);
  app.press(Qt::Key_End);
  app.press(Qt::Key_Return);
  return editor;
}

QStringList namesOfferedAfter(const QString& code, const QString& definitions = {}) {
  QStringList names;
  for (const CodeName& name : completionsAt(code, code.size(), definitions).names) {
    names << name.name;
  }
  return names;
}

void clickFirstProblem(const WindowDriver& app) {
  app.clickTab("Problems");
  const auto& problems = app.find<QTableWidget>("problems");
  QTest::mouseClick(problems.viewport(), Qt::LeftButton, {}, problems.visualItemRect(problems.item(0, 1)).center());
}

} // namespace

class EditorTest : public QObject {
  Q_OBJECT

private slots:
  void completionKnowsImportsDefinitionsAndLocals() {
    const QString definitions = "from tensorflow import io as files\nSIZE = 3\ndef scale(x, by=2):\n    hidden = 1\n";
    QCOMPARE(namesOfferedAfter("files.decode_jp", definitions), QStringList("decode_jpeg"));
    QCOMPARE(namesOfferedAfter("lambda x: SI", definitions), QStringList("SIZE"));
    QCOMPARE(namesOfferedAfter("hid", definitions), QStringList());
    QCOMPARE(namesOfferedAfter("scale(1, by", definitions).value(0), "by=");
    QCOMPARE(namesOfferedAfter("def f(picture):\n    pixels, b = 1, 2\n    return pi"),
             QStringList({"picture", "pixels"}));
    QVERIFY(namesOfferedAfter("lambda d: d.bat").contains("batch"));
    for (const char* literal : {"'tf.", "x # tf.", "'''\ntf.", "1."}) {
      QCOMPARE(namesOfferedAfter(literal), QStringList());
    }
    const QString call = "scale([1, len('a,(')], ";
    QCOMPARE(openCallAt(call, call.size(), definitions).value().parameter, 1);
  }

  void completesWithSignaturesAndUndoesAsOneStep() {
    WindowDriver app;
    CodeEditor& editor = startNewLine(app);
    QTest::keyClicks(&editor, "image = tf.image.flip_");
    const auto& list = app.find<CompletionPopup>();
    QCOMPARE(list.findChild<QListWidget*>()->item(0)->text(), "flip_left_right(image)");
    QVERIFY(!list.findChild<QLabel*>()->text().isEmpty());
    app.press(Qt::Key_Down);
    app.press(Qt::Key_Return);
    QVERIFY(!list.isVisible());
    QTest::keyClicks(&editor, "(");
    const auto& hint = app.find<QFrame>("signatureHint");
    QVERIFY(hint.findChild<QLabel*>()->text().contains(">image</b>"));
    QTest::keyClicks(&editor, "image)");
    QVERIFY(!hint.isVisible());
    QVERIFY(app.argument("decode", "map_func").contains("\n    image = tf.image.flip_up_down(image)\n"));

    QTest::keyClicks(&editor, " + FEA");
    QCOMPARE(list.currentName(), "FEATURES");
    app.press(Qt::Key_Escape);
    QVERIFY(!list.isVisible() && editor.hasFocus());
    app.press(Qt::Key_Space, Qt::ControlModifier);
    QVERIFY(list.isVisible());
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QVERIFY(!app.workspace().document.isModified());
    QCOMPARE(editor.textCursor().blockNumber(), 3);
  }

  void theDefinitionsIndentThemselves() {
    WindowDriver app;
    app.clickTab("Definitions");
    app.typeInto("definitions", "def f(x):");
    for (const char* line : {"return x", "N = 1"}) {
      app.press(Qt::Key_Return);
      QTest::keyClicks(&app.find<CodeEditor>("definitions"), line);
    }
    QCOMPARE(app.document().definitions(), "def f(x):\n    return x\nN = 1");
  }

  void anErrorIsUnderlinedAtItsColumnAndJumpedTo() {
    WindowDriver app;
    CodeEditor& editor = startNewLine(app);
    QTest::keyClicks(&editor, "n = 1 + no_such");
    app.waitUntilChecked();
    QCOMPARE(editor.extraSelections().value(1).cursor.selectedText(), "no_such");
    QVERIFY(editor.explanationAt(editor.cursorRect().center()).contains("no_such"));
    app.clickStage("files");
    clickFirstProblem(app);
    QCOMPARE(app.find<CodeEditor>("map_func").textCursor().positionInBlock(), 12);
  }

  void variablesShowTheirTypesAndSamples() {
    const WindowDriver app;
    app.clickStage("decode");
    const auto& variables = app.find<VariableList>();
    QCOMPARE(variables.findItems("image: uint8 [?, ?, 3] = ", Qt::MatchStartsWith).size(), 1);
    auto& editor = app.find<CodeEditor>("map_func");
    editor.goToLine(5, 7);
    QVERIFY(editor.explanationAt(editor.cursorRect().center()).startsWith("image: float32 [224, 224, 3] = "));
    QTest::keyClick(&editor, Qt::Key_Up);
    QVERIFY(app.find<QLabel>("fieldHelp").text().startsWith("image: uint8"));
    editor.goToLine(5, 24);
    QVERIFY(editor.explanationAt(editor.cursorRect().center()).startsWith("resize(images, size"));
  }

  void theGutterShowsLineCostsAndDimsStaleOnes() {
    CodeEditor editor("code");
    editor.setCode("a = 1\nb = 2");
    editor.show();
    auto* gutter = editor.findChild<QWidget*>("gutter");
    const int plainWidth = gutter->width();
    editor.setLineCosts({{2, {0.76, "76%"}}}, false);
    const QImage fresh = gutter->grab().toImage();
    QVERIFY(gutter->width() > plainWidth);
    editor.setLineCosts({{2, {0.76, "76%"}}}, true);
    QVERIFY(gutter->grab().toImage() != fresh);
    editor.setLineCosts({}, false);
    QCOMPARE(gutter->width(), plainWidth);
  }

  void aFieldIsCheckedWhileTypedInAndUndoesAsOneStep() {
    WindowDriver app;
    app.clickStage("batch");
    app.typeInto("batch_size", "-16");
    app.waitUntilChecked();
    QVERIFY(app.workspace().problemOf("batch") != nullptr);
    app.clickStage("files");
    clickFirstProblem(app);
    QCOMPARE(app.window().focusWidget()->objectName(), "batch_size");
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QVERIFY(!app.workspace().document.isModified());
    app.typeInto("batch_size", "128");
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.find<QLineEdit>("batch_size").text(), "32");
  }

  void aFileFieldCountsWhatMatches() {
    const ScratchFolder folder;
    folder.write("a.txt", QByteArray(300, 'a'));
    folder.write("b.txt", QByteArray(200, 'b'));
    const WindowDriver app(
        folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.list_files('a.txt', name='files')\n"));
    app.clickStage(QString::fromStdString(app.document().output()));
    const auto& tally = app.find<QLabel>("fileTally");
    QTRY_COMPARE_WITH_TIMEOUT(tally.text(), "1 file matches · 300 B", patienceMs);
    app.typeInto("file_pattern", "*.txt");
    QTRY_COMPARE_WITH_TIMEOUT(tally.text(), "2 files match · 500 B", patienceMs);
    QCOMPARE(app.find<QLineEdit>("file_pattern").text(), "*.txt");
    app.typeInto("file_pattern", "'*.' + 'csv'");
    QTRY_COMPARE_WITH_TIMEOUT(tally.text(), "No files match", patienceMs);
  }

  void warningsNameTheirStages() {
    const ScratchFolder folder;
    folder.write("marked.csv", "\xef\xbb\xbfx,y\n1,2\n");
    const WindowDriver app(folder.write(
        "p.py", "import tensorflow as tf\n"
                "all = tf.data.experimental.make_csv_dataset('marked.csv', 1, num_epochs=1).shuffle(4, name='mix')\n"
                "ds = all.take(1, name='head').concatenate(all.skip(1, name='rest'))\n"));
    const auto& stages = app.document().stages();
    const QString mix = QString::fromStdString(std::ranges::find(stages, "mix", &proto::Stage::name)->id());
    const auto warningIn = [&](const QString& stageId) {
      const auto& problems = app.workspace().problems();
      const auto found = std::ranges::find_if(
          problems, [&](const ProblemEntry& problem) { return problem.isWarning && problem.stageId == stageId; });
      return found != problems.end() ? found->message : QString();
    };
    QVERIFY(warningIn(mix).contains("overlap"));
    QVERIFY(app.workspace().problemOf(mix) == nullptr);
    QVERIFY(warningIn(QString::fromStdString(app.document().stages(0).id())).contains("byte order mark"));
  }
};

const bool editorSuite = addSuite<EditorTest>("editor");

} // namespace millrace

#include "editor_test.moc"
