#include "widgets/data/survey_view.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/elements/tensor_image.h"
#include <QEvent>
#include <QGridLayout>
#include <QScrollArea>

namespace millrace {

namespace {

constexpr const char* exampleHint = "Click a bar to see one of its examples, and the file that it comes from.";

} // namespace

SurveyView::SurveyView()
    : EmptyState(new QWidget), legend_(new QLabel), progress_(new QProgressBar), cards_(new SurveyCards),
      scroller_(new QScrollArea), picture_(new QLabel), example_(wrappedLabel(exampleHint, "hint")) {
  legend_->setObjectName("surveyLegend");
  legend_->setTextFormat(Qt::RichText);
  legend_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  progress_->setObjectName("surveyProgress");
  progress_->setAccessibleName("Scanned");
  progress_->setTextVisible(false);
  progress_->setFixedWidth(180);
  scroller_->setAccessibleName("Charts");
  scroller_->setFocusPolicy(Qt::NoFocus);
  scroller_->setWidget(cards_);
  scroller_->setWidgetResizable(true);
  auto* layout = new QGridLayout(widget(0));
  layout->setContentsMargins({});
  layout->setSpacing(6);
  layout->addWidget(legend_, 0, 0);
  layout->addWidget(progress_, 0, 1);
  layout->addWidget(scroller_, 1, 0, 1, 2);
  layout->addWidget(makeExampleCard(), 0, 2, 2, 1);
  layout->setColumnStretch(0, 1);
  connect(cards_, &SurveyCards::barChosen, this, &SurveyView::showExample);
}

QWidget* SurveyView::makeExampleCard() {
  example_->setObjectName("surveyExample");
  example_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  example_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  example_->setAlignment(Qt::AlignTop);
  picture_->hide();
  auto* page = new QWidget;
  auto* layout = new QHBoxLayout(page);
  layout->addWidget(picture_, 0, Qt::AlignTop);
  layout->addWidget(example_, 1);
  auto* card = new QScrollArea;
  card->setAccessibleName("Example");
  card->setProperty("role", "card");
  card->setWidget(page);
  card->setWidgetResizable(true);
  card->setFixedWidth(380);
  page->setAutoFillBackground(false);
  card->viewport()->setAutoFillBackground(false);
  return card;
}

void SurveyView::setSurveys(const std::vector<Survey>& surveys) {
  names_.clear();
  extents_.clear();
  double progress = 1;
  for (const Survey& survey : surveys) {
    names_ << toQString(survey.name);
    extents_ << (survey.isWhole ? "all " : survey.progress < 1 ? "" : "the first ") + counted(survey.rows, "example");
    progress = std::min(progress, survey.progress);
  }
  showLegend();
  progress_->setValue(qRound(100 * progress));
  progress_->setVisible(progress < 1);
  cards_->setCharts(chartsOf(surveys));
  picture_->hide();
  example_->setText(exampleHint);
  if (cards_->charts().empty() && progress >= 1) {
    showMessage("Nothing to chart", "The stage gives no numbers, texts or pictures.");
  } else {
    showContent();
  }
}

void SurveyView::showLegend() {
  QString text;
  for (qsizetype i = 0; i < names_.size(); ++i) {
    text += QString("<font color='%1'>■</font> %2: <font color='%3'>%4</font> &nbsp; &nbsp; ")
                .arg(surveyColor(i).name(), names_[i].toHtmlEscaped(), theme().muted.name(), extents_[i]);
  }
  legend_->setText(text);
}

void SurveyView::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange) {
    showLegend();
  }
  EmptyState::changeEvent(event);
}

void SurveyView::showExample(const SurveyCards::Place& place) {
  const SurveyChart& chart = cards_->charts().at(place.chart);
  const SurveyChart::Bar& bar = chart.bars.at(place.bar);
  const SurveyedRowPtr& row = bar.examples.at(place.series);
  QStringList lines = {toQString(fmt::format("{} {}{}: {:.3g}% of {}", chart.title, chart.isHistogram ? "from " : "",
                                             bar.label, 100 * bar.shares[place.series],
                                             names_.at(static_cast<qsizetype>(place.series)).toStdString()))};
  if (row) {
    // A path may break after each of its folders.
    lines << toQString(row->origin.toString()).replace('/', "/\u200B") << toQString(row->summary);
  }
  lines.removeAll(QString());
  example_->setText(lines.join('\n'));
  const QImage image = row && row->picture ? thumbnailOf(*row->picture) : QImage();
  picture_->setVisible(!image.isNull());
  if (!image.isNull()) {
    picture_->setPixmap(QPixmap::fromImage(image.scaled(120, 120, Qt::KeepAspectRatio)));
  }
  const QPoint foot = cards_->slotOf(place).center().toPoint();
  scroller_->ensureVisible(foot.x(), foot.y(), 0, 40);
}

} // namespace millrace
