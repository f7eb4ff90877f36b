#pragma once

#include <QLineEdit>
#include <QListWidget>

namespace millrace {

/// Every stage by category, with a search field. Stages are dragged from it, or chosen by double-click or Enter.
class StagePalette : public QWidget {
  Q_OBJECT

public:
  StagePalette();
  void focusSearch();

signals:
  void stageChosen(const QString& op);

protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

private:
  void showMatches(const QString& query);
  void choose(const QListWidgetItem* item);

  QLineEdit* search_;
  QListWidget* list_;
};

} // namespace millrace
