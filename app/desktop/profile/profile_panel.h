#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/charts/shown_run.h"
#include "widgets/common/page_picker.h"

namespace millrace {

class ElidedLabel;
class EmptyState;
class TimeChart;

/// The pages about a run, under a row that chooses one and says what the figures cover. profile_pages.cpp says which
/// there are.
class ProfilePanel : public QWidget {
  Q_OBJECT

public:
  explicit ProfilePanel(Workspace& workspace);

  /// The views stand side by side. Gives the page's index. `menu` is as in PagePicker.
  int addPage(const QString& title, const QList<QWidget*>& views, const QString& menu = {});
  void showPage(int index);
  /// Calls `show` when the snapshot, the range or the selection changes, but only while the page is in view.
  void feedPage(int index, std::function<void(const ShownRun&)> show);
  /// Lets the chart choose the range and the stage for all views.
  void connectTimeChart(TimeChart& chart);
  /// Selects one of the profile's stages in all views, and the stage that holds it on the canvas.
  void chooseStage(const QString& id);

signals:
  void stageChosen(const QString& id);

protected:
  void showEvent(QShowEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

private:
  ShownRun shownRun() const;
  void refresh();
  void showScope(const ShownRun& run);
  void showEngine(const Profile* profile);
  void listNotes();
  void enlarge(bool isLarge);

  Workspace* workspace_;
  QStackedWidget* pages_;
  PagePicker* picker_;
  /// Stands in for a page that TensorFlow's run cannot fill.
  EmptyState* substitute_;
  QLabel* engine_;
  ElidedLabel* scope_;
  QPushButton* clearRange_;
  QPushButton* notes_;
  std::map<int, std::function<void(const ShownRun&)>> feeds_;
  /// It refines the document's selection, which cannot hold inner or added stages.
  std::string chosenId_;
  int usualHeight_ = 0;
  /// Something changed while the panel was out of view.
  bool isBehind_ = false;
};

void addProfilePages(ProfilePanel& panel, Workspace& workspace);

} // namespace millrace
