#include "app/desktop/profile/experiment_pages.h"
#include "engine/core/text.h"
#include "engine/profile/rates.h"
#include "engine/profile/throughput_model.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include "widgets/experiments/controls.h"
#include "widgets/experiments/spread_chart.h"
#include <QBoxLayout>
#include <QHeaderView>
#include <set>

namespace millrace {

namespace {

QString bindingText(const Prediction& estimate) {
  const QString name = "“" + toQString(estimate.bottleneckName) + "”";
  return estimate.isAllCores ? "the cores, most of all for " + name : name;
}

/// Estimates for other numbers of cores, from the part of the run that is shown.
class WhatIfPage final : public QObject {
public:
  explicit WhatIfPage(Workspace& workspace)
      : workspace_(&workspace), chart_(new SpreadChart("whatIfChart", theme().violet)),
        table_(plainTable("whatIfTable", {"Cores", "Estimated rate", "Held back by"})),
        cores_(numberBox("whatIfCores", "Cores", 1, 4096, 0)), answer_(wrappedLabel({}, "title")),
        basis_(wrappedLabel({}, "hint")) {
    setParent(chart_);
    cores_->setValue(16);
    cores_->setFixedWidth(64);
    answer_->setObjectName("whatIfAnswer");
    table_->verticalHeader()->setDefaultSectionSize(23);
    table_->setColumnWidth(0, 64);
    table_->setColumnWidth(1, 150);
    auto* question = new QHBoxLayout;
    question->addWidget(plainLabel("What if it ran on", "muted"));
    question->addWidget(cores_);
    question->addWidget(plainLabel("cores?", "muted"), 1);
    auto* layout = new QVBoxLayout;
    layout->addLayout(question);
    layout->addWidget(answer_);
    layout->addWidget(basis_);
    layout->addStretch();
    card_ = cardAround(layout);
    card_->setFixedWidth(310);
    const auto choose = [this](int row) { cores_->setValue(table_->item(row, 0)->text().toInt()); };
    connect(chart_, &SpreadChart::pointChosen, this, choose);
    connect(table_, &QTableWidget::cellClicked, this, choose);
    connect(cores_, &QDoubleSpinBox::valueChanged, this, &WhatIfPage::refresh);
    connect(&workspace.profiles, &ProfileController::updated, this, &WhatIfPage::refresh);
    refresh();
  }

  QList<QWidget*> views() const { return {card_, chart_, table_}; }

private:
  void refresh() {
    SpreadSeries series{
        .title = "Estimated throughput by number of cores", .format = formatQuantity, .isEstimate = true};
    const Profile* part = workspace_->profiles.shownPart();
    const bool canPredict = part != nullptr && predict(*part, {}).elementsPerSecond > 0;
    table_->setVisible(canPredict);
    if (!canPredict) {
      answer_->setText("No estimate yet");
      basis_->setText("An estimate starts from the work that a profile measures.");
      chart_->setSeries(
          series, -1,
          "Press F5 to see how far more cores would help, and which stage would then hold the pipeline back.");
      return;
    }
    const RateUnit unit = rateUnitOf(*part);
    series.title += " (" + toQString(unit.perSecond()) + ')';
    const int asked = static_cast<int>(cores_->value());
    const std::set<int> counts = {1, 2, 4, 8, 16, 32, 64, 128, asked, std::max(part->cores, 1)};
    table_->setRowCount(static_cast<int>(counts.size()));
    int chosen = 0;
    for (int row = 0; const int cores : counts) {
      const Prediction estimate = predict(*part, {cores});
      const double rate = estimate.elementsPerSecond;
      const QString rateText = toQString(unit.brief(rate));
      const QString sentence = QString("About %1 on %2, held back by %3 (an estimate).")
                                   .arg(rateText, counted(cores, "core"), bindingText(estimate));
      series.points.push_back({QString::number(cores), rate, rate, rate, sentence});
      setCell(*table_, row, 0, QString::number(cores));
      setCell(*table_, row, 1, rateText);
      setCell(*table_, row, 2, bindingText(estimate));
      if (cores == asked) {
        chosen = row;
        answer_->setText(sentence);
      }
      ++row;
    }
    if (table_->currentRow() != chosen) {
      table_->setCurrentCell(chosen, 0);
    }
    series.needed = part->stepSeconds > 0 ? 1 / part->stepSeconds : 0;
    chart_->setSeries(series, chosen, {});
    basis_->setText(QString("Measured: %1 on %2. The estimate has no training step, takes cores as fast as "
                            "those, and lets only AUTOTUNE stages grow.")
                        .arg(toQString(unit.brief(part->elementsPerSecond())), counted(part->cores, "core")));
  }

  Workspace* workspace_;
  SpreadChart* chart_;
  QTableWidget* table_;
  QDoubleSpinBox* cores_;
  QLabel* answer_;
  QLabel* basis_;
  QFrame* card_ = nullptr;
};

} // namespace

int addWhatIfPage(ProfilePanel& panel, Workspace& workspace) {
  return panel.addPage("What-if", (new WhatIfPage(workspace))->views(), "Experiments");
}

} // namespace millrace
