#pragma once

#include "widgets/elements/element_sample.h"
#include <QComboBox>
#include <QFrame>

namespace millrace {

/// Statistics and a histogram of the values in one part of the elements in view.
class SummaryCard : public QFrame {
  Q_OBJECT

public:
  SummaryCard();
  /// Keeps the chosen part if the new elements have it too.
  void setPreview(const ElementPreview& preview);

protected:
  void paintEvent(QPaintEvent* event) override;

private:
  /// Null if the chosen part has no values.
  const ValueSummary* summary() const;
  void describe();

  QComboBox* part_;
  std::vector<ValueSummary> summaries_;
};

} // namespace millrace
