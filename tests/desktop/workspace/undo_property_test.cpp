#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/files/examples.h"
#include "engine/document/document_edits.h"
#include "engine/stages/registry.h"
#include "tests/suites.h"
#include <QApplication>
#include <QClipboard>
#include <QTest>
#include <random>

namespace millrace {

namespace {

/// Makes one random edit at a time on a real canvas.
class RandomEditor {
public:
  RandomEditor(OpenDocument& document, CanvasPanel& panel, unsigned seed)
      : document_(document), canvas_(panel.canvas()), random_(seed) {}

  void edit() {
    press(Qt::Key_0, Qt::ControlModifier);
    const QString id = anyOf(itemIds(canvas_.graph()));
    document_.select(below(5) == 0 ? QStringList{id, anyOf(itemIds(canvas_.graph()))} : QStringList{id});
    const CanvasNode node = anyOf(canvas_.graph().nodes);
    const QString title = QString::fromStdString(anyOf(allStages()).title);
    const QPointF anywhere = canvas_.toGraph(QPointF(below(canvas_.width()), below(canvas_.height())));
    const QPointF onAWire =
        canvas_.graph().wires.empty() ? anywhere : routeOf(canvas_.graph(), anyOf(canvas_.graph().wires).ends).middle;
    const QList<std::function<void()>> edits = {
        [&] {
          press(Qt::Key_Space);
          answer(title);
        },
        [&] {
          QTest::mouseDClick(&canvas_, Qt::LeftButton, {},
                             canvas_.toWidget(below(2) == 0 ? anywhere : onAWire).toPoint());
          answer(title);
        },
        [&] {
          drag(outputPort(node), anywhere);
          answer(title);
        },
        [&] {
          drag(outputPort(node), nodeRect(anyOf(canvas_.graph().nodes)).center());
          answer(title);
        },
        [&] {
          drag(inputPort(node, 0), anywhere);
          answer(title);
        },
        [&] { drag(itemRect(canvas_.graph(), id).center(), onAWire); },
        [&] {
          press(Qt::Key_C);
          answer(node.name);
        },
        [&] {
          press(Qt::Key_W);
          press(Qt::Key_Delete);
        },
        [&] { press(Qt::Key_Delete); },
        [&] { press(Qt::Key_B); },
        [&] { press(Qt::Key_D); },
        [&] { press(Qt::Key_I); },
        [&] { press(Qt::Key_D, Qt::ControlModifier); },
        [&] { press(Qt::Key_X, Qt::ControlModifier); },
        [&] {
          press(Qt::Key_C, Qt::ControlModifier);
          press(Qt::Key_V, Qt::ControlModifier);
        },
        [&] { press(Qt::Key_Down, Qt::ControlModifier); },
        [&] { press(Qt::Key_L, Qt::ControlModifier); },
        [&] {
          press(Qt::Key_F2);
          answer(below(3) == 0 ? node.name : QString("s%1").arg(below(99)));
        },
        [&] {
          press(Qt::Key_N);
          answer(title);
        },
        [&] {
          selectANote();
          press(Qt::Key_Return);
          answer(title);
        },
        [&] {
          selectANote();
          press(Qt::Key_Right, Qt::AltModifier);
        },
        [&] { editAsAFormDoes(); }};
    anyOf(edits)();
  }

private:
  int below(qsizetype count) { return static_cast<int>(random_() % count); }
  template <class Items> typename Items::value_type anyOf(const Items& items) {
    return items[below(std::ssize(items))];
  }

  void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
    QTest::keyClick(canvas_.window()->windowHandle(), key, modifiers);
  }

  void drag(const QPointF& from, const QPointF& to) {
    QTest::mousePress(&canvas_, Qt::LeftButton, {}, canvas_.toWidget(from).toPoint());
    QTest::mouseMove(&canvas_, canvas_.toWidget(to).toPoint());
    QTest::mouseRelease(&canvas_, Qt::LeftButton, {}, canvas_.toWidget(to).toPoint());
  }

  /// Answers the popup or the editor, if one has opened.
  void answer(const QString& text) {
    if (!canvas_.hasFocus()) {
      QTest::keyClicks(QApplication::focusWidget(), text);
      press(Qt::Key_Return);
      press(Qt::Key_Escape);
    }
  }

  void selectANote() {
    if (!canvas_.graph().notes.empty()) {
      document_.select({anyOf(canvas_.graph().notes).id});
    }
  }

  void editAsAFormDoes() {
    document_.edit("Form", [&](Document& document) {
      const int kind = below(3);
      if (kind == 0 && !document.stages().empty()) {
        setArgument(document, anyOf(document.stages()).id(), "seed", below(2) == 0 ? "" : "FEATURES");
      } else if (kind == 1) {
        *document.mutable_definitions() += "\nFEATURES = " + std::to_string(below(9));
      } else {
        document.mutable_options()->set_deterministic(below(2) == 0);
      }
    });
  }

  OpenDocument& document_;
  CanvasView& canvas_;
  std::mt19937 random_;
};

} // namespace

class UndoPropertyTest : public QObject {
  Q_OBJECT

private slots:
  void randomEditsAreSingleStepsThatUndoExactly() {
    Workspace workspace;
    CanvasPanel panel(workspace);
    panel.resize(1000, 700);
    panel.show();
    panel.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&panel));
    panel.canvas().setFocus();
    QUndoStack& history = workspace.document.history();
    const auto bytes = [&] {
      return printDocument(workspace.document.document()) + workspace.document.document().SerializeAsString();
    };
    const std::filesystem::path example = defaultExamplePath().toStdString();
    QSet<QString> kinds;
    for (unsigned seed = 1; seed <= 6; ++seed) {
      workspace.document.replace(loadDocument(example), {.baseDirectory = example.parent_path()});
      RandomEditor editor(workspace.document, panel, seed);
      std::vector<std::string> versions = {bytes()};
      for (int step = 0; step < 90; ++step) {
        editor.edit();
        if (bytes() != versions.back()) {
          versions.push_back(bytes());
          kinds << history.undoText();
        }
        QCOMPARE(history.index() + 1, std::ssize(versions));
        std::set<std::string> names;
        const Document saved = parseDocument(printDocument(workspace.document.document()), "edited");
        for (const proto::Stage& stage : saved.stages()) {
          QVERIFY(names.insert(stage.name()).second);
        }
      }
      for (const auto& [move, count] :
           {std::pair(&QUndoStack::undo, history.count()), std::pair(&QUndoStack::redo, history.count())}) {
        for (int step = 0; step < count; ++step) {
          (history.*move)();
          QVERIFY2(bytes() == versions[history.index()],
                   qPrintable(QString("seed %1, step %2").arg(seed).arg(history.index())));
        }
      }
    }
    for (const char* kind :
         {"Move", "Insert stage", "Nudge", "Connect", "Disconnect", "Delete", "Bypass", "Cut", "Paste", "Duplicate",
          "Arrange", "Rename", "Add note", "Edit note", "Resize note", "Form"}) {
      QVERIFY2(kinds.contains(kind), kind);
    }
    QVERIFY(std::ranges::any_of(allStages(), [&](const StageDescriptor& stage) {
      return kinds.contains("Add " + QString::fromStdString(stage.op));
    }));
  }
};

const bool undoPropertySuite = addSuite<UndoPropertyTest>("undo_property");

} // namespace millrace

#include "undo_property_test.moc"
