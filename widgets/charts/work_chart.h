#pragma once

#include "engine/analysis/profile.h"
#include "widgets/charts/chart_card.h"

class QCPBars;

namespace millrace {

/// Each stage's work and waiting, in milliseconds per element that the whole pipeline gives.
class WorkChart : public ChartCard {
  Q_OBJECT

public:
  struct Bar {
    QString stage;
    double work = 0;
    double wait = 0;
    bool isBottleneck = false;
  };

  WorkChart();
  void setProfile(const Profile* profile);
  /// What the plot holds, from top to bottom.
  QList<Bar> plottedBars() const;

signals:
  void stageChosen(const QString& id);

protected:
  void resizeEvent(QResizeEvent* event) override;

private:
  QCPBars* addBars(const QString& name, const QColor& color);
  void plotProfile();

  /// Kept because the height decides how many stages fit.
  std::optional<Profile> profile_;

  QCPBars* work_;
  QCPBars* bottleneck_;
  QCPBars* wait_;
  QStringList stageIds_;
};

} // namespace millrace
