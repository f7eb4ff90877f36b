#pragma once

#include "widgets/charts/span_index.h"
#include "widgets/charts/time_chart.h"

class QScrollBar;

namespace millrace {

/// What each thread did when, above the buffers' levels and the autotuner's decisions.
class TimelineChart : public TimeChart {
  Q_OBJECT

public:
  TimelineChart();
  /// `traced` is the snapshot that was indexed, which may be a little older than the run.
  void setSpans(std::shared_ptr<const SpanIndex> index, std::shared_ptr<const Profile> traced);
  std::size_t spanCount() const { return index_ ? index_->spanCount() : 0; }
  /// In the coordinates of `surface`.
  QRect rowBox(int row) const;
  QRect levelsBox() const;

protected:
  void plotRun() override;
  QString explainData(const QPoint& point) const override;
  std::string stageAt(const QPoint& point) const override;
  void scrollDown(int pixels) override;

private:
  struct Row {
    const SpanRow* spans;
    int thread;
    /// Counting only the threads that have spans.
    int threadOrdinal;
    /// The position of its thread's first row.
    int firstOfThread;
  };
  struct Buffer {
    std::string stageId;
    std::string name;
    std::vector<LevelSample> levels;
  };

  QRect threadsBox() const;
  int rowHeight() const;
  void fitScrollBar();
  QString threadName(int thread) const;
  const StageIdentity& identityOf(std::int32_t node) const;
  std::vector<SpanBlock> blocksOf(const Row& row) const;
  std::optional<std::pair<Row, SpanBlock>> blockAt(const QPoint& point) const;
  void paintThreads(QPainter& painter) const;
  /// Adds the spans that have room for a name to `named`.
  void paintRow(QPainter& painter, int position, const std::vector<QColor>& nodeColors,
                std::vector<std::pair<QRect, std::int32_t>>& named) const;
  void paintLevels(QPainter& painter) const;
  QString explainLevels(const QPoint& point) const;

  QScrollBar* scrollBar_;
  std::shared_ptr<const SpanIndex> index_;
  std::shared_ptr<const Profile> traced_;
  std::vector<Row> rows_;
  std::vector<Buffer> buffers_;
};

} // namespace millrace
