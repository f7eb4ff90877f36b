#pragma once

#include "app/desktop/workspace/background_job.h"
#include "widgets/report/verdict_banner.h"
#include <QDialog>
#include <QTimer>

class QHBoxLayout;
class QVBoxLayout;

namespace millrace {

/// A dialog that runs one piece of work at a time off the GUI thread. A banner tells how it goes, and Stop or closing
/// ends it.
class JobDialog : public QDialog {
protected:
  JobDialog(const QString& title, QWidget* parent);

  void setBody(QLayout* body);
  /// Stands last in the row of Stop and Close.
  void addMainButton(QPushButton* button);
  void tell(BannerMessage::Tone tone, const QString& headline, const QString& detail = {});
  /// `showProgress` is called a few times a second until the work ends. A failure shows under `failureHeadline`.
  void startJob(BackgroundJob::Work work, std::function<void()> showProgress, const QString& failureHeadline);
  /// Says what is left of work that was stopped.
  void setStoppedText(const QString& text) { stoppedText_ = text; }
  /// A button that Enter in a field does not press.
  QPushButton* makeButton(const QString& name, const QString& text, std::function<void()> action);
  bool isWorking() const { return job_.isBusy(); }
  void stopJob();
  void hideEvent(QHideEvent* event) override;

private:
  void endJob();

  VerdictBanner* banner_;
  QVBoxLayout* layout_;
  QHBoxLayout* buttons_;
  QPushButton* stop_;
  QString stoppedText_;
  std::function<void()> showProgress_;
  QTimer ticker_;
  BackgroundJob job_;
};

} // namespace millrace
