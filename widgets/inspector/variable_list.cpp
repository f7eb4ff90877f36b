#include "widgets/inspector/variable_list.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QPainter>
#include <QStyledItemDelegate>

namespace millrace {

namespace {

constexpr int variableRowHeight = 34;

class VariableDelegate final : public QStyledItemDelegate {
public:
  VariableDelegate(const std::vector<VariableInfo>& variables, QObject* parent)
      : QStyledItemDelegate(parent), variables_(&variables) {}

  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
    return {1, variableRowHeight};
  }
  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const VariableInfo& variable = variables_->at(index.row());
    if (option.state.testFlag(QStyle::State_HasFocus)) {
      painter->fillRect(option.rect, theme().selection);
    }
    const QRectF line(option.rect.left() + 26, option.rect.top() + 2, option.rect.width() - 28, 15);
    const QString name = toQString(variable.name);
    painter->setFont(codeFont(11));
    drawElided(*painter, {line.topLeft() - QPointF(26, 0), QSizeF(20, 15)},
               variable.line > 0 ? QString::number(variable.line) : QString(), theme().faint, Qt::AlignRight);
    drawElided(*painter, line, name, theme().text);
    drawElided(*painter, line.adjusted(QFontMetricsF(painter->font()).horizontalAdvance(name + ' '), 0, 0, 0),
               toQString(variable.type), theme().teal);
    drawElided(*painter, line.translated(0, 15),
               variable.sample.empty() ? "no sample" : toQString(variable.sample).simplified(), theme().muted);
  }

private:
  const std::vector<VariableInfo>* variables_;
};

} // namespace

QString describeVariable(const VariableInfo& variable) {
  return toQString(variable.name + ": " + variable.type + (variable.sample.empty() ? "" : " = " + variable.sample));
}

VariableList::VariableList() {
  setObjectName("variables");
  setAccessibleName("Variables");
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setItemDelegate(new VariableDelegate(variables_, this));
  const auto choose = [this](const QModelIndex& index) { emit lineChosen(variables_.at(index.row()).line); };
  connect(this, &QListWidget::clicked, this, choose);
  connect(this, &QListWidget::activated, this, choose);
  hide();
}

void VariableList::setVariables(const std::vector<VariableInfo>& variables) {
  clear();
  variables_ = variables;
  for (const VariableInfo& variable : variables) {
    auto* row = new QListWidgetItem(describeVariable(variable), this);
    row->setToolTip(plainToolTip(row->text()));
  }
  setFixedHeight(count() * variableRowHeight + 2);
  setVisible(count() > 0);
}

} // namespace millrace
