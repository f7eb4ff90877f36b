#pragma once

#include "widgets/common/empty_state.h"
#include "widgets/data/survey_cards.h"
#include <QProgressBar>

class QScrollArea;

namespace millrace {

/// Surveys side by side in charts, and an example from the bar that was chosen.
class SurveyView : public EmptyState {
public:
  SurveyView();
  /// Also while they are under way.
  void setSurveys(const std::vector<Survey>& surveys);

protected:
  void changeEvent(QEvent* event) override;

private:
  QWidget* makeExampleCard();
  void showLegend();
  void showExample(const SurveyCards::Place& place);

  QStringList names_;
  QStringList extents_;
  QLabel* legend_;
  QProgressBar* progress_;
  SurveyCards* cards_;
  QScrollArea* scroller_;
  QLabel* picture_;
  QLabel* example_;
};

} // namespace millrace
