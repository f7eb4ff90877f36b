#pragma once

#include "widgets/common/plain_text.h"
#include <QPushButton>

namespace millrace {

struct BannerMessage {
  enum class Tone : std::uint8_t { Neutral, Busy, Good, Hot, Failure };

  Tone tone = Tone::Neutral;
  QString headline;
  QString detail;
  /// The stage that the message is about, if any.
  QString stageId;
};

/// The one thing to know about the pipeline now, above the canvas.
class VerdictBanner : public QWidget {
  Q_OBJECT

public:
  VerdictBanner();
  const BannerMessage& message() const { return message_; }
  void setMessage(const BannerMessage& message);

  /// Shows a button with this label that leads to the advice; none if it is empty.
  void offerAdvice(const QString& label);

signals:
  void adviceRequested();
  void stageRequested(const QString& id);

protected:
  void paintEvent(QPaintEvent* event) override;

private:
  BannerMessage message_;
  ElidedLabel* headline_;
  QLabel* detail_;
  QPushButton* showStage_;
  QPushButton* showAdvice_ = new QPushButton;
};

} // namespace millrace
