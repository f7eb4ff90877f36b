#include "app/desktop/files/examples.h"
#include "engine/stages/registry.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/inspector/code_editor.h"
#include "widgets/inspector/conflict_dialog.h"
#include "widgets/inspector/option_help.h"
#include "widgets/inspector/stage_form.h"
#include <QPushButton>
#include <QTextBlock>

namespace millrace {

namespace {

QStringList fieldsWithoutHelp(const google::protobuf::Descriptor& type) {
  QStringList names;
  for (int i = 0; i < type.field_count(); ++i) {
    const google::protobuf::FieldDescriptor& field = *type.field(i);
    if (field.message_type() != nullptr && !field.is_repeated()) {
      names << fieldsWithoutHelp(*field.message_type());
    } else if (helpForOption(field).text.empty()) {
      names << toQString(field.name());
    }
  }
  return names;
}

} // namespace

class InspectorTest : public QObject {
  Q_OBJECT

private slots:
  void everyArgumentOfEveryStageHasAField() {
    for (const StageDescriptor& descriptor : allStages()) {
      proto::Stage stage;
      stage.set_op(descriptor.op);
      StageForm form;
      form.showStage(stage, QDir());
      for (const StageParameter& parameter : descriptor.parameters) {
        QCOMPARE(form.findChild<QWidget*>(toQString(parameter.name)) != nullptr,
                 parameter.type != ParameterType::Input);
      }
    }
  }

  void everyOptionHasHelp() {
    QCOMPARE(fieldsWithoutHelp(*proto::Options::descriptor()), QStringList());
    QCOMPARE(fieldsWithoutHelp(*proto::RunOptions::descriptor()), QStringList());
  }

  void aMistakeInCodeIsMarkedOnItsLineAndUndoneInOneStep() {
    WindowDriver app;
    app.clickStage("decode");
    const QString original = app.argument("decode", "map_func");
    auto& editor = app.find<CodeEditor>("map_func");
    editor.goToLine(4);
    app.press(Qt::Key_End);
    app.press(Qt::Key_Return);
    QTest::keyClicks(&editor, "row = no_such_name");
    app.waitUntilChecked();
    QCOMPARE(editor.errorLine(), 5);
    QVERIFY(app.node("decode").problem.contains("no_such_name"));

    app.clickStage("files");
    app.clickTab("Problems");
    const auto& problems = app.find<QTableWidget>("problems");
    QTest::mouseClick(problems.viewport(), Qt::LeftButton, {}, problems.visualItemRect(problems.item(0, 1)).center());
    QCOMPARE(app.workspace().document.selection(), QStringList("decode"));
    QCOMPARE(app.window().focusWidget(), &app.find<CodeEditor>("map_func"));
    QCOMPARE(app.find<CodeEditor>("map_func").textCursor().blockNumber(), 4);

    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.find<CodeEditor>("map_func").toPlainText(), original);
    QVERIFY(!app.workspace().document.isModified());
    app.waitUntilChecked();
    QCOMPARE(app.workspace().problems().size(), 0);
  }

  void aMistakeInTheDefinitionsIsMarkedThere() {
    const WindowDriver app;
    app.clickTab("Definitions");
    app.typeInto("definitions", "SIZE = = 3");
    app.waitUntilChecked();
    QCOMPARE(app.document().definitions(), "SIZE = = 3");
    QCOMPARE(app.find<CodeEditor>("definitions").errorLine(), 1);
  }

  void textTypedForOneStageStaysWithIt() {
    const WindowDriver app;
    app.clickStage("mix");
    app.typeInto("buffer_size", "7");
    app.clickStage("ahead");
    QCOMPARE(app.argument("mix", "buffer_size"), "7");
    QCOMPARE(app.argument("ahead", "buffer_size"), "tf.data.AUTOTUNE");
  }

