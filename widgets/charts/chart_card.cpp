#include "widgets/charts/chart_card.h"

#include "engine/core/error.h"
#include "engine/io/atomic_file.h"
#include "widgets/charts/chart_picture.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/theme.h"
#include <qcustomplot.h>

namespace millrace {

namespace {

template <class Paint> Paint recolored(Paint paint) {
  paint.setColor(inPresentTheme(paint.color()));
  return paint;
}

void recolorPlot(QCustomPlot& plot) {
  plot.setBackground(theme().well);
  plot.legend->setTextColor(theme().muted);
  for (QCPAxis* axis : plot.axisRect()->axes()) {
    axis->setBasePen(recolored(axis->basePen()));
    axis->setTickLabelColor(inPresentTheme(axis->tickLabelColor()));
    axis->grid()->setPen(QPen(blended(theme().well, theme().border, 0.55F)));
    axis->grid()->setZeroLinePen(QPen(theme().border));
  }
  for (int index = 0; index < plot.plottableCount(); ++index) {
    QCPAbstractPlottable* series = plot.plottable(index);
    series->setPen(recolored(series->pen()));
    series->setBrush(recolored(series->brush()));
  }
  for (int index = 0; index < plot.itemCount(); ++index) {
    if (auto* label = qobject_cast<QCPItemText*>(plot.item(index))) {
      label->setColor(inPresentTheme(label->color()));
      label->setBrush(recolored(label->brush()));
    } else if (auto* line = qobject_cast<QCPItemLine*>(plot.item(index))) {
      line->setPen(recolored(line->pen()));
    } else if (auto* box = qobject_cast<QCPItemRect*>(plot.item(index))) {
      box->setBrush(recolored(box->brush()));
    }
  }
}

} // namespace

ChartCard::ChartCard(const QString& name)
    : plot_(new QCustomPlot), title_(new ElidedLabel("title")), state_(new EmptyState(plot_)) {
  setObjectName(name);
  setProperty("role", "chart");
  setFocusPolicy(Qt::StrongFocus);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  saveCommands_ = {addCommand("Save as PNG…", "Ctrl+G", [this] { chooseFileAndSave("png"); }),
                   addCommand("Save as PDF…", "Ctrl+P", [this] { chooseFileAndSave("pdf"); })};
  plot_->installEventFilter(this);

  plot_->setMinimumSize(180, 90);
  plot_->setFocusPolicy(Qt::NoFocus);
  plot_->axisRect()->setMinimumMargins({4, 6, 12, 4});
  for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis, plot_->yAxis2}) {
    axis->setBasePen(Qt::NoPen);
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->setTickLabelFont(uiFont(11));
    axis->setTickLabelColor(theme().muted);
    axis->grid()->setVisible(false);
  }
  recolorPlot(*plot_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(12, 5, 7, 2);
  layout->setSpacing(2);
  layout->addWidget(title_);
  layout->addWidget(state_, 1);
}

void ChartCard::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange) {
    recolorPlot(*plot_);
    plot_->replot(QCustomPlot::rpQueuedReplot);
  }
  QFrame::changeEvent(event);
}

QWidget& ChartCard::surface() const { return *plot_; }

bool ChartCard::eventFilter(QObject* watched, QEvent* event) {
  // A QCustomPlot passes no such event on to its parent.
  if (watched == plot_ && event->type() == QEvent::ContextMenu) {
    QCoreApplication::sendEvent(this, event);
    return true;
  }
  if (watched == plot_ && event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const QString text = explanationAt(help->pos()); !text.isEmpty()) {
      QToolTip::showText(help->globalPos(), plainToolTip(text), plot_, QRect(help->pos() - QPoint(2, 2), QSize(5, 5)));
      return true;
    }
  }
  return QFrame::eventFilter(watched, event);
}

QAction* ChartCard::addCommand(const QString& text, const QString& keys, const std::function<void()>& run) {
  auto* command = new QAction(text, this);
  command->setShortcuts(QKeySequence::listFromString(keys));
  command->setShortcutContext(Qt::WidgetShortcut);
  command->setShortcutVisibleInContextMenu(true);
  connect(command, &QAction::triggered, this, run);
  addAction(command);
  return command;
}

void ChartCard::chooseFileAndSave(const QString& suffix) {
  QFileDialog dialog(this, "Save the chart", objectName().remove("Chart") + '.' + suffix,
                     suffix.toUpper() + " (*." + suffix + ')');
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(suffix);
  if (dialog.exec() != QDialog::Accepted ||
      !mayReplace(this, toPath(dialog.selectedFiles().value(0)), OutputKind::Picture)) {
    return;
  }
  try {
    const QByteArray bytes = suffix == "pdf" ? chartAsPdf(*plot_, title()) : chartAsPng(*plot_, title());
    writeFileAtomically(dialog.selectedFiles().front().toStdString(),
                        {bytes.constData(), static_cast<std::size_t>(bytes.size())});
  } catch (const Error& error) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, "Millrace", {}, QMessageBox::Ok, this);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    box->setText("The chart was not saved: " + toQString(error.detail()));
    box->open();
  }
}

void ChartCard::showHint(const QString& hint) {
  state_->showMessage({}, hint);
  for (QAction* command : saveCommands_) {
    command->setEnabled(false);
  }
}

void ChartCard::showPlot() {
  for (QAction* command : saveCommands_) {
    command->setEnabled(true);
  }
  state_->showContent();
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

QCPItemText* ChartCard::addLabel(const QString& text, const QPointF& at, Qt::Alignment alignment, const QColor& color) {
  auto* label = new QCPItemText(plot_);
  label->setText(text);
  label->setFont(uiFont(11));
  label->setColor(color);
  label->setBrush(theme().well);
  label->setPadding({4, 2, 4, 2});
  label->setClipToAxisRect(false);
  label->setPositionAlignment(alignment);
  label->position->setCoords(at);
  return label;
}

void ChartCard::addDashedLine(const QPointF& from, const QPointF& to, const QColor& color) {
  auto* line = new QCPItemLine(plot_);
  line->setPen(QPen(color, 1.3, Qt::DashLine));
  line->start->setCoords(from);
  line->end->setCoords(to);
}

} // namespace millrace
