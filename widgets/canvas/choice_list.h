#pragma once

#include <QLineEdit>
#include <QListWidget>
#include <functional>

namespace millrace {

struct Choice {
  static constexpr int recipeCategory = -1;

  QString value;
  QString title;
  /// The heading above it. Choices of one group follow each other.
  QString group;
  /// Another name by which it is found.
  QString alias;
  QString help;
  /// For categoryColor.
  int category = 0;
};

/// A list with a search field, in which Enter takes the best match.
class ChoiceList : public QWidget {
  Q_OBJECT

public:
  /// `subject` is what is listed, such as "stages". Takes over `list`.
  ChoiceList(std::vector<Choice> choices, const QString& subject, QListWidget* list);
  void focusSearch();

signals:
  void chosen(const QString& value);
  void dismissed();

protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void changeEvent(QEvent* event) override;
  QLineEdit& searchField() const { return *search_; }
  QListWidget& list() const { return *list_; }
  void choose(const QListWidgetItem* item);

private:
  void showMatches();

  std::vector<Choice> choices_;
  QLineEdit* search_;
  QAction* searchIcon_;
  QListWidget* list_;
};

} // namespace millrace
