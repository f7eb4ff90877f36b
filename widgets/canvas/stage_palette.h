#pragma once

#include "widgets/canvas/choice_list.h"

namespace millrace {

struct PipelineRecipe;
struct StageDescriptor;

/// The stages that `accepts` accepts, or all of them, by category. Their values are their ops.
std::vector<Choice> stageChoices(const std::function<bool(const StageDescriptor&)>& accepts = {});

/// Null if that choice of the palette is a stage.
const PipelineRecipe* recipeOfChoice(const QString& value);

/// The recipes and every stage by category, with a search field. They are dragged from it, or chosen by double-click or
/// Enter.
class StagePalette : public ChoiceList {
  Q_OBJECT

public:
  StagePalette();

signals:
  void stageChosen(const QString& op);
};

} // namespace millrace
