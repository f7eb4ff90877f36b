#include "app/desktop/files/examples.h"
#include "tests/desktop/window_driver.h"
#include "tests/suites.h"
#include "widgets/elements/elements_view.h"
#include "widgets/inspector/code_editor.h"
#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QPushButton>
#include <QSettings>

namespace millrace {

namespace {

QString copyOfPhotoRecords(const ScratchFolder& folder) {
  QDir(folder.path()).mkdir("shards");
  for (const QFileInfo& file : QDir(examplesDirectory().filePath("data")).entryInfoList({"photos-*"})) {
    QFile::copy(file.filePath(), folder.filePath("shards/" + file.fileName()));
  }
  return folder.filePath("shards");
}

/// Counts what a user does: each drop, click, shortcut or Enter, and each run of typed text.
class GestureCounter final : public QObject {
public:
  GestureCounter() { qApp->installEventFilter(this); }
  int count = 0;

private:
  bool eventFilter(QObject* watched, QEvent* event) override {
    const auto* key = event->type() == QEvent::KeyRelease ? static_cast<QKeyEvent*>(event) : nullptr;
    if (key != nullptr && key->key() != Qt::Key_Control && key->key() != Qt::Key_Shift &&
        key->timestamp() != lastKey_) {
      lastKey_ = key->timestamp();
      const bool isText = key->key() < Qt::Key_Escape && !key->modifiers().testFlag(Qt::ControlModifier);
      count += isText && isTyping_ ? 0 : 1;
      isTyping_ = isText;
    } else if (watched->isWindowType() &&
               (event->type() == QEvent::Drop || event->type() == QEvent::MouseButtonPress)) {
      ++count;
      isTyping_ = false;
    }
    return false;
  }

  quint64 lastKey_ = 0;
  bool isTyping_ = false;
};

} // namespace

class StartingTest : public QObject {
  Q_OBJECT

private slots:
  void aFolderOfRecordsBecomesPreviewedBatchesInTenGestures() {
    const ScratchFolder folder;
    const QString shards = copyOfPhotoRecords(folder);
    WindowDriver app;
    const GestureCounter gestures;
    const auto type = [&](const QString& text) {
      for (const QChar letter : text) {
        QTest::keyClick(app.window().windowHandle(), letter.toLatin1());
      }
    };
    app.drop({shards}, app.canvas());
    QTRY_VERIFY_WITH_TIMEOUT(app.window().isWindowModified(), patienceMs);
    const ElementPreview& preview = app.workspace().previews.preview();
    QTRY_VERIFY_WITH_TIMEOUT(preview.stageName == toQString(app.workspace().document.selectedStage()->name()) &&
                                 preview.hasImages(),
                             patienceMs);
    app.press(Qt::Key_K, Qt::ControlModifier);
    type("batch");
    app.press(Qt::Key_Return);
    QVERIFY2(app.chain().endsWith(" batch"), qPrintable(app.chain()));
    QTRY_VERIFY_WITH_TIMEOUT(preview.stageName == "batch" && preview.hasImages(), patienceMs);
    QVERIFY(app.find<ElementsView>().isVisible());
    QCOMPARE(app.workspace().problems().size(), 0);
    QCOMPARE(gestures.count, 4);
    QVERIFY(app.profile().elements > 0);
  }

