#include "widgets/data/survey_cards.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QMouseEvent>
#include <QPainter>

namespace millrace {

namespace {

constexpr int leastCardWidth = 270;
constexpr int cardPitch = 150;
constexpr int cardGap = 8;

int cardsAbreast(int width, std::size_t count) {
  return std::clamp(width / leastCardWidth, 1, std::max(static_cast<int>(count), 2));
}

double highestShareOf(const SurveyChart& chart) {
  double highest = 1e-9;
  for (const SurveyChart::Bar& bar : chart.bars) {
    highest = std::max(highest, std::ranges::max(bar.shares));
  }
  return highest;
}

} // namespace

QColor surveyColor(std::size_t series) {
  const std::array colors = {theme().accent, theme().warning, theme().violet, theme().teal};
  return colors.at(series % colors.size());
}

SurveyCards::SurveyCards() {
  setAccessibleName("Charts of the data");
  setFocusPolicy(Qt::StrongFocus);
}

void SurveyCards::setCharts(std::vector<SurveyChart> charts) {
  charts_ = std::move(charts);
  chosen_.reset();
  updateGeometry();
  update();
}

int SurveyCards::heightForWidth(int width) const {
  const int abreast = cardsAbreast(width, charts_.size());
  return (static_cast<int>(charts_.size()) + abreast - 1) / abreast * cardPitch - cardGap;
}

QRectF SurveyCards::cardOf(std::size_t chart) const {
  const int abreast = cardsAbreast(width(), charts_.size());
  const int rows = (static_cast<int>(charts_.size()) + abreast - 1) / abreast;
  const QSizeF pitch(static_cast<double>(width() + cardGap) / abreast,
                     std::clamp((height() + cardGap) / rows, cardPitch, 2 * cardPitch));
  const auto [row, column] = std::div(static_cast<int>(chart), abreast);
  return {QPointF(column * pitch.width(), row * pitch.height()), pitch - QSizeF(cardGap, cardGap)};
}

QRectF SurveyCards::slotOf(const Place& place) const {
  const QRectF plot = plotOf(place.chart);
  const std::vector<SurveyChart::Bar>& bars = charts_[place.chart].bars;
  const double pitch = plot.width() / static_cast<double>(bars.size());
  const auto count = static_cast<double>(bars[place.bar].shares.size());
  const double each = std::min(pitch * 0.84 / count, 34.0);
  return {plot.left() + pitch * (static_cast<double>(place.bar) + 0.5) +
              each * (static_cast<double>(place.series) - count / 2),
          plot.top(), each, plot.height()};
}

std::vector<SurveyCards::Place> SurveyCards::places() const {
  std::vector<Place> all;
  for (std::size_t chart = 0; chart < charts_.size(); ++chart) {
    for (std::size_t bar = 0; bar < charts_[chart].bars.size(); ++bar) {
      const std::vector<double>& shares = charts_[chart].bars[bar].shares;
      for (std::size_t series = 0; series < shares.size(); ++series) {
        if (shares[series] > 0) {
          all.push_back({chart, bar, series});
        }
      }
    }
  }
  return all;
}

void SurveyCards::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  std::vector<double> highest;
  for (std::size_t chart = 0; chart < charts_.size(); ++chart) {
    paintChart(painter, chart);
    highest.push_back(highestShareOf(charts_[chart]));
  }
  for (const Place& place : places()) {
    QRectF bar = slotOf(place);
    if (place == chosen_) {
      painter.fillRect(bar, theme().selection);
    }
    const double share = charts_[place.chart].bars[place.bar].shares[place.series];
    // One outlier among many must still be seen.
    bar.setTop(bar.bottom() - std::max(3.0, bar.height() * share / highest[place.chart]));
    painter.fillRect(bar, surveyColor(place.series));
  }
}

void SurveyCards::paintChart(QPainter& painter, std::size_t index) const {
  const SurveyChart& chart = charts_[index];
  const QRectF card = cardOf(index);
  const QRectF plot = plotOf(index);
  painter.setPen(Qt::NoPen);
  painter.setBrush(theme().well);
  painter.drawRoundedRect(card, 9, 9);
  painter.fillRect(QRectF(plot.bottomLeft(), QSizeF(plot.width(), 1)), theme().border);
  painter.setFont(uiFont(13, QFont::DemiBold));
  drawElided(painter, {plot.left(), card.top() + 7, plot.width(), 18}, toQString(chart.title), theme().text);
  painter.setFont(uiFont(11));
  const QRectF remark(plot.left(), card.top() + 25, plot.width(), 16);
  drawElided(painter, remark.adjusted(0, 0, -62, 0), toQString(chart.remark), theme().muted);
  drawElided(painter, remark, QString("top %1%").arg(100 * highestShareOf(chart), 0, 'g', 3), theme().muted,
             Qt::AlignRight);
  const double pitch = plot.width() / static_cast<double>(chart.bars.size());
  double widest = 0;
  for (const SurveyChart::Bar& bar : chart.bars) {
    widest = std::max(widest, painter.fontMetrics().horizontalAdvance(toQString(bar.label)) + 8.0);
  }
  // Where the labels do not all fit, every few stand.
  const auto step = static_cast<std::size_t>(std::ceil(std::min(widest, 70.0) / pitch));
  for (std::size_t bar = 0; bar + step <= chart.bars.size(); bar += step) {
    drawElided(
        painter,
        {plot.left() + pitch * static_cast<double>(bar), plot.bottom() + 3, pitch * static_cast<double>(step), 16},
        toQString(chart.bars[bar].label), theme().muted,
        step == 1 && !chart.isHistogram ? Qt::AlignHCenter : Qt::AlignLeft);
  }
}

void SurveyCards::mousePressEvent(QMouseEvent* event) {
  std::vector<Place> near = places();
  std::erase_if(near, [&](const Place& place) { return !cardOf(place.chart).contains(event->position()); });
  if (!near.empty()) {
    choose(std::ranges::min(
        near, {}, [&](const Place& place) { return std::abs(slotOf(place).center().x() - event->position().x()); }));
  }
}

void SurveyCards::keyPressEvent(QKeyEvent* event) {
  const std::vector<Place> all = places();
  if (all.empty() || (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right)) {
    QWidget::keyPressEvent(event);
    return;
  }
  const auto at = chosen_ ? std::ranges::find(all, *chosen_) - all.begin() : -1;
  choose(all[std::clamp<std::ptrdiff_t>(at + (event->key() == Qt::Key_Left ? -1 : 1), 0, std::ssize(all) - 1)]);
}

void SurveyCards::choose(const Place& place) {
  chosen_ = place;
  update();
  emit barChosen(place);
}

} // namespace millrace
