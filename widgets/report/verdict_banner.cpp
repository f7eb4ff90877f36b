#include "widgets/report/verdict_banner.h"

#include "widgets/common/theme.h"
#include <QGridLayout>
#include <QPainter>
#include <array>

namespace millrace {

VerdictBanner::VerdictBanner()
    : headline_(new ElidedLabel("heading")), detail_(wrappedLabel({}, "muted")),
      showStage_(new QPushButton("Show stage")) {
  setObjectName("banner");
  detail_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  detail_->setAlignment(Qt::AlignTop);
  detail_->setMaximumHeight(5 * detail_->fontMetrics().lineSpacing());
  auto* layout = new QGridLayout(this);
  layout->setContentsMargins(30, 20, 26, 12);
  layout->setVerticalSpacing(2);
  layout->setHorizontalSpacing(12);
  layout->addWidget(headline_, 0, 0);
  layout->addWidget(detail_, 1, 0);
  auto* buttons = new QHBoxLayout;
  buttons->addWidget(showStage_);
  buttons->addWidget(showAdvice_);
  layout->addLayout(buttons, 0, 1, 2, 1);
  showAdvice_->setObjectName("showAdvice");
  showAdvice_->hide();
  connect(showAdvice_, &QPushButton::clicked, this, &VerdictBanner::adviceRequested);
  layout->setColumnStretch(0, 1);
  connect(showStage_, &QPushButton::clicked, this, [this] { emit stageRequested(QString(message_.stageId)); });
}

void VerdictBanner::setMessage(const BannerMessage& message) {
  message_ = message;
  headline_->setFullText(message.headline);
  detail_->setText(message.detail);
  detail_->setToolTip(plainToolTip(message.detail));
  showStage_->setVisible(!message.stageId.isEmpty());
  update();
}

void VerdictBanner::offerAdvice(const QString& label) {
  showAdvice_->setText(label);
  showAdvice_->setVisible(!label.isEmpty());
}

void VerdictBanner::paintEvent(QPaintEvent* /*event*/) {
  const std::array colors = {theme().border, theme().accent, theme().good, theme().hot, theme().error};
  const QColor color = colors.at(static_cast<std::size_t>(message_.tone));
  QPainter painter(this);
  painter.fillRect(rect(), theme().well);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(color);
  painter.setBrush(message_.tone == BannerMessage::Tone::Neutral ? theme().panel : blended(theme().well, color, 0.13F));
  painter.drawRoundedRect(QRectF(rect()).adjusted(14.5, 11.5, -14.5, -2.5), 8, 8);
}

} // namespace millrace
