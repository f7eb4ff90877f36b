#pragma once

#include "app/desktop/files/export_dialog.h"

namespace millrace {

/// Shows the export, then asks for a folder and writes the files into it.
class ExportController : public QObject {
  Q_OBJECT

public:
  ExportController(OpenDocument& document, QWidget& window);
  void showDialog();

signals:
  void statusChanged(const QString& text);

private:
  void chooseAndExport();
  void confirmAndWrite(const std::vector<ExportedFile>& files, const std::vector<std::string>& foreign,
                       const std::filesystem::path& directory);
  void reportFailure(const Error& error);

  OpenDocument* document_;
  QWidget* window_;
  /// Made when first asked for; it keeps the user's choices.
  std::unique_ptr<ExportDialog> dialog_;
  QString lastDirectory_;
  BackgroundJob job_;
};

} // namespace millrace
