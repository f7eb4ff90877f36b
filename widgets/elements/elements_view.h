#pragma once

#include "widgets/common/empty_state.h"
#include "widgets/common/plain_text.h"
#include "widgets/elements/element_sample.h"
#include <QListWidget>
#include <QTableWidget>

namespace millrace {

/// A stage's first elements with their origins: a grid if they hold pictures, else a table.
class ElementsView : public QWidget {
  Q_OBJECT

public:
  ElementsView();
  const ElementPreview& preview() const { return preview_; }
  void setPreview(const ElementPreview& preview);

private:
  void fillGrid();
  void fillTable();

  ElementPreview preview_;
  ElidedLabel* heading_;
  QListWidget* grid_;
  QTableWidget* table_;
  QStackedWidget* views_;
  EmptyState* state_;
};

} // namespace millrace
