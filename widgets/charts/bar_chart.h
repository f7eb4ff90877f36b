#pragma once

#include "widgets/charts/chart_card.h"

class QCPBars;

namespace millrace {

struct LabelledBar {
  QString label;
  double value = 0;
  /// The value as users read it.
  QString text;
};

/// One horizontal bar for each of a few things, from zero.
class BarChart : public ChartCard {
public:
  BarChart(const QString& name, const QString& title, const QColor& color);

  /// `hint` shows if there are none.
  void setBars(const QList<LabelledBar>& bars, const QString& hint = {});
  int barCount() const;

private:
  QCPBars* bars_;
};

} // namespace millrace
