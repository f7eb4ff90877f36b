#pragma once

#include "widgets/canvas/choice_list.h"

namespace millrace {

struct StageDescriptor;

/// The stages that `accepts` accepts, or all of them, by category. Their values are their ops.
std::vector<Choice> stageChoices(const std::function<bool(const StageDescriptor&)>& accepts = {});

/// Every stage by category, with a search field. Stages are dragged from it, or chosen by double-click or Enter.
class StagePalette : public ChoiceList {
  Q_OBJECT

public:
  StagePalette();

signals:
  void stageChosen(const QString& op);
};

} // namespace millrace
