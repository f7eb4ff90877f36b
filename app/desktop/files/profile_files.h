#pragma once

#include "app/desktop/files/file_controller.h"
#include "app/desktop/workspace/profile_controller.h"
#include <list>

namespace millrace {

/// Saves and exports the run that is shown, and reads baselines. The files are read and written in the background.
class ProfileFiles : public QObject {
  Q_OBJECT

public:
  ProfileFiles(ProfileController& profiles, FileController& files, OpenDocument& document, QWidget& window);

  void chooseAndSave();
  void chooseAndExportTrace();
  void chooseAndExportCsv();
  /// The open document stays.
  void chooseBaseline();

signals:
  void statusChanged(const QString& text);
  void baselineAdded();

private:
  using Writer = std::function<void(const ProfiledRun&, const std::filesystem::path&)>;

  void chooseAndWrite(const QString& title, const QString& kind, const QString& suffix, const Writer& writer);

  ProfileController* profiles_;
  FileController* files_;
  OpenDocument* document_;
  QWidget* window_;
  BackgroundJob reading_;
  /// One for each file, so that none cancels another.
  std::list<BackgroundJob> writing_;
};

} // namespace millrace
