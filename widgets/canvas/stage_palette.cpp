#include "widgets/canvas/stage_palette.h"

#include "engine/recipes/recipe.h"
#include "engine/stages/registry.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/common/plain_text.h"
#include <QMimeData>

namespace millrace {

namespace {

class DraggableStageList final : public QListWidget {
protected:
  QStringList mimeTypes() const override { return {stageMimeType}; }
  QMimeData* mimeData(const QList<QListWidgetItem*>& items) const override {
    auto* dragged = new QMimeData;
    dragged->setData(stageMimeType, items.front()->data(Qt::UserRole).toString().toUtf8());
    return dragged;
  }
};

QString valueOfRecipe(const PipelineRecipe& recipe) { return "recipe:" + toQString(recipe.name); }

std::vector<Choice> paletteChoices() {
  std::vector<Choice> choices;
  for (const PipelineRecipe& recipe : allRecipes()) {
    choices.push_back({.value = valueOfRecipe(recipe),
                       .title = toQString(recipe.title),
                       .group = "Recipes",
                       .alias = toQString(recipe.words),
                       .help = toQString(recipe.help),
                       .category = Choice::recipeCategory});
  }
  std::ranges::move(stageChoices(), std::back_inserter(choices));
  return choices;
}

} // namespace

std::vector<Choice> stageChoices(const std::function<bool(const StageDescriptor&)>& accepts) {
  std::vector<Choice> choices;
  for (const StageDescriptor& stage : allStages()) {
    if (!accepts || accepts(stage)) {
      choices.push_back({toQString(stage.op), toQString(stage.title), toQString(categoryTitle(stage.category)),
                         toQString(pythonNameOf(stage)), toQString(stage.help), static_cast<int>(stage.category)});
    }
  }
  return choices;
}

const PipelineRecipe* recipeOfChoice(const QString& value) {
  const auto found = std::ranges::find(allRecipes(), value, valueOfRecipe);
  return found != allRecipes().end() ? &*found : nullptr;
}

StagePalette::StagePalette() : ChoiceList(paletteChoices(), "stages", new DraggableStageList) {
  searchField().setObjectName("paletteSearch");
  list().setDragDropMode(QAbstractItemView::DragOnly);
  setMinimumWidth(150);
  connect(&list(), &QListWidget::itemDoubleClicked, this, &StagePalette::choose);
  connect(this, &ChoiceList::chosen, this, &StagePalette::stageChosen);
}

} // namespace millrace
