#pragma once

#include "app/desktop/background_job.h"
#include "app/desktop/open_document.h"
#include <QDir>
#include <QWidget>

namespace millrace {

/// New, Open and Save, with their dialogs.
class FileController : public QObject {
  Q_OBJECT

public:
  FileController(OpenDocument& document, QWidget& window);

  void startNew();
  void chooseAndOpen();
  /// A document or a script. It loads in the background; a failure leaves the open document as it is.
  void open(const QString& path);
  /// These are false if the user backed out or saving failed.
  bool save();
  bool saveAs();
  bool offerToSave();

signals:
  void statusChanged(const QString& text);

private:
  void load(const QString& path);
  bool saveTo(const std::filesystem::path& path);
  QDir startingDirectory() const;

  OpenDocument* document_;
  QWidget* window_;
  BackgroundJob loading_;
};

} // namespace millrace
