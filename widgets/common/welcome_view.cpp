#include "widgets/common/welcome_view.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QAction>
#include <QBoxLayout>
#include <QDir>
#include <QKeyEvent>
#include <QPushButton>

namespace millrace {

namespace {

/// A row to click, with a remark at its right.
QPushButton* welcomeLink(const QIcon& icon, const QString& text, const QString& remark) {
  auto* link = new QPushButton(icon, ' ' + QString(text).replace('&', "&&"));
  link->setProperty("role", "link");
  link->setAccessibleName(text);
  link->setCursor(Qt::PointingHandCursor);
  link->setAutoDefault(true);
  link->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  auto* label = new ElidedLabel("hint");
  label->setAlignment(Qt::AlignRight);
  label->setFullText(remark);
  auto* layout = new QHBoxLayout(link);
  layout->setContentsMargins(link->fontMetrics().horizontalAdvance(text) + 56, 0, 10, 0);
  layout->addWidget(label);
  return link;
}

QFrame* makeDropHint() {
  auto* frame = new QFrame;
  frame->setObjectName("dropHint");
  auto* layout = new QVBoxLayout(frame);
  layout->setContentsMargins(20, 18, 20, 18);
  for (QLabel* label :
       {wrappedLabel("Drop data files or a folder here", "heading"),
        wrappedLabel(
            "TFRecords, CSV tables or a folder of images per class. Millrace looks inside and builds the reader.",
            "muted")}) {
    label->setAlignment(Qt::AlignCenter);
    layout->addWidget(label);
  }
  return frame;
}

} // namespace

WelcomeView::WelcomeView(const QList<QAction*>& commands, const QList<ExampleCard>& examples)
    : back_(new QPushButton("Back")), recent_(new QVBoxLayout) {
  setObjectName("welcome");
  setAccessibleName("Welcome");
  auto* logo = new QLabel;
  logo->setPixmap(QIcon(":/icons/millrace.svg").pixmap(52));
  auto* header = new QGridLayout;
  header->setHorizontalSpacing(14);
  header->setVerticalSpacing(0);
  header->addWidget(logo, 0, 0, 2, 1);
  header->addWidget(plainLabel("Millrace", "display"), 0, 1);
  header->addWidget(plainLabel("Design, profile and export tf.data pipelines.", "muted"), 1, 1);
  header->addWidget(back_, 0, 2, 2, 1);
  header->setColumnStretch(1, 1);
  back_->setObjectName("welcomeBack");
  connect(back_, &QPushButton::clicked, this, &WelcomeView::dismissed);

  auto* start = new QVBoxLayout;
  for (QAction* command : commands) {
    QPushButton* link = welcomeLink(command->icon(), command->text().remove('&'),
                                    command->shortcut().toString(QKeySequence::NativeText));
    link->setObjectName("welcome " + command->objectName());
    connect(link, &QPushButton::clicked, command, &QAction::trigger);
    start->addWidget(link);
  }
  auto* lists = new QGridLayout;
  lists->setHorizontalSpacing(40);
  lists->setVerticalSpacing(6);
  for (int column = 0;
       const auto& [title, list] : {std::pair<const char*, QBoxLayout*>{"START", start}, {"RECENT", recent_}}) {
    list->setSpacing(0);
    lists->addWidget(plainLabel(title, "section"), 0, column);
    lists->addLayout(list, 1, column, Qt::AlignTop);
    lists->setColumnStretch(column, column + 1);
    ++column;
  }
  auto* cards = new QHBoxLayout;
  cards->setSpacing(12);
  for (const ExampleCard& example : examples) {
    cards->addWidget(makeCard(example), 1);
  }
  auto* content = new QWidget;
  content->setMaximumWidth(980);
  auto* column = new QVBoxLayout(content);
  column->setSpacing(20);
  column->addStretch(2);
  column->addLayout(header);
  column->addWidget(makeDropHint());
  column->addLayout(lists);
  auto* gallery = new QVBoxLayout;
  gallery->setSpacing(8);
  gallery->addWidget(plainLabel("EXAMPLES", "section"));
  gallery->addLayout(cards);
  column->addLayout(gallery);
  column->addStretch(3);
  auto* page = new QWidget;
  page->setObjectName("welcomePage");
  (new QHBoxLayout(page))->addWidget(content);
  setWidget(page);
  setWidgetResizable(true);
}

QPushButton* WelcomeView::makeCard(const ExampleCard& example) {
  auto* card = new QPushButton;
  card->setObjectName("example " + example.title);
  card->setProperty("role", "example");
  card->setAccessibleName(example.title);
  card->setAccessibleDescription(example.description);
  card->setCursor(Qt::PointingHandCursor);
  card->setAutoDefault(true);
  card->setFixedHeight(140);
  auto* layout = new QVBoxLayout(card);
  layout->setContentsMargins(15, 12, 15, 12);
  layout->setSpacing(4);
  layout->addWidget(plainLabel(example.title, "heading"));
  layout->addWidget(wrappedLabel(example.description, "muted"));
  layout->addStretch();
  layout->addWidget(wrappedLabel(example.outline, "caveat"));
  connect(card, &QPushButton::clicked, this, [this, example] { emit fileChosen(example.path); });
  return card;
}

void WelcomeView::setFiles(const QStringList& recentPaths, const QString& openTitle) {
  back_->setText("Back to " + QString(openTitle).replace('&', "&&"));
  back_->setVisible(!openTitle.isEmpty());
  while (const std::unique_ptr<QLayoutItem> item{recent_->takeAt(0)}) {
    item->widget()->hide();
    item->widget()->deleteLater();
  }
  constexpr int mostShown = 5;
  for (const QString& path : recentPaths.mid(0, mostShown)) {
    const QFileInfo file(path);
    QPushButton* link =
        welcomeLink(themedIcon(file.suffix() == "py" ? "code" : "new", theme().muted), file.fileName(), file.path());
    link->setObjectName("recent " + file.fileName());
    connect(link, &QPushButton::clicked, this, [this, path] { emit fileChosen(path); });
    recent_->addWidget(link);
  }
  if (recentPaths.isEmpty()) {
    recent_->addWidget(plainLabel("Pipelines that you open or save are listed here.", "muted"));
  }
}

void WelcomeView::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Escape) {
    emit dismissed();
  } else {
    QScrollArea::keyPressEvent(event);
  }
}

} // namespace millrace
