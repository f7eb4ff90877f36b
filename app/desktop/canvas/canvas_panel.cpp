#include "app/desktop/canvas/canvas_panel.h"

#include "app/desktop/canvas/graph_presenter.h"
#include "app/desktop/canvas/stage_placement.h"
#include "app/desktop/tools/recipe_dialog.h"
#include "app/desktop/workspace/banner_presenter.h"
#include "engine/document/bypass.h"
#include "engine/document/groups.h"
#include "engine/document/note_edits.h"
#include "engine/stages/registry.h"
#include "widgets/canvas/canvas_image.h"
#include "widgets/canvas/stage_palette.h"
#include "widgets/common/plain_text.h"
#include <QVBoxLayout>

namespace millrace {

namespace {

void setNotePoint(proto::Point& point, double x, double y) {
  point.set_x(qRound(x));
  point.set_y(qRound(y));
}

} // namespace

CanvasPanel::CanvasPanel(Workspace& workspace)
    : workspace_(&workspace), document_(&workspace.document), banner_(new VerdictBanner), canvas_(new CanvasView) {
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  layout->addWidget(banner_);
  layout->addWidget(canvas_, 1);
  makeActions();

  canvas_->setConnectionQuery([this](const WireEnds& wire) {
    return toQString(connectionRefusal(document_->document(), documentWire(wire)).value_or(""));
  });
  connect(canvas_, &CanvasView::selectionRequested, this, [this](const QStringList& ids) {
    document_->select(ids);
    enableActions();
  });
  connect(canvas_, &CanvasView::stageDropped, this, &CanvasPanel::drop);
  connect(canvas_, &CanvasView::moveRequested, this, &CanvasPanel::moveSelection);
  connect(canvas_, &CanvasView::nudgeRequested, this, [this](const QPointF& offset, bool repeats) {
    document_->edit(
        "Nudge", [&](Document& document) { moveItems(document, selectedIds(), offset.toPoint()); }, repeats);
  });
  connect(canvas_, &CanvasView::resizeRequested, this, &CanvasPanel::resizeNote);
  connect(canvas_, &CanvasView::rewireRequested, this, &CanvasPanel::rewire);
  connect(canvas_, &CanvasView::wireReleased, this,
          [this](const WireEnds& wire, const QPointF& point) { offerStages(point, wire); });
  connect(canvas_, &CanvasView::quickAddRequested, this,
          [this] { offerStages(canvas_->pointer(), canvas_->wireAt(canvas_->pointer())); });
  connect(canvas_, &CanvasView::textEditRequested, this, &CanvasPanel::editText);
  connect(canvas_, &CanvasView::toggleRequested, this, &CanvasPanel::toggleOpen);
  connect(canvas_, &CanvasView::innerStageChosen, this, [this](const QString& id, int index) { openCode(id, index); });
  connect(canvas_, &CanvasView::removalRequested, this, [this] { remove("Delete"); });
  connect(canvas_, &CanvasView::menuRequested, this, &CanvasPanel::showMenu);
  connect(canvas_, &CanvasView::themeChanged, this, &CanvasPanel::refresh);
  connect(banner_, &VerdictBanner::stageRequested, this, &CanvasPanel::showStage);

  connect(document_, &OpenDocument::replaced, this, [this] {
    openStages_.clear();
    canvas_->cancelEditing();
    canvas_->fit();
  });
  connect(document_, &OpenDocument::editRefused, canvas_, &CanvasView::showNotice);
  connect(document_, &OpenDocument::selectionChanged, this, [this] {
    canvas_->setSelection(document_->selection());
    enableActions();
  });
  connect(document_, &OpenDocument::changed, this, &CanvasPanel::refresh);
  connect(&workspace, &Workspace::problemsChanged, this, &CanvasPanel::refresh);
  connect(&workspace.checks, &CheckController::checked, this, &CanvasPanel::refresh);
  connect(&workspace.profiles, &ProfileController::updated, this, &CanvasPanel::refresh);
}

void CanvasPanel::refresh() {
  canvas_->setGraph(presentGraph(*workspace_, openStages_));
  banner_->setMessage(presentBanner(*workspace_));
  enableActions();
}

std::set<std::string> CanvasPanel::selectedIds() const {
  std::set<std::string> ids;
  for (const QString& id : document_->selection()) {
    ids.insert(id.toStdString());
    // A folded group is moved, copied and deleted as a whole.
    if (const CanvasNode* node = canvas_->graph().findNode(id)) {
      for (const InnerStage& inner : node->inner) {
        ids.insert((inner.stageId.isEmpty() ? id : inner.stageId).toStdString());
      }
    }
  }
  return ids;
}

Wire CanvasPanel::documentWire(const WireEnds& wire) const {
  const auto [to, slot] = unfoldedInput(document_->document(), wire.to.toStdString(), wire.slot);
  return {wire.from.toStdString(), to, slot};
}

void CanvasPanel::unfold() {
  document_->edit("Ungroup", [&](Document& document) {
    ungroup(document, document_->selection().value(0).toStdString());
    arrangeItems(document);
  });
}

void CanvasPanel::nameOutput(const CanvasNode& node) {
  const QPointF place = node.position + QPointF(stageColumnPitch, 0);
  canvas_->editText({node.position + QPointF(4, 4), QSizeF(nodeSize.width() - 8, 32)}, "validation", false,
                    [this, place, id = node.id.toStdString()](const QString& name) {
                      document_->edit("Add output", [&](Document& document) {
                        placeOutput(document, addOutput(document, name.trimmed().toStdString(), id),
                                    documentPoint(canvas_->graph(), place));
                      });
                    });
}

const CanvasNode* CanvasPanel::selectedNode() const {
  return document_->selection().size() == 1 ? canvas_->graph().findNode(document_->selection().front()) : nullptr;
}

void CanvasPanel::saveImage(const QString& path) { saveGraphImage(canvas_->graph(), path); }

void CanvasPanel::showStage(const QString& id) {
  document_->select({id});
  const std::map<std::string, std::string> folded = foldedStages(document_->document());
  canvas_->reveal(folded.contains(id.toStdString()) ? toQString(folded.at(id.toStdString())) : id);
}

void CanvasPanel::openRecipe(const PipelineRecipe& recipe) {
  auto* dialog = new RecipeDialog(*document_, recipe, window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &QDialog::accepted, this, [this] {
    document_->select({});
    canvas_->fit();
  });
  dialog->open();
}

void CanvasPanel::addStage(const QString& op) {
  if (const PipelineRecipe* recipe = recipeOfChoice(op)) {
    openRecipe(*recipe);
    return;
  }
  if (const std::optional<WireEnds> wire = canvas_->selectedWire()) {
    drop(op, routeOf(canvas_->graph(), *wire).middle, wire);
    return;
  }
  const proto::Stage* selected = document_->selectedStage();
  const std::string after = selected != nullptr ? selected->id() : "";
  std::string id;
  if (document_->edit("Add " + op,
                      [&](Document& document) { id = appendStage(document, stageNamed(op.toStdString()), after); })) {
    showStage(toQString(id));
  }
}

void CanvasPanel::drop(const QString& op, const QPointF& point, const std::optional<WireEnds>& wire) {
  if (const PipelineRecipe* recipe = recipeOfChoice(op)) {
    openRecipe(*recipe);
    return;
  }
  if (!wire || wire->from.isEmpty() || wire->to.isEmpty()) {
    canvas_->holdStill();
  }
  const QPoint position = documentPoint(canvas_->graph(), point - QRectF({}, nodeSize).center()) / 10 * 10;
  std::string id;
  if (document_->edit("Add " + op, [&](Document& document) {
        id = dropStage(document, stageNamed(op.toStdString()), position,
                       wire ? std::optional(documentWire(*wire)) : std::nullopt);
      })) {
    showStage(toQString(id));
  }
}

void CanvasPanel::moveSelection(const QStringList& ids, const QPointF& offset, const std::optional<WireEnds>& target) {
  document_->edit(target ? "Insert stage" : "Move", [&](Document& document) {
    moveItems(document, selectedIds(), offset.toPoint());
    if (target) {
      insertStage(document, ids.front().toStdString(), documentWire(*target));
    }
  });
}

void CanvasPanel::rewire(const std::optional<WireEnds>& removed, const std::optional<WireEnds>& added) {
  document_->edit(added ? "Connect" : "Disconnect", [&](Document& document) {
    // Connecting first keeps the slots numbered as the user saw them.
    if (added) {
      connectWire(document, documentWire(*added));
    }
    if (removed) {
      disconnectWire(document, documentWire(*removed));
    }
  });
}

void CanvasPanel::remove(const QString& title) {
  document_->edit(title, [&](Document& document) { removeItems(document, selectedIds()); });
}

void CanvasPanel::toggleBypass() {
  const std::set<std::string> ids = selectedIds();
  const bool restores = std::ranges::any_of(document_->document().stages(), [&](const proto::Stage& stage) {
    return stage.bypassed() && ids.contains(stage.id());
  });
  document_->edit(restores ? "End bypass" : "Bypass", [&](Document& document) {
    for (proto::Stage& stage : *document.mutable_stages()) {
      if (!ids.contains(stage.id())) {
        continue;
      }
      if (const auto refusal = restores ? std::nullopt : bypassRefusal(stage)) {
        invalid("{}", *refusal);
      }
      stage.set_bypassed(!restores);
    }
  });
}

void CanvasPanel::detach() {
  document_->edit("Disconnect", [&](Document& document) {
    for (const std::string& id : selectedIds()) {
      if (findDocumentStage(document, id) != nullptr) {
        detachStage(document, id);
      }
    }
  });
}

void CanvasPanel::editText(const QString& id) {
  canvas_->reveal(id);
  const std::string key = id.toStdString();
  if (const CanvasNote* note = canvas_->graph().findNote(id)) {
    canvas_->editText(note->box, note->text, true, [this, key](const QString& text) {
      document_->edit("Edit note", [&](Document& document) {
        if (text.isEmpty()) {
          removeNote(document, key);
        } else {
          noteToEdit(document, key).set_text(text.toStdString());
        }
      });
    });
  } else if (const CanvasNode* node = canvas_->graph().findNode(id); node != nullptr && !node->isTrainingJob) {
    canvas_->editText({node->position + QPointF(4, 4), QSizeF(nodeSize.width() - 8, 32)}, node->name, false,
                      [this, key](const QString& name) {
                        document_->edit("Rename",
                                        [&](Document& document) { renameStage(document, key, name.toStdString()); });
                      });
  }
}

void CanvasPanel::addNoteAtPointer() {
  const QRectF box(canvas_->pointer().toPoint() / 10 * 10, QSizeF(220, 80));
  canvas_->holdStill();
  // The note exists once it has a text, so that adding it is one step.
  canvas_->editText(box, {}, true, [this, box](const QString& text) {
    if (text.isEmpty()) {
      return;
    }
    proto::Note note;
    note.set_text(text.toStdString());
    const QPoint position = documentPoint(canvas_->graph(), box.topLeft());
    setNotePoint(*note.mutable_position(), position.x(), position.y());
    setNotePoint(*note.mutable_size(), box.width(), box.height());
    std::string id;
    document_->edit("Add note", [&](Document& document) { id = addNote(document, note); });
    document_->select({toQString(id)});
  });
}

void CanvasPanel::resizeNote(const QString& id, const QSizeF& size) {
  document_->edit("Resize note", [&](Document& document) {
    setNotePoint(*noteToEdit(document, id.toStdString()).mutable_size(), size.width(), size.height());
  });
}

void CanvasPanel::toggleOpen(const QString& id) {
  if (!openStages_.remove(id)) {
    openStages_.insert(id);
  }
  refresh();
}

void CanvasPanel::openCode(const QString& id, std::optional<int> innerIndex) {
  const proto::Stage* stage = findDocumentStage(document_->document(), id.toStdString());
  if (stage == nullptr || !codeOpener_) {
    return;
  }
  ProblemEntry place{.stageId = id,
                     .argument = stage->arguments().empty() ? QString() : toQString(stage->arguments(0).name()),
                     .line = 1};
  if (innerIndex) {
    const InnerStage& inner = canvas_->graph().findNode(id)->inner.at(*innerIndex);
    if (!inner.stageId.isEmpty()) {
      document_->select({inner.stageId});
      return;
    }
    place.argument = inner.argument;
    place.isInDefinitions = inner.argument.isEmpty();
    place.line = inner.line;
  }
  document_->select({id});
  codeOpener_(place);
}

void CanvasPanel::arrange() {
  document_->edit("Arrange", arrangeItems);
  canvas_->fit();
}

void CanvasPanel::selectAll() { document_->select(itemIds(canvas_->graph())); }

} // namespace millrace
