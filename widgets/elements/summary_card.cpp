#include "widgets/elements/summary_card.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/value_fields.h"
#include <QVBoxLayout>

namespace millrace {

namespace {

QString figureText(double value) {
  return value == std::floor(value) && std::abs(value) < 1e12 ? QString::number(value, 'f', 0)
                                                              : QString::number(value, 'g', 4);
}

QStringList summaryLines(const ValueSummary& summary) {
  return {summary.isOfLengths
              ? "Bytes in " + counted(summary.count, "string")
              : counted(summary.count, "value") +
                    (summary.nonFinite > 0 ? QString(", %1 NaN or infinite").arg(summary.nonFinite) : QString()),
          summary.bins.empty() ? QString()
                               : "mean " + figureText(summary.mean) + ", std " + figureText(summary.deviation),
          "min " + figureText(summary.least), "max " + figureText(summary.most)};
}

} // namespace

SummaryCard::SummaryCard() : part_(new ChoiceField) {
  setObjectName("elementSummary");
  setAccessibleName("Summary of values");
  setProperty("role", "card");
  setFixedWidth(250);
  part_->setObjectName("summaryPart");
  part_->setAccessibleName("Part to summarize");
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(8, 8, 8, 8);
  layout->addWidget(part_);
  layout->addStretch();
  connect(part_, &QComboBox::currentIndexChanged, this, &SummaryCard::describe);
}

void SummaryCard::setPreview(const ElementPreview& preview) {
  const QString chosen = part_->currentData().toString();
  summaries_ = preview.summaries;
  part_->clear();
  for (const QString& name : preview.leafNames) {
    part_->addItem(name.front().isDigit() ? "Part " + name : name, name);
  }
  part_->setCurrentIndex(std::max(0, part_->findData(chosen)));
  describe();
}

const ValueSummary* SummaryCard::summary() const {
  const int part = part_->currentIndex();
  return part >= 0 && part < std::ssize(summaries_) && summaries_[part].count > 0 ? &summaries_[part] : nullptr;
}

void SummaryCard::describe() {
  setAccessibleDescription(summary() != nullptr ? summaryLines(*summary()).join("; ") : QString());
  update();
}

void SummaryCard::paintEvent(QPaintEvent* event) {
  QFrame::paintEvent(event);
  QPainter painter(this);
  painter.setFont(uiFont(12));
  const QRectF line(12, part_->geometry().bottom() + 5, width() - 24, 16);
  const ValueSummary* shown = summary();
  if (shown == nullptr) {
    drawElided(painter, line, summaries_.empty() ? "Waiting for elements…" : "No numbers or strings to summarize.",
               theme().muted);
    return;
  }
  const QStringList lines = summaryLines(*shown);
  drawElided(painter, line, lines[0], shown->nonFinite > 0 ? theme().warning : theme().muted);
  if (shown->bins.empty()) {
    return;
  }
  drawElided(painter, line.translated(0, 16), lines[1], theme().text);
  const QRectF axis(line.left(), height() - 21, line.width(), 16);
  drawElided(painter, axis, lines[2], theme().muted);
  drawElided(painter, axis, lines[3], theme().muted, Qt::AlignRight);
  const double room = std::max(0.0, axis.top() - line.bottom() - 22);
  const double step = line.width() / static_cast<double>(shown->bins.size());
  const auto tallest =
      static_cast<double>(std::max<std::int64_t>(1, *std::max_element(shown->bins.begin(), shown->bins.end())));
  double left = line.left();
  for (const std::int64_t count : shown->bins) {
    const double bar = count == 0 ? 0 : std::max(1.0, room * static_cast<double>(count) / tallest);
    painter.fillRect(QRectF(left, axis.top() - 2 - bar, step - 1, bar), theme().accent);
    left += step;
  }
}

} // namespace millrace
