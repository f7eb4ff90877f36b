#pragma once

#include "app/desktop/files/disk_watcher.h"
#include "app/desktop/workspace/background_job.h"
#include "app/desktop/workspace/open_document.h"
#include "engine/profile/profile_file.h"
#include <QDir>
#include <QWidget>

namespace millrace {

/// Its document is laid out, and has the step and storage of the run, which the command line may have overridden.
ProfiledRun loadShowableProfile(const std::filesystem::path& path);

/// New, Open and Save, with their dialogs. It watches the open file for changes by other programs.
class FileController : public QObject {
  Q_OBJECT

public:
  FileController(OpenDocument& document, QWidget& window);

  /// False if the user backed out.
  bool startNew(const std::filesystem::path& baseDirectory = std::filesystem::current_path());
  void chooseAndOpen();
  void chooseAndImport();
  void pasteCode();
  /// A document, a script or a profile. It loads in the background; a failure leaves the open document as it is.
  void open(const QString& path);
  /// For a document that was just captured. If it is the open one, its earlier profiles stay for comparison.
  void openCaptured(const QString& path);
  /// Takes the file as it is on disk now. For a document, that is one undo step.
  void reload();
  /// Takes the place of the open document as one with unsaved changes. False if the user backed out.
  bool adoptUnsaved(Document document, DocumentSource source);
  /// These are false if the user backed out or saving failed.
  bool save();
  bool saveAs();
  bool offerToSave();

  QDir startingDirectory() const;
  bool showsUnchangedExample() const;

signals:
  void changedOnDisk(const QString& name);
  /// The document and its file agree again, or have no more to do with each other.
  void settled();
  /// Its document has just become the open one.
  void profileOpened(const ProfiledRun& run, const QString& fileName);
  void statusChanged(const QString& text);
  /// A notebook was chosen, or the user wants a refused script to be run. Only the script is to start at once.
  void captureRequested(const QString& path, bool startsAtOnce);

private:
  void choose(const QString& title, const QString& filter);
  void load(const QString& path, bool isReload);
  void adopt(Document document, DocumentSource source, const QString& watchedPath);
  void showFailure(const QString& path, const Error& error);
  bool saveTo(const std::filesystem::path& path);
  OpenDocument* document_;
  DiskWatcher watcher_;
  QWidget* window_;
  BackgroundJob loading_;
};

} // namespace millrace
