#include "widgets/canvas/stage_palette.h"

#include "engine/stages/registry.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QCoreApplication>
#include <QKeyEvent>
#include <QMimeData>
#include <QVBoxLayout>

namespace millrace {

namespace {

class DraggableStageList final : public QListWidget {
protected:
  QStringList mimeTypes() const override { return {stageMimeType}; }
  QMimeData* mimeData(const QList<QListWidgetItem*>& items) const override {
    auto* dragged = new QMimeData;
    dragged->setData(stageMimeType, items.front()->data(Qt::UserRole).toString().toUtf8());
    return dragged;
  }
};

QListWidgetItem* paletteHeading(const QString& text) {
  auto* item = new QListWidgetItem(text);
  item->setFlags(Qt::NoItemFlags);
  item->setFont(uiFont(11, QFont::DemiBold));
  item->setSizeHint({0, 30});
  item->setTextAlignment(Qt::AlignLeft | Qt::AlignBottom);
  return item;
}

QListWidgetItem* paletteEntry(const StageDescriptor& stage) {
  auto* item =
      new QListWidgetItem(themedIcon("stage", categoryColor(static_cast<int>(stage.category))), toQString(stage.title));
  item->setData(Qt::UserRole, toQString(stage.op));
  item->setToolTip(plainToolTip(toQString(stage.help)));
  item->setSizeHint({0, 25});
  return item;
}

/// Higher is better; 0 is no match.
int matchQuality(const StageDescriptor& stage, const QString& query) {
  const QString title = toQString(stage.title);
  if (title.startsWith(query, Qt::CaseInsensitive)) {
    return title.size() == query.size() ? 4 : 3;
  }
  if ((title + ' ' + toQString(pythonNameOf(stage))).contains(query, Qt::CaseInsensitive)) {
    return 2;
  }
  return toQString(stage.help).contains(query, Qt::CaseInsensitive) ? 1 : 0;
}

} // namespace

StagePalette::StagePalette() : search_(new QLineEdit), list_(new DraggableStageList) {
  search_->setObjectName("paletteSearch");
  search_->setAccessibleName("Search stages");
  search_->setPlaceholderText("Search stages");
  search_->addAction(themedIcon("search", theme().muted), QLineEdit::LeadingPosition);
  search_->installEventFilter(this);
  list_->setObjectName("palette");
  list_->setAccessibleName("Stages");
  list_->setIconSize({16, 16});
  list_->setDragDropMode(QAbstractItemView::DragOnly);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  list_->installEventFilter(this);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(10, 10, 6, 4);
  layout->setSpacing(2);
  layout->addWidget(search_);
  layout->addWidget(list_);
  setMinimumWidth(150);
  connect(search_, &QLineEdit::textChanged, this, [this](const QString& text) { showMatches(text.trimmed()); });
  connect(list_, &QListWidget::itemDoubleClicked, this, &StagePalette::choose);
  showMatches({});
}

void StagePalette::focusSearch() {
  search_->setFocus();
  search_->selectAll();
}

void StagePalette::showMatches(const QString& query) {
  list_->clear();
  std::optional<StageCategory> category;
  int bestQuality = 0;
  for (const StageDescriptor& stage : allStages()) {
    const int quality = matchQuality(stage, query);
    if (quality == 0) {
      continue;
    }
    if (std::exchange(category, stage.category) != stage.category) {
      list_->addItem(paletteHeading(toQString(categoryTitle(stage.category)).toUpper()));
    }
    list_->addItem(paletteEntry(stage));
    if (!query.isEmpty() && quality > bestQuality) {
      bestQuality = quality;
      list_->setCurrentRow(list_->count() - 1);
    }
  }
  if (list_->count() == 0) {
    list_->addItem(paletteHeading("No stage matches"));
  }
}

void StagePalette::choose(const QListWidgetItem* item) {
  if (item != nullptr && item->data(Qt::UserRole).isValid()) {
    emit stageChosen(item->data(Qt::UserRole).toString());
  }
}

bool StagePalette::eventFilter(QObject* watched, QEvent* event) {
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  if (key == Qt::Key_Return || key == Qt::Key_Enter) {
    choose(list_->currentItem());
    search_->clear();
  } else if (key == Qt::Key_Escape) {
    search_->clear();
  } else if (watched == search_ && (key == Qt::Key_Up || key == Qt::Key_Down)) {
    QCoreApplication::sendEvent(list_, event);
  } else {
    return false;
  }
  return true;
}

} // namespace millrace
