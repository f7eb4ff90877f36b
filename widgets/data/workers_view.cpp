#include "widgets/data/workers_view.h"

#include "engine/core/text.h"
#include "widgets/charts/bar_chart.h"
#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include <QGridLayout>
#include <QScrollArea>
#include <QStyle>

namespace millrace {

namespace {

QString fileListOf(const WorkerShare& share) {
  constexpr std::size_t mostShown = 40;
  QStringList names;
  for (const std::string& file : std::span(share.files).first(std::min(mostShown, share.files.size()))) {
    names << toQString(file).section('/', -1);
  }
  return names.isEmpty() ? "–"
                         : counted(std::ssize(share.files), "file") + ": " + names.join(", ") +
                               (share.files.size() > mostShown ? ", …" : "");
}

} // namespace

WorkersView::WorkersView()
    : table_(plainTable("workersTable", {"Worker", "Elements", "Examples", "Files"})),
      chart_(new BarChart("workersChart", "Examples per worker", theme().accent)), balance_(wrappedLabel({}, "muted")),
      warnings_(wrappedLabel()) {
  table_->setColumnWidth(0, 76);
  warnings_->setObjectName("workersWarnings");
  warnings_->setAlignment(Qt::AlignTop);
  warnings_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  warnings_->setMargin(12);
  auto* scroller = new QScrollArea;
  scroller->setWidget(warnings_);
  scroller->setWidgetResizable(true);
  warnings_->setAutoFillBackground(false);
  scroller->viewport()->setAutoFillBackground(false);
  scroller->setProperty("role", "card");
  scroller->setAccessibleName("Warnings");
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(14, 4, 14, 0);
  grid->setSpacing(10);
  grid->addWidget(table_, 0, 0);
  grid->addWidget(chart_, 0, 1);
  grid->addWidget(balance_, 1, 0, 1, 2);
  grid->addWidget(plainLabel("WARNINGS", "section"), 2, 0, 1, 2);
  grid->addWidget(scroller, 3, 0, 1, 2);
  grid->setColumnStretch(0, 2);
  grid->setColumnStretch(1, 1);
  grid->setRowStretch(0, 2);
  grid->setRowStretch(3, 1);
  setReport({});
}

void WorkersView::setReport(const WorkersReport& report) {
  table_->setRowCount(static_cast<int>(report.workers.size()));
  QList<LabelledBar> bars;
  for (int row = 0; const WorkerShare& share : report.workers) {
    const auto countText = [&](qint64 count) {
      return share.isComplete ? QLocale().toString(count) : count == 0 ? "–" : "≥ " + QLocale().toString(count);
    };
    setCell(*table_, row, 0, QString::number(row));
    setCell(*table_, row, 1, countText(share.elements));
    setCell(*table_, row, 2, countText(share.examples));
    setCell(*table_, row, 3, share.error.empty() ? fileListOf(share) : toQString(share.error))
        .setForeground(share.error.empty() ? theme().text : theme().error);
    bars.append({QString::number(row++), static_cast<double>(share.examples), countText(share.examples)});
  }
  chart_->setBars(bars, "No worker has been read.");
  const auto imbalance = report.imbalance();
  balance_->setText(
      (imbalance ? QString("Imbalance: the largest share is %1 times the mean. ").arg(*imbalance, 0, 'f', 2) : "") +
      (report.isOneEpoch ? "The pipeline repeats for ever, so these are the counts of one epoch." : ""));
  QStringList lines;
  for (const Diagnostic& warning : report.warnings) {
    const QString text = toQString(warning.text);
    lines << text.left(1).toUpper() + text.mid(1) + '.';
  }
  warnings_->setText(lines.isEmpty() ? "None." : lines.join("\n\n"));
  warnings_->setProperty("role", lines.isEmpty() ? "muted" : "warning");
  warnings_->style()->polish(warnings_);
}

} // namespace millrace
