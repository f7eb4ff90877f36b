#pragma once

#include "engine/tuning/advice.h"
#include "widgets/advice/change_view.h"
#include <QLabel>
#include <QTableWidget>

namespace millrace {

struct ShownAdvice {
  Advice advice;
  PipelineChange change;
};

/// A list of advice and, for the chosen item, its evidence and the change that it makes.
class AdviceView : public QWidget {
  Q_OBJECT

public:
  AdviceView();
  void setItems(std::vector<ShownAdvice> items);

signals:
  void applyRequested(int index);
  void stageChosen(const QString& id);

private:
  QWidget* makeDetails();
  void showItem(int index);

  std::vector<ShownAdvice> items_;
  QTableWidget* list_;
  QLabel* evidence_;
  QLabel* promise_;
  ChangeView* change_;
};

/// Green for a change that keeps the elements, else the colour of a warning.
QColor fidelityColor(Fidelity fidelity);

} // namespace millrace
