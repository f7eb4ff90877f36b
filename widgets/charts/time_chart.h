#pragma once

#include "widgets/charts/shown_run.h"
#include "widgets/charts/zoom_chart.h"

namespace millrace {

/// A chart over the time of a run. It marks the warm-up, the user's changes and the range, which a drag chooses.
class TimeChart : public ZoomChart {
  Q_OBJECT

public:
  void setRun(const ShownRun& run);
  QString explanationAt(const QPoint& point) const final;

signals:
  void rangeChosen(double fromSeconds, double toSeconds);
  void rangeCleared();

protected:
  struct LegendEntry {
    enum class Mark : std::uint8_t { Block, Line, Triangle };

    QString text;
    QColor color;
    std::string stageId;
    Mark mark = Mark::Block;
  };

  explicit TimeChart(const QString& name);

  const ShownRun& run() const { return run_; }
  /// Called for each new `run`, and for a new theme.
  virtual void plotRun() = 0;
  /// Called only if there is a run.
  virtual QString explainData(const QPoint& point) const = 0;
  /// It stands at the right, in as many columns as it needs, up to three.
  void setLegend(std::vector<LegendEntry> entries);
  /// `paint` draws in pixels, each time that the plot does.
  void addPainting(const QString& layer, std::function<void(QPainter&)> paint);
  static void paintTriangle(QPainter& painter, const QPointF& tip, const QColor& color);

  std::string stageAt(const QPoint& point) const override;
  void drag(double from, double to, bool isDone) override;
  void changeEvent(QEvent* event) override;

private:
  double warmUpSeconds() const;
  void chooseRange(double from, double to);
  void paintMarks(QPainter& painter) const;
  void paintLegend(QPainter& painter) const;
  int legendRows() const;
  int legendColumns() const;
  QRect legendBox(int entry) const;

  ShownRun run_;
  std::optional<std::pair<double, double>> draggedRange_;
  std::vector<LegendEntry> legend_;
  QList<QAction*> rangeCommands_;
};

} // namespace millrace
