#pragma once

#include "widgets/common/empty_state.h"
#include "widgets/common/plain_text.h"
#include "widgets/elements/summary_card.h"
#include <QListWidget>
#include <QPushButton>
#include <QTableWidget>

namespace millrace {

/// A page of a stage's elements with their origins, as a grid of pictures or a table, beside a summary of the values.
class ElementsView : public QWidget {
  Q_OBJECT

public:
  ElementsView();
  const ElementPreview& preview() const { return preview_; }
  void setPreview(const ElementPreview& preview);

signals:
  void stepRequested();
  void restartRequested();

protected:
  void changeEvent(QEvent* event) override;

private:
  void showSamples();
  void fillGrid();
  void fillTable();

  ElementPreview preview_;
  ElidedLabel* heading_;
  QPushButton* switch_;
  QPushButton* restart_;
  QPushButton* step_;
  QListWidget* grid_;
  QTableWidget* table_;
  QStackedWidget* views_;
  EmptyState* state_;
  SummaryCard* summary_;
  bool prefersTable_ = false;
};

} // namespace millrace
