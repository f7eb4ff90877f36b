#include "app/desktop/canvas/canvas_panel.h"
#include "widgets/common/plain_text.h"
#include <QAction>
#include <QMenu>

namespace millrace {

void CanvasPanel::makeActions() {
  // Most keys work only on the canvas, so that typing in a form never edits the graph.
  const auto add = [this](const char* name, const QString& text, const char* keys, const std::function<void()>& command,
                          std::function<bool()> condition = {}) {
    auto* action = new QAction(text, canvas_);
    action->setObjectName(name);
    action->setShortcuts(QKeySequence::listFromString(keys));
    action->setShortcutContext(Qt::WidgetShortcut);
    canvas_->addAction(action);
    connect(action, &QAction::triggered, this, command);
    if (condition) {
      conditions_.emplace_back(action, std::move(condition));
    }
    return action;
  };
  const auto everywhere = [](QAction* action) {
    action->setShortcutContext(Qt::WindowShortcut);
    return action;
  };
  const auto anyNode = [this](bool orNote) {
    return std::ranges::any_of(document_->selection(), [&](const QString& id) {
      const CanvasNode* node = canvas_->graph().findNode(id);
      return node != nullptr ? !node->isTrainingJob : orNote;
    });
  };
  const auto hasStages = [anyNode] { return anyNode(false); };
  const auto hasItems = [anyNode] { return anyNode(true); };
  const auto hasOneItem = [this, hasItems] { return document_->selection().size() == 1 && hasItems(); };
  const auto hasOneStage = [this] { return selectedNode() != nullptr && !selectedNode()->isTrainingJob; };
  const auto first = [this] { return document_->selection().value(0); };

  editActions_ = {add(
                      "cut", "Cu&t", "Ctrl+X",
                      [this] {
                        copy();
                        remove("Cut");
                      },
                      hasItems),
                  add(
                      "copy", "&Copy", "Ctrl+C", [this] { copy(); }, hasItems),
                  add("paste", "&Paste", "Ctrl+V", [this] { paste(); }),
                  add(
                      "duplicate", "Dup&licate", "Ctrl+D; Shift+D", [this] { duplicate(); }, hasItems),
                  add(
                      "delete", "&Delete", "Del; Backspace", [this] { canvas_->requestRemoval(); },
                      [this, hasItems, first] {
                        return hasItems() || canvas_->selectedWire() || first().startsWith(toQString(outputNodeId("")));
                      }),
                  add("selectAll", "&Select all", "Ctrl+A", [this] { selectAll(); }),
                  nullptr,
                  add("quickAdd", "Add a stage &here…", "Shift+A", [this] { emit canvas_->quickAddRequested(); }),
                  add("addNext", "Add the ne&xt stage…", "Space", [this] { offerNextStage(); }),
                  add("addNote", "Add a &note", "N", [this] { addNoteAtPointer(); }),
                  nullptr,
                  add(
                      "editItem", "&Edit", "Return; Enter",
                      [this, first] {
                        if (selectedNode() != nullptr) {
                          openCode(first(), std::nullopt);
                        } else {
                          editText(first());
                        }
                      },
                      hasOneItem),
                  add(
                      "rename", "Rena&me", "F2", [this, first] { editText(first()); }, hasOneStage),
                  add(
                      "bypass", "&Bypass or restore", "B; M", [this] { toggleBypass(); }, hasStages),
                  add(
                      "addOutput", "Add as an outp&ut…", "O", [this] { nameOutput(*selectedNode()); }, hasOneStage),
                  add(
                      "ungroup", "Ungroup", "U", [this] { unfold(); },
                      [this, hasOneStage] { return hasOneStage() && selectedIds().size() > 1; }),
                  add(
                      "connect", "C&onnect to…", "C", [this] { offerConnections(); }, hasOneStage),
                  add(
                      "detach", "D&isconnect", "D", [this] { detach(); }, hasStages),
                  add(
                      "nextWire", "Select the next &wire", "W", [this] { canvas_->selectNextWire(); },
                      [this] { return selectedNode() != nullptr || canvas_->selectedWire(); }),
                  nullptr,
                  everywhere(add("arrange", "Arran&ge stages", "Ctrl+L", [this] { arrange(); }))};
  viewActions_ = {everywhere(add("zoomIn", "Zoom &in", "Ctrl++; Ctrl+=", [this] { canvas_->zoomBy(1.25); })),
                  everywhere(add("zoomOut", "Zoom &out", "Ctrl+-", [this] { canvas_->zoomBy(0.8); })),
                  everywhere(add("fit", "&Fit the pipeline", "Ctrl+0", [this] { canvas_->fit(); })),
                  add(
                      "frame", "Fit the &selection", "F", [this] { canvas_->frameSelection(); },
                      [this] { return !document_->selection().isEmpty(); }),
                  add(
                      "openInner", "Open or close the i&nner pipeline", "I", [this, first] { toggleOpen(first()); },
                      [this] { return selectedNode() != nullptr && !selectedNode()->inner.empty(); })};
}

void CanvasPanel::enableActions() {
  for (const auto& [action, condition] : conditions_) {
    action->setEnabled(condition());
  }
}

void CanvasPanel::showMenu(const QPoint& globalPosition) {
  const QStringList names =
      !document_->selection().isEmpty()
          ? QStringList{"editItem", "rename", "bypass", "openInner", "ungroup", "",          "addNext", "addOutput",
                        "connect",  "detach", "",       "cut",       "copy",    "duplicate", "delete"}
      : canvas_->selectedWire() ? QStringList{"addNext", "delete"}
                                : QStringList{"quickAdd", "addNote", "paste", "", "selectAll", "arrange", "fit"};
  auto* menu = new QMenu(this);
  menu->setObjectName("canvasMenu");
  menu->setAttribute(Qt::WA_DeleteOnClose);
  for (const QString& name : names) {
    if (name.isEmpty()) {
      menu->addSeparator();
    } else if (auto* action = canvas_->findChild<QAction*>(name); action->isEnabled()) {
      action->setShortcutVisibleInContextMenu(true);
      menu->addAction(action);
    }
  }
  menu->popup(globalPosition);
}

} // namespace millrace
