#pragma once

#include "app/desktop/background_job.h"
#include "app/desktop/open_document.h"
#include "engine/exchange/export.h"
#include <QWidget>

namespace millrace {

/// Asks for a folder and writes pipeline.py and the configurations into it.
class ExportController : public QObject {
  Q_OBJECT

public:
  ExportController(OpenDocument& document, QWidget& window);
  void chooseAndExport();

signals:
  void statusChanged(const QString& text);

private:
  void confirmAndWrite(const std::vector<ExportedFile>& files, const std::vector<std::string>& foreign,
                       const std::filesystem::path& directory, const std::vector<std::string>& notes);
  void reportFailure(const Error& error);

  OpenDocument* document_;
  QWidget* window_;
  QString lastDirectory_;
  BackgroundJob job_;
};

} // namespace millrace
