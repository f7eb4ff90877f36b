#pragma once

#include <QScrollArea>

class QBoxLayout;
class QPushButton;

namespace millrace {

struct ExampleCard {
  QString path;
  QString title;
  QString description;
  /// The ops of its stages, in order.
  QString outline;
};

/// The ways to begin: commands, recent files and examples.
class WelcomeView : public QScrollArea {
  Q_OBJECT

public:
  WelcomeView(const QList<QAction*>& commands, const QList<ExampleCard>& examples);
  /// `openTitle` names the document behind the view; it is empty if there is none to go back to.
  void setFiles(const QStringList& recentPaths, const QString& openTitle);

signals:
  void fileChosen(const QString& path);
  void dismissed();

protected:
  void keyPressEvent(QKeyEvent* event) override;

private:
  QPushButton* makeCard(const ExampleCard& example);

  QPushButton* back_;
  QBoxLayout* recent_;
};

} // namespace millrace
