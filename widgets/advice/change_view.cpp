#include "widgets/advice/change_view.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/inspector/python_highlighter.h"
#include <QButtonGroup>
#include <QEvent>
#include <QGridLayout>
#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>
#include <QTextBlock>

namespace millrace {

ChangeView::ChangeView() : before_(new RewrittenGraph), after_(new RewrittenGraph), code_(new QPlainTextEdit) {
  code_->setObjectName("codeDiff");
  code_->setAccessibleName("The change to the exported Python");
  code_->setReadOnly(true);
  code_->setFont(codeFont());
  code_->setLineWrapMode(QPlainTextEdit::NoWrap);
  new PythonHighlighter(code_->document());
  auto* pages = new QStackedWidget;
  auto* group = new QButtonGroup(this);
  auto* switches = new QVBoxLayout;
  switches->setSpacing(3);
  for (const auto& [title, page] : {std::pair<QString, QWidget*>("Graph", makeGraphs()), {"Code", code_}}) {
    auto* button = new QPushButton(title);
    button->setObjectName("change " + title);
    button->setProperty("role", "page");
    button->setCheckable(true);
    button->setAutoDefault(false);
    group->addButton(button, pages->addWidget(page));
    switches->addWidget(button);
  }
  switches->addStretch();
  group->button(0)->setChecked(true);
  connect(group, &QButtonGroup::idClicked, pages, &QStackedWidget::setCurrentIndex);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->addLayout(switches);
  layout->addWidget(pages, 1);
}

QWidget* ChangeView::makeGraphs() {
  auto* graphs = new QWidget;
  auto* grid = new QGridLayout(graphs);
  grid->setContentsMargins(12, 0, 0, 0);
  grid->setSpacing(0);
  grid->setColumnStretch(1, 1);
  grid->setRowStretch(2, 1);
  for (int row = 0; const auto& [title, graph] : {std::pair("Before", before_), std::pair("After", after_)}) {
    QLabel* label = plainLabel(title, "hint");
    label->setContentsMargins(0, 36, 0, 0);
    grid->addWidget(label, row, 0, Qt::AlignTop);
    grid->addWidget(graph, row++, 1);
    graph->setObjectName(QString("graph") + title);
    connect(graph, &RewrittenGraph::stageChosen, this, &ChangeView::stageChosen);
  }
  auto* scroller = new QScrollArea;
  scroller->setAccessibleName("The graph before and after");
  scroller->setProperty("role", "card");
  scroller->setWidget(graphs);
  scroller->setWidgetResizable(true);
  graphs->setAutoFillBackground(false);
  scroller->viewport()->setAutoFillBackground(false);
  return scroller;
}

void ChangeView::setChange(const PipelineChange& change) {
  before_->setReport(change.before);
  after_->setReport(change.after);
  lines_ = change.code;
  static constexpr std::array signs = {"  ", "− ", "+ ", "  ⋯"};
  QStringList text;
  for (const DiffLine& line : lines_) {
    text << signs.at(static_cast<std::size_t>(line.kind)) + line.text;
  }
  code_->setPlainText(text.join('\n'));
  markLines();
}

void ChangeView::changeEvent(QEvent* event) {
  if (event->type() == QEvent::StyleChange) {
    markLines();
    code_->document()->findChild<PythonHighlighter*>()->rehighlight();
  }
  QWidget::changeEvent(event);
}

void ChangeView::markLines() {
  QList<QTextEdit::ExtraSelection> marks;
  for (int number = 0; const DiffLine& line : lines_) {
    const QTextBlock block = code_->document()->findBlockByNumber(number++);
    if (line.kind == DiffLine::Kind::Added || line.kind == DiffLine::Kind::Removed) {
      QTextCharFormat format;
      format.setBackground(
          blended(theme().well, line.kind == DiffLine::Kind::Added ? theme().good : theme().error, 0.16F));
      format.setProperty(QTextFormat::FullWidthSelection, true);
      marks.append({QTextCursor(block), format});
    }
  }
  code_->setExtraSelections(marks);
}

} // namespace millrace
