#pragma once

#include "engine/audit/survey.h"
#include <QWidget>

namespace millrace {

/// The colour of the survey at that place.
QColor surveyColor(std::size_t series);

/// A grid of bar charts, as many abreast as fit. A click or the arrow keys choose a bar.
class SurveyCards : public QWidget {
  Q_OBJECT

public:
  struct Place {
    bool operator==(const Place& other) const = default;

    std::size_t chart = 0;
    std::size_t bar = 0;
    std::size_t series = 0;
  };

  SurveyCards();
  void setCharts(std::vector<SurveyChart> charts);
  const std::vector<SurveyChart>& charts() const { return charts_; }
  /// From the top of the plot to its floor, so that the lowest bar is as easy to hit as the highest.
  QRectF slotOf(const Place& place) const;

  int heightForWidth(int width) const override;
  bool hasHeightForWidth() const override { return true; }

signals:
  void barChosen(const millrace::SurveyCards::Place& place);

protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

private:
  QRectF cardOf(std::size_t chart) const;
  QRectF plotOf(std::size_t chart) const { return cardOf(chart).adjusted(12, 46, -12, -24); }
  /// Those that hold something.
  std::vector<Place> places() const;
  void paintChart(QPainter& painter, std::size_t index) const;
  void choose(const Place& place);

  std::vector<SurveyChart> charts_;
  std::optional<Place> chosen_;
};

} // namespace millrace
