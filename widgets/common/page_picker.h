#pragma once

#include <QPushButton>
#include <QStackedWidget>

class QHBoxLayout;

namespace millrace {

/// A row of buttons that choose the page of a stack. Pages that are needed less often share a button with a menu.
class PagePicker : public QWidget {
  Q_OBJECT

public:
  explicit PagePicker(QStackedWidget& pages);

  /// `menu` is the title of the button that it shares, if it does. Gives the page's index.
  int addPage(const QString& title, QWidget* page, const QString& menu = {});
  QString titleOf(int index) const { return entries_.at(index).title; }
  /// Shown after the title, unless it is 0.
  void setCount(int index, qsizetype count);

private:
  struct Entry {
    QString title;
    QString menu;
    QPushButton* button = nullptr;
    qsizetype count = 0;
  };

  void showChoice();

  QStackedWidget* pages_;
  QHBoxLayout* row_;
  std::vector<Entry> entries_;
};

/// A slim button for such a row. `role` is "page" or "scope".
QPushButton* rowButton(const QString& text, const QString& name, const char* role);

} // namespace millrace
