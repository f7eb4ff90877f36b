#include "app/desktop/tools/job_dialog.h"

#include <QBoxLayout>
#include <QHideEvent>

namespace millrace {

JobDialog::JobDialog(const QString& title, QWidget* parent)
    : QDialog(parent), banner_(new VerdictBanner), layout_(new QVBoxLayout(this)), buttons_(new QHBoxLayout),
      stop_(makeButton("stopJob", "Stop", [this] { stopJob(); })) {
  setWindowTitle(title + " – Millrace");
  banner_->setObjectName("jobBanner");
  tell(BannerMessage::Tone::Neutral, "Not started", "");
  stop_->setEnabled(false);
  buttons_->setContentsMargins(14, 0, 14, 12);
  buttons_->addStretch();
  buttons_->addWidget(stop_);
  buttons_->addWidget(makeButton("closeJob", "Close", [this] { reject(); }));
  layout_->setContentsMargins({});
  layout_->setSpacing(10);
  layout_->addWidget(banner_);
  layout_->addLayout(buttons_);
  connect(&ticker_, &QTimer::timeout, this, [this] { showProgress_(); });
}

void JobDialog::setBody(QLayout* body) { layout_->insertLayout(1, body, 1); }

void JobDialog::addMainButton(QPushButton* button) {
  button->setProperty("role", "action");
  buttons_->addWidget(button);
}

void JobDialog::tell(BannerMessage::Tone tone, const QString& headline, const QString& detail) {
  banner_->setMessage({tone, headline, detail});
}

QPushButton* JobDialog::makeButton(const QString& name, const QString& text, std::function<void()> action) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setAutoDefault(false);
  connect(button, &QPushButton::clicked, this, std::move(action));
  return button;
}

void JobDialog::startJob(BackgroundJob::Work work, std::function<void()> showProgress, const QString& failureHeadline) {
  showProgress_ = std::move(showProgress);
  showProgress_();
  ticker_.start(200);
  stop_->setEnabled(true);
  job_.start(
      [this, work = std::move(work)](const std::stop_token& stop) {
        return [this, delivery = work(stop)] {
          endJob();
          delivery();
        };
      },
      [this, failureHeadline](const Error& error) {
        endJob();
        tell(BannerMessage::Tone::Failure, failureHeadline, toQString(error.describe()));
      });
}

void JobDialog::stopJob() {
  if (job_.isBusy()) {
    job_.cancel();
    endJob();
    tell(BannerMessage::Tone::Neutral, "Stopped", stoppedText_);
  }
}

void JobDialog::endJob() {
  ticker_.stop();
  stop_->setEnabled(false);
}

void JobDialog::hideEvent(QHideEvent* event) {
  // Minimising is spontaneous, and should not lose the work.
  if (!event->spontaneous()) {
    stopJob();
  }
  QDialog::hideEvent(event);
}

} // namespace millrace
