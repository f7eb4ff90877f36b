#include "widgets/inspector/code_gutter.h"

#include "widgets/common/theme.h"
#include "widgets/inspector/code_editor.h"
#include <QPainter>

namespace millrace {

CodeGutter::CodeGutter(CodeEditor& editor) : QWidget(&editor), editor_(&editor) { setObjectName("gutter"); }

void CodeGutter::setCosts(std::map<int, LineFigure> costs, bool isStale) {
  costs_ = std::move(costs);
  isStale_ = isStale;
  setToolTip(isStale && !costs_.empty() ? "These figures were measured before the last edit." : "");
  update();
}

int CodeGutter::costWidth() const {
  int widest = 0;
  for (const auto& [line, cost] : costs_) {
    widest = std::max(widest, editor_->fontMetrics().horizontalAdvance(cost.text) + 8);
  }
  return widest;
}

QSize CodeGutter::sizeHint() const {
  return {costWidth() + editor_->fontMetrics().horizontalAdvance(QString::number(std::max(editor_->blockCount(), 10))) +
              6,
          0};
}

void CodeGutter::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setFont(editor_->font());
  const int figures = costWidth();
  for (const auto& [line, top] : editor_->visibleLines()) {
    const QRectF row(0, top, width() - 4, editor_->fontMetrics().height());
    painter.setPen(line == editor_->errorLine() ? theme().error : theme().faint);
    painter.drawText(row, Qt::AlignRight, QString::number(line));
    if (const auto cost = costs_.find(line); cost != costs_.end()) {
      const double share = std::clamp(cost->second.share, 0.0, 1.0);
      const QColor color = isStale_ ? theme().faint : share >= 0.25 ? theme().hot : theme().muted;
      painter.fillRect(QRectF(0, top, figures * share, row.height()), blended(theme().well, color, 0.25F));
      painter.setPen(color);
      painter.drawText(QRectF(0, top, figures - 4, row.height()), Qt::AlignRight, cost->second.text);
    }
  }
}

} // namespace millrace
