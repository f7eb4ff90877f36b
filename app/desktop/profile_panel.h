#pragma once

#include "app/desktop/workspace.h"
#include <QButtonGroup>
#include <QStackedWidget>

class QBoxLayout;

namespace millrace {

/// The pages about a run, chosen from a list at the left. profile_pages.cpp says which there are.
class ProfilePanel : public QWidget {
  Q_OBJECT

public:
  explicit ProfilePanel(Workspace& workspace);

  /// The views stand side by side. Gives the page's index.
  int addPage(const QString& title, const QList<QWidget*>& views);
  void showPage(int index);

signals:
  void stageChosen(const QString& id);

private:
  QButtonGroup choices_;
  QBoxLayout* list_;
  QStackedWidget* pages_;
};

void addProfilePages(ProfilePanel& panel, Workspace& workspace);

} // namespace millrace
