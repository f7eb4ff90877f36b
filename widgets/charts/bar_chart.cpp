#include "widgets/charts/bar_chart.h"

#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

BarChart::BarChart(const QString& name, const QString& title, const QColor& color)
    : ChartCard(name), bars_(new QCPBars(plot().yAxis, plot().xAxis)) {
  setTitle(title);
  bars_->setPen(Qt::NoPen);
  bars_->setBrush(color);
  bars_->setWidth(0.6);
  plot().xAxis->setVisible(false);
  plot().yAxis->setRangeReversed(true);
  plot().yAxis->setTickLabelFont(uiFont(12));
  plot().yAxis->setTickLabelColor(theme().text);
}

void BarChart::setBars(const QList<LabelledBar>& bars, const QString& hint) {
  plot().clearItems();
  bars_->data()->clear();
  if (bars.isEmpty()) {
    showHint(hint);
    return;
  }
  constexpr int mostLabels = 12;
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  double longest = 1e-9;
  for (int row = 0; row < bars.size(); ++row) {
    bars_->addData(row, bars[row].value);
    longest = std::max(longest, bars[row].value);
    if (row % ((bars.size() + mostLabels - 1) / mostLabels) == 0) {
      ticker->addTick(row, bars[row].label);
    }
    if (bars.size() <= mostLabels) {
      addLabel(bars[row].text, {bars[row].value, static_cast<double>(row)}, Qt::AlignLeft | Qt::AlignVCenter,
               theme().muted)
          ->setBrush(Qt::NoBrush);
    }
  }
  plot().yAxis->setTicker(ticker);
  plot().yAxis->setRange(-0.6, static_cast<double>(std::max<qsizetype>(bars.size(), 5)) - 0.4);
  plot().xAxis->setRange(0, 1.45 * longest);
  showPlot();
}

int BarChart::barCount() const { return bars_->dataCount(); }

} // namespace millrace