  void droppedDataJoinsADocumentAsOneUndoStep() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("p.py", "import tensorflow as tf\nds = tf.data.Dataset.range(3)\n"));
    const std::string before = app.document().SerializeAsString();
    app.drop({folder.write("t.csv", "a;b\n1;x\n2;y\n")}, app.canvas());
    QTRY_VERIFY_WITH_TIMEOUT(app.document().stages_size() > 1, patienceMs);
    QCOMPARE(app.workspace().document.selectedStage()->id(), app.document().stages().rbegin()->id());
    QTRY_COMPARE_WITH_TIMEOUT(app.workspace().previews.preview().samples.size(), 2, patienceMs);
    app.press(Qt::Key_Z, Qt::ControlModifier);
    QVERIFY(app.document().SerializeAsString() == before);
  }

  void aFolderWithoutDataIsNamedAndNothingChanges() {
    const ScratchFolder folder;
    QDir(folder.path()).mkdir("void");
    WindowDriver app;
    app.drop({folder.filePath("void")}, app.canvas());
    QVERIFY(app.dismissMessage().contains("Cannot build a reader for void"));
    QCOMPARE(app.document().stages_size(), 7);
  }

  void dataComesFromTheKeyboardOrTheCommandLine() {
    const ScratchFolder folder;
    const QString shards = copyOfPhotoRecords(folder);
    WindowDriver started(shards + '/');
    QVERIFY(started.chain().startsWith("files"));
    WindowDriver app;
    app.willPick(shards);
    app.press(Qt::Key_O, Qt::ControlModifier | Qt::ShiftModifier);
    QTRY_VERIFY_WITH_TIMEOUT(app.document().SerializeAsString() == started.document().SerializeAsString(), patienceMs);
  }

  void theWelcomeViewOpensExamplesRecentFilesAndDrops() {
    const ScratchFolder folder;
    WindowDriver app(folder.write("a&b.py", "import tensorflow as tf\nds = tf.data.Dataset.range(3, name='few')\n"));
    const auto opens = [&](const QString& title) {
      WindowDriver::waitUntil([&] { return app.window().windowTitle().startsWith(title); }, title);
      return !app.window().findChild<WelcomeView*>()->isVisible();
    };
    app.press(Qt::Key_W, Qt::ControlModifier);
    app.click("example Cities");
    QVERIFY(opens("cities.millrace"));
    app.click("tool welcome");
    app.click("recent a&b.py");
    QVERIFY(opens("a&b.py"));
    app.click("tool welcome");
    app.drop({defaultExamplePath()}, app.find<WelcomeView>());
    QVERIFY(opens("photos.millrace"));
    app.click("tool welcome");
    app.willPick(folder.filePath("a&b.py"));
    app.click("welcome import");
    QVERIFY(opens("a&b.py"));
    app.click("tool welcome");
    app.click("welcome new");
    QVERIFY(opens("Untitled"));
    app.click("tool welcome");
    app.drop({copyOfPhotoRecords(folder)}, app.find<WelcomeView>());
    QTRY_VERIFY_WITH_TIMEOUT(app.chain().startsWith("files"), patienceMs);
    QVERIFY(opens("Untitled"));
  }

  void withoutArgumentsF5ProfilesTheExample() {
    for (const bool hasRecentFiles : {false, true}) {
      WindowDriver app(examplesDirectory().filePath("cities.millrace"));
      QSettings().setValue("recentFiles", hasRecentFiles ? QStringList{defaultExamplePath()} : QStringList());
      app.window().openAtStart({});
      QTRY_VERIFY_WITH_TIMEOUT(app.window().windowTitle().startsWith("photos"), patienceMs);
      QCOMPARE(app.window().findChild<WelcomeView*>()->isVisible(), hasRecentFiles);
      app.press(Qt::Key_F5);
      QVERIFY(app.workspace().profiles.isRunning());
      QVERIFY(!app.window().findChild<WelcomeView*>()->isVisible());
    }
  }

  void pastedCodeShowsItsProblemsAndImports() {
    WindowDriver app;
    QApplication::clipboard()->setText("ds = tf.data.Dataset.range(9).batch(2");
    QStringList outcomes;
    app.whenDialogShows([&](const QWidget* dialog) {
      if (dialog == nullptr) {
        return false;
      }
      const auto& outcome = app.find<QLabel>("pasteOutcome");
      auto& code = app.find<CodeEditor>("pastedCode");
      WindowDriver::waitUntil([&] { return code.errorLine() > 0; }, "the error");
      outcomes << outcome.text();
      QTest::keyClicks(&code, ").take(nothing)");
      WindowDriver::waitUntil([&] { return app.find<QLabel>("pasteProblems").text().contains("nothing"); }, "the name");
      for (int i = 0; i < 8; ++i) {
        QTest::keyClick(&code, Qt::Key_Backspace);
      }
      QTest::keyClicks(&code, "3)");
      WindowDriver::waitUntil([&] { return app.find<QPushButton>("importPasted").isEnabled(); }, "the import");
      outcomes << outcome.text();
      app.click("importPasted");
      return true;
    });
    app.press(Qt::Key_V, Qt::ControlModifier | Qt::ShiftModifier);
    QCOMPARE(outcomes, QStringList({"Line 3 cannot be imported.", "Found 3 stages."}));
    QCOMPARE(app.chain(), "range batch take");
    QVERIFY(app.window().isWindowModified());
  }
};

const bool startingSuite = addSuite<StartingTest>("starting");

} // namespace millrace

#include "starting_test.moc"
