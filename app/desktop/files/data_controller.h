#pragma once

#include "app/desktop/files/file_controller.h"

namespace millrace {

/// Builds the reader for data files or a folder, looking into them in the background.
class DataController : public QObject {
  Q_OBJECT

public:
  DataController(OpenDocument& document, FileController& files, QWidget& window);

  void chooseFiles(bool startsAfresh);
  void chooseFolder(bool startsAfresh);
  /// With `startsAfresh`, and in place of an example that is unchanged, the reader begins a new document.
  void add(const QStringList& paths, bool startsAfresh);

signals:
  void statusChanged(const QString& text);
  void readerAdded(const QString& lastStageId);

private:
  OpenDocument* document_;
  FileController* files_;
  QWidget* window_;
  BackgroundJob job_;
};

} // namespace millrace
