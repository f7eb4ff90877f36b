#pragma once

#include "widgets/canvas/choice_list.h"

namespace millrace {

/// A searchable list that floats over its owner's window until something is chosen or it loses the focus. It deletes
/// itself.
class ChoicePopup : public ChoiceList {
public:
  /// `position` is in the owner's coordinates.
  ChoicePopup(QWidget& owner, const QPoint& position, std::vector<Choice> choices, const QString& subject);

protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* /*event*/) override {}
};

} // namespace millrace
