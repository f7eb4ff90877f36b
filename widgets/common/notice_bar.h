#pragma once

#include "widgets/common/plain_text.h"
#include <QFrame>
#include <QPushButton>
#include <functional>

namespace millrace {

/// A question with two answers across the top of the window. Work goes on while it waits.
class NoticeBar : public QFrame {
public:
  struct Answer {
    QString label;
    std::function<void()> action;
  };

  explicit NoticeBar(const QString& name);
  /// The bar hides before an answer's action runs.
  void ask(const QString& text, Answer yes, Answer no);

private:
  ElidedLabel* text_;
  std::array<QPushButton*, 2> buttons_{};
  std::array<Answer, 2> answers_;
};

} // namespace millrace