  void aTunableTakesTypedValuesAndUndoes() {
    WindowDriver app;
    app.clickStage("decode");
    for (const auto& [typed, source] : {std::pair("3", "3"), std::pair("autotune", "tf.data.AUTOTUNE")}) {
      app.typeInto("num_parallel_calls", typed);
      app.press(Qt::Key_Return);
      QCOMPARE(app.argument("decode", "num_parallel_calls"), source);
    }
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.find<QComboBox>("num_parallel_calls").currentText(), "3");
    app.typeInto("num_parallel_calls", "");
    app.press(Qt::Key_Return);
    QCOMPARE(app.argument("decode", "num_parallel_calls"), "");
  }

  void pickedAndTypedPathsBecomeLiterals() {
    WindowDriver app;
    app.clickStage("files");
    app.willPick(examplesDirectory().filePath("data/photos-1.tfrecord"));
    QTest::mouseClick(app.find<QLineEdit>("file_pattern").findChild<QAbstractButton*>(), Qt::LeftButton);
    QCOMPARE(app.argument("files", "file_pattern"), "\"data/photos-1.tfrecord\"");
    app.typeInto("file_pattern", "data/*.tfrecord");
    app.press(Qt::Key_Return);
    QCOMPARE(app.argument("files", "file_pattern"), "\"data/*.tfrecord\"");
  }

  void namesAreUniqueAndNeverMarkup() {
    WindowDriver app;
    app.clickStage("decode");
    app.typeInto("stageName", "batch");
    app.press(Qt::Key_Return);
    QVERIFY(app.canvas().notice().contains("already called"));
    QCOMPARE(app.find<QLineEdit>("stageName").text(), "decode");
    app.typeInto("stageName", "<h1>big</h1>");
    app.typeInto("map_func", "nothing");
    app.waitUntilChecked();
    int mentions = 0;
    for (const QLabel* label : app.window().findChildren<QLabel*>()) {
      mentions += label->text().contains("<h1>") ? 1 : 0;
      QVERIFY(!label->text().contains("<h1>") || label->textFormat() == Qt::PlainText);
      QVERIFY(!label->toolTip().contains("<h1>"));
    }
    QVERIFY(mentions > 0);
  }

  void anUnsetOptionDiffersFromFalseAndZero() {
    WindowDriver app;
    app.clickTab("Options");
    app.choose("deterministic", "false");
    app.typeInto("private_threadpool_size", "0");
    app.press(Qt::Key_Return);
    QCOMPARE(app.document().options().ShortDebugString(),
             "deterministic: false threading_options { private_threadpool_size: 0 }");
    app.typeInto("private_threadpool_size", "many");
    app.press(Qt::Key_Return);
    QVERIFY(app.canvas().notice().contains("many"));
    QCOMPARE(app.find<QLineEdit>("private_threadpool_size").text(), "0");
    app.typeInto("private_threadpool_size", "");
    app.press(Qt::Key_Return);
    app.choose("deterministic", "Unset");
    QVERIFY(!app.document().has_options());

    app.clickTab("Run options");
    app.typeInto("priority", "5");
    app.press(Qt::Key_Return);
    QCOMPARE(app.document().run_options().experimental().run_handler_pool_options().priority(), 5);
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.find<QLineEdit>("priority").text(), "");
  }

  void anOptionOutOfRangeIsAProblemWhileEditing() {
    WindowDriver app;
    app.clickTab("Options");
    app.typeInto("num_devices", "0");
    app.press(Qt::Key_Return);
    QVERIFY(app.find<QLabel>("num_devicesProblem").text().contains("at least 1"));
    app.waitUntilChecked();
    QVERIFY(app.workspace().problems().at(0).message.contains("num_devices"));
    app.press(Qt::Key_Z, Qt::ControlModifier);
    app.waitUntilChecked();
    QCOMPARE(app.workspace().problems().size(), 0);
  }

  void anExportNamesTheSettingsThatItLeavesOut() {
    WindowDriver app;
    const ScratchFolder folder;
    app.clickTab("Options");
    app.typeInto("stateful_whitelist", "RandomUniform, Other");
    app.press(Qt::Key_Return);
    app.press(Qt::Key_E, Qt::ControlModifier);
    QVERIFY(app.find<QPlainTextEdit>("exportNotes").toPlainText().contains("stateful_whitelist"));
    app.willPick(folder.path());
    app.click("exportFiles");
    QTRY_VERIFY_WITH_TIMEOUT(app.find<QLabel>("status").text().startsWith("Exported"), patienceMs);
    QVERIFY(folder.read("pipeline.py").contains("experimental_stateful_whitelist = [\"RandomUniform\", \"Other\"]"));
    QVERIFY(!folder.read("options.pbtxt").contains("stateful_whitelist"));
  }

  void anOptionsFileIsMergedByChoiceInOneStep() {
    WindowDriver app;
    const ScratchFolder folder;
    app.clickTab("Options");
    app.choose("deterministic", "false");
    app.choose("slack", "false");
    app.willPick(folder.write("team.pbtxt", "deterministic: true slack: true warm_start: true"));
    QTest::mouseClick(&app.find<QPushButton>("loadOptions"), Qt::LeftButton);
    auto& keep = app.find<QRadioButton>("Keep deterministic");
    QCOMPARE(keep.window()->findChildren<QRadioButton*>().size(), 4);
    QTest::mouseClick(&keep, Qt::LeftButton, {}, QPoint(6, keep.height() / 2));
    QTest::keyClick(keep.window(), Qt::Key_Return);
    QCOMPARE(app.document().options().ShortDebugString(), "deterministic: false slack: true warm_start: true");
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(app.document().options().ShortDebugString(), "deterministic: false slack: false");

    app.willPick(folder.write("bad.pbtxt", "slack: perhaps"));
    QTest::mouseClick(&app.find<QPushButton>("loadOptions"), Qt::LeftButton);
    QVERIFY(app.dismissMessage().contains("bad.pbtxt:1:"));
  }

  void aRunOptionsFileKeepsItsUnknownFields() {
    WindowDriver app;
    const ScratchFolder folder;
    app.clickTab("Run options");
    app.willPick(folder.write("new.pb", "\x08\x03\x98\x06\x05"));
    QTest::mouseClick(&app.find<QPushButton>("loadRunOptions"), Qt::LeftButton);
    QVERIFY(app.find<QLabel>("statusOfRunOptions").text().contains("field 99"));
    QCOMPARE(app.find<QComboBox>("trace_level").currentText(), "FULL_TRACE");
    app.typeInto("debug_tensor_watch_opts", "{ node_name: 'x' }");
    app.press(Qt::Key_Return);
    app.willPick(folder.filePath("saved.pb"));
    QTest::mouseClick(&app.find<QPushButton>("saveRunOptions"), Qt::LeftButton);
    QCOMPARE(folder.read("saved.pb"), "\x08\x03\x32\x05\x22\x03\x0a\x01x\x98\x06\x05");
  }
};

const bool inspectorSuite = addSuite<InspectorTest>("inspector");

} // namespace millrace

#include "inspector_test.moc"
