#pragma once

#include "engine/pipeline/rewrite_report.h"
#include <QAbstractButton>

namespace millrace {

/// The stages as they run, from left to right. Where the width ends they go on below, as text does.
class RewrittenGraph : public QWidget {
  Q_OBJECT

public:
  void setReport(const RewriteReport& report);
  void setSelectedStage(const QString& id);

signals:
  void stageChosen(const QString& id);

protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

private:
  struct Node {
    RewrittenStage stage;
    QAbstractButton* chip = nullptr;
    /// Stages in one column are equally far from the end, and each has a lane of its own.
    int column = 0;
    int lane = 0;
    /// Where the line of columns that it is in starts.
    int lineTop = 0;
  };

  void assignColumns();
  void placeChips();
  void chooseStageIn(const RewrittenStage& stage);

  std::vector<Node> nodes_;
  QString selectedId_;
};

} // namespace millrace
