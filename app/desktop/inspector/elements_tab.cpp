#include "app/desktop/inspector/elements_tab.h"

#include "widgets/elements/elements_view.h"

namespace millrace {

QWidget* makeElementsTab(Workspace& workspace) {
  auto* view = new ElementsView;
  PreviewController* previews = &workspace.previews;
  QObject::connect(previews, &PreviewController::updated, view,
                   [view, previews] { view->setPreview(previews->preview()); });
  QObject::connect(view, &ElementsView::stepRequested, previews, &PreviewController::step);
  QObject::connect(view, &ElementsView::restartRequested, previews, &PreviewController::restart);
  return view;
}

} // namespace millrace
