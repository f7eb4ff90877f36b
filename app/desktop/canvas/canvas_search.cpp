#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/canvas/graph_presenter.h"
#include "engine/stages/registry.h"
#include "widgets/canvas/choice_popup.h"
#include "widgets/canvas/stage_palette.h"
#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

/// Whether the stage can read such elements. `spec` is null if they are not known.
bool canRead(const StageDescriptor& stage, const ElementSpec* spec) {
  const InputCount inputs = inputCountOf(stage);
  if (inputs.most == 0 || spec == nullptr) {
    return inputs.most > 0;
  }
  if (inputs.least == 0) {
    // A reader's input brings its file names.
    return spec->leaves.size() == 1 && spec->leaves.front().dtype == DType::String &&
           spec->leaves.front().shape.rank() <= 0;
  }
  const bool hasScalar = std::ranges::any_of(spec->leaves, [](const LeafSpec& leaf) { return leaf.shape.rank() == 0; });
  return !hasScalar || (stage.flow.count != Count::Splits && stage.flow.count != Count::Regathers);
}

/// The stages that can follow `id`, or all if that is empty.
std::vector<Choice> stagesAfter(const QString& id, const Plan& plan) {
  const PlannedStage* planned = plan.findStage(id.toStdString());
  const ElementSpec* spec = planned != nullptr && planned->dataset ? &planned->dataset->spec() : nullptr;
  return stageChoices([&](const StageDescriptor& stage) { return id.isEmpty() || canRead(stage, spec); });
}

} // namespace

void CanvasPanel::offerStages(const QPointF& point, const std::optional<WireEnds>& wire) {
  const auto* popup =
      new ChoicePopup(*canvas_, canvas_->toWidget(point).toPoint(),
                      stagesAfter(wire ? wire->from : QString(), *workspace_->checks.result().plan), "stages");
  // The new stage's port goes where the loose end was let go.
  const double side = !wire ? 0 : wire->to.isEmpty() ? 1 : wire->from.isEmpty() ? -1 : 0;
  connect(popup, &ChoiceList::chosen, this,
          [this, wire, middle = point + QPointF(side * nodeSize.width() / 2, 0)](const QString& op) {
            drop(op, middle, wire);
          });
}

void CanvasPanel::offerNextStage() {
  if (const std::optional<WireEnds> wire = canvas_->selectedWire()) {
    offerStages(routeOf(canvas_->graph(), *wire).middle, wire);
    return;
  }
  const CanvasNode* node = document_->selectedStage() != nullptr ? selectedNode() : nullptr;
  const QPointF point = node != nullptr ? outputPort(*node) + QPointF(12, 0) : canvas_->pointer();
  const auto* popup =
      new ChoicePopup(*canvas_, canvas_->toWidget(point).toPoint(),
                      stagesAfter(node != nullptr ? node->id : QString(), *workspace_->checks.result().plan), "stages");
  connect(popup, &ChoiceList::chosen, this, &CanvasPanel::addStage);
}

void CanvasPanel::offerConnections() {
  const CanvasNode& from = *selectedNode();
  std::vector<WireEnds> wires;
  std::vector<Choice> choices;
  for (const CanvasNode& node : canvas_->graph().nodes) {
    const proto::Stage* stage = findDocumentStage(document_->document(), node.id.toStdString());
    const StageDescriptor* descriptor = stage != nullptr ? findStage(stage->op()) : nullptr;
    // A free input comes first, so that Enter takes it.
    for (int slot = node.id == from.id ? -1 : node.inputPorts - 1; slot >= 0; --slot) {
      const QString input = node.inputPorts > 1 ? QString(", input %1").arg(slot + 1) : QString();
      choices.push_back({.value = QString::number(wires.size()),
                         .title = node.name + input,
                         .group = "Connect to",
                         .alias = node.isTrainingJob ? QString() : node.kind,
                         .category = descriptor != nullptr ? static_cast<int>(descriptor->category) : 0});
      wires.push_back({from.id, node.id, slot});
    }
  }
  const auto* popup = new ChoicePopup(*canvas_, canvas_->toWidget(outputPort(from) + QPointF(12, 0)).toPoint(),
                                      std::move(choices), "inputs");
  connect(popup, &ChoiceList::chosen, this,
          [this, wires](const QString& index) { rewire(std::nullopt, wires.at(index.toInt())); });
}

} // namespace millrace
