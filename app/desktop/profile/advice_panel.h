#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/common/empty_state.h"
#include <QPushButton>

namespace millrace {

/// The advice, or why there is none and a button that asks for it.
class AdvicePanel : public EmptyState {
public:
  explicit AdvicePanel(Workspace& workspace);
  AdviceView& view() const { return *view_; }

private:
  void refresh();

  Workspace* workspace_;
  AdviceView* view_;
  QPushButton* button_;
};

} // namespace millrace
