#include "widgets/canvas/choice_list.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QAction>
#include <QCoreApplication>
#include <QKeyEvent>
#include <QVBoxLayout>

namespace millrace {

namespace {

QListWidgetItem* choiceHeading(const QString& text) {
  auto* item = new QListWidgetItem(text);
  item->setFlags(Qt::NoItemFlags);
  item->setFont(uiFont(11, QFont::DemiBold));
  item->setSizeHint({0, 30});
  item->setTextAlignment(Qt::AlignLeft | Qt::AlignBottom);
  return item;
}

QListWidgetItem* choiceEntry(const Choice& choice, const QIcon& icon) {
  auto* item = new QListWidgetItem(icon, choice.title);
  item->setData(Qt::UserRole, choice.value);
  item->setToolTip(plainToolTip(choice.help));
  item->setSizeHint({0, 25});
  return item;
}

/// Higher is better; 0 is no match.
int matchQuality(const Choice& choice, const QString& query) {
  if (choice.title.startsWith(query, Qt::CaseInsensitive)) {
    return choice.title.size() == query.size() ? 4 : 3;
  }
  if ((choice.title + ' ' + choice.alias).contains(query, Qt::CaseInsensitive)) {
    return 2;
  }
  return choice.help.contains(query, Qt::CaseInsensitive) ? 1 : 0;
}

} // namespace

ChoiceList::ChoiceList(std::vector<Choice> choices, const QString& subject, QListWidget* list)
    : choices_(std::move(choices)), search_(new QLineEdit),
      searchIcon_(search_->addAction(themedIcon("search", theme().muted), QLineEdit::LeadingPosition)), list_(list) {
  search_->setAccessibleName("Search " + subject);
  search_->setPlaceholderText("Search " + subject);
  search_->installEventFilter(this);
  list_->setObjectName("palette");
  list_->setAccessibleName(titleOfIdentifier(subject.toStdString()));
  list_->setIconSize({16, 16});
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  list_->installEventFilter(this);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(10, 10, 6, 4);
  layout->setSpacing(2);
  layout->addWidget(search_);
  layout->addWidget(list_);
  connect(search_, &QLineEdit::textChanged, this, &ChoiceList::showMatches);
  showMatches();
}

void ChoiceList::focusSearch() {
  search_->setFocus();
  search_->selectAll();
}

void ChoiceList::showMatches() {
  const QString query = search_->text().trimmed();
  list_->clear();
  QHash<int, QIcon> icons;
  QString group;
  int bestQuality = 0;
  for (const Choice& choice : choices_) {
    const int quality = matchQuality(choice, query);
    if (quality == 0) {
      continue;
    }
    if (std::exchange(group, choice.group) != choice.group) {
      list_->addItem(choiceHeading(group.toUpper()));
    }
    if (!icons.contains(choice.category)) {
      icons[choice.category] = choice.category == Choice::recipeCategory
                                   ? themedIcon("tune", theme().accent)
                                   : themedIcon("stage", categoryColor(choice.category));
    }
    list_->addItem(choiceEntry(choice, icons[choice.category]));
    if (!query.isEmpty() && quality > bestQuality) {
      bestQuality = quality;
      list_->setCurrentRow(list_->count() - 1);
    }
  }
  if (list_->count() == 0) {
    list_->addItem(choiceHeading("No stage matches"));
  }
}

void ChoiceList::choose(const QListWidgetItem* item) {
  if (item != nullptr && item->data(Qt::UserRole).isValid()) {
    emit chosen(item->data(Qt::UserRole).toString());
  }
}

void ChoiceList::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange) {
    searchIcon_->setIcon(themedIcon("search", theme().muted));
    showMatches();
  }
  QWidget::changeEvent(event);
}

bool ChoiceList::eventFilter(QObject* watched, QEvent* event) {
  // The focus lands here when a button goes away, and undo should then still be the window's.
  if (event->type() == QEvent::ShortcutOverride && search_->text().isEmpty()) {
    const auto* keys = static_cast<QKeyEvent*>(event);
    return keys->matches(QKeySequence::Undo) || keys->matches(QKeySequence::Redo) ||
           keys->keyCombination() == (Qt::CTRL | Qt::Key_Y);
  }
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  if (key == Qt::Key_Return || key == Qt::Key_Enter) {
    choose(list_->currentItem());
    search_->clear();
  } else if (key == Qt::Key_Escape) {
    search_->clear();
    emit dismissed();
  } else if (watched == search_ && (key == Qt::Key_Up || key == Qt::Key_Down)) {
    QCoreApplication::sendEvent(list_, event);
  } else {
    return false;
  }
  return true;
}

} // namespace millrace
