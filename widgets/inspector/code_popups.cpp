#include "widgets/inspector/code_popups.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QPainter>
#include <QScreen>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

namespace millrace {

namespace {

constexpr int popupWidth = 380;
constexpr int completionRowHeight = 20;

class CompletionDelegate final : public QStyledItemDelegate {
public:
  using QStyledItemDelegate::QStyledItemDelegate;

  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
    return {1, completionRowHeight};
  }
  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    if (option.state.testFlag(QStyle::State_Selected)) {
      painter->fillRect(option.rect, theme().selection);
    }
    const QString signature = index.data().toString();
    const QString name = signature.section('(', 0, 0);
    const QRectF box = option.rect.adjusted(5, 0, -5, 0);
    painter->setFont(codeFont(11));
    drawElided(*painter, box, name, theme().text);
    drawElided(*painter, box.adjusted(QFontMetricsF(painter->font()).horizontalAdvance(name), 0, 0, 0),
               signature.mid(name.size()), theme().muted);
  }
};

} // namespace

CodePopup::CodePopup(QWidget* editor, const QString& name) : QFrame(editor, Qt::ToolTip) {
  setObjectName(name);
  setAttribute(Qt::WA_ShowWithoutActivating);
  setFixedWidth(popupWidth);
  setLayout(new QVBoxLayout);
  layout()->setContentsMargins(5, 5, 5, 5);
  layout()->setSpacing(4);
}

void CodePopup::showBy(const QRect& cursor, bool isAbove) {
  ensurePolished();
  layout()->invalidate();
  setFixedHeight(layout()->totalHeightForWidth(popupWidth));
  const QRect room = parentWidget()->screen()->availableGeometry();
  const bool goesAbove = isAbove ? cursor.top() - height() > room.top() : cursor.bottom() + height() > room.bottom();
  move(std::max(room.left(), std::min(cursor.left() - 10, room.right() - popupWidth)),
       goesAbove ? cursor.top() - height() - 2 : cursor.bottom() + 3);
  show();
}

void CodePopup::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setPen(theme().border);
  painter.setBrush(theme().card);
  painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

CompletionPopup::CompletionPopup(QWidget* editor)
    : CodePopup(editor, "completions"), list_(new QListWidget), help_(wrappedLabel({}, "hint")) {
  list_->setAccessibleName("Completions");
  list_->setFocusPolicy(Qt::NoFocus);
  list_->setFrameShape(QFrame::NoFrame);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setItemDelegate(new CompletionDelegate(list_));
  help_->setContentsMargins(5, 0, 5, 0);
  help_->setAlignment(Qt::AlignTop);
  help_->setFixedHeight(48);
  layout()->addWidget(list_);
  layout()->addWidget(help_);
  connect(list_, &QListWidget::currentRowChanged, this,
          [this](int row) { help_->setText(completions_.names.value(row).help); });
  connect(list_, &QListWidget::itemClicked, this, &CompletionPopup::clicked);
}

void CompletionPopup::offer(const Completions& completions, const QRect& cursor) {
  list_->clear();
  completions_ = completions;
  for (const CodeName& name : completions.names) {
    list_->addItem(name.signature());
  }
  list_->setCurrentRow(0);
  list_->setFixedHeight(std::min(list_->count(), 8) * completionRowHeight + 2);
  showBy(cursor, false);
}

void CompletionPopup::moveBy(int rows) {
  list_->setCurrentRow(std::clamp(list_->currentRow() + rows, 0, list_->count() - 1));
}

SignatureHint::SignatureHint(QWidget* editor) : CodePopup(editor, "signatureHint"), text_(wrappedLabel()) {
  text_->setTextFormat(Qt::RichText);
  text_->setFont(uiFont(12));
  text_->setContentsMargins(4, 0, 4, 0);
  layout()->addWidget(text_);
}

void SignatureHint::explain(const OpenCall& call, const QRect& cursor) {
  QStringList parameters;
  for (const QString& parameter : *call.function.parameters) {
    const QString escaped = parameter.toHtmlEscaped();
    parameters << (parameters.size() == call.parameter
                       ? QString("<b style='color:%1'>%2</b>").arg(theme().accent.name(), escaped)
                       : escaped);
  }
  text_->setText(QString("%1(%2)<br><span style='color:%3'>%4</span>")
                     .arg(call.function.name.toHtmlEscaped(), parameters.join(", "), theme().muted.name(),
                          call.function.help.toHtmlEscaped()));
  showBy(cursor, true);
}

} // namespace millrace
