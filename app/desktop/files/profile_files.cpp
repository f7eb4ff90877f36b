#include "app/desktop/files/profile_files.h"

#include "app/desktop/files/recent_files.h"
#include "engine/io/atomic_file.h"
#include "engine/profile/profile_export.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QFileDialog>

namespace millrace {

ProfileFiles::ProfileFiles(ProfileController& profiles, FileController& files, OpenDocument& document, QWidget& window)
    : profiles_(&profiles), files_(&files), document_(&document), window_(&window) {
  connect(&document, &OpenDocument::replaced, this, [this] { reading_.cancel(); });
  connect(&files, &FileController::profileOpened, &profiles, &ProfileController::showOpened);
}

void ProfileFiles::chooseAndSave() { chooseAndWrite("Save the profile", "Millrace profiles", "millprof", saveProfile); }

void ProfileFiles::chooseAndExportTrace() {
  chooseAndWrite("Export a trace for Perfetto", "Chrome traces", "json",
                 [](const ProfiledRun& run, const std::filesystem::path& path) {
                   writeFileAtomically(path, chromeTraceJson(*run.profile));
                 });
}

void ProfileFiles::chooseAndExportCsv() {
  chooseAndWrite("Export the stages’ figures", "CSV tables", "csv",
                 [](const ProfiledRun& run, const std::filesystem::path& path) {
                   writeFileAtomically(path, stagesCsv(*run.profile));
                 });
}

void ProfileFiles::chooseAndWrite(const QString& title, const QString& kind, const QString& suffix,
                                  const Writer& writer) {
  const KeptRun kept = *profiles_->shownRun();
  QFileDialog dialog(window_, title, files_->startingDirectory().path(), kind + " (*." + suffix + ')');
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(suffix);
  // Not the document's own name, which its data may have too.
  dialog.selectFile((kept.fileName.isEmpty() ? QFileInfo(document_->source().title).completeBaseName() + "-profile"
                                             : QFileInfo(kept.fileName).completeBaseName()) +
                    '.' + suffix);
  if (dialog.exec() != QDialog::Accepted) {
    return;
  }
  const QString path = dialog.selectedFiles().value(0);
  const QString name = QFileInfo(path).fileName();
  if (path.endsWith(".py") || path.endsWith(".millrace")) {
    showMessageBox(window_, "Choose another name",
                   name + " would be taken for a pipeline. Use a name that ends in ." + suffix + '.');
    return;
  }
  if (!mayReplace(window_, toPath(path),
                  suffix == "csv"    ? OutputKind::StageTable
                  : suffix == "json" ? OutputKind::Trace
                                     : OutputKind::Profile)) {
    return;
  }
  emit statusChanged("Writing " + name + "…");
  const auto report = [this, path, suffix, lacksSpans = kept.isTraceDropped && suffix != "csv"] {
    if (suffix == "millprof") {
      addRecentFile(path);
    }
    emit statusChanged("Saved " + path + (lacksSpans ? ", without spans: this older run’s were dropped" : ""));
  };
  writing_.remove_if([](const BackgroundJob& job) { return !job.isBusy(); });
  writing_.emplace_back().start(
      [writer, report, path, run = kept.run](const std::stop_token& /*stop*/) {
        writer(run, toPath(path));
        return BackgroundJob::Delivery(report);
      },
      [this, name](const Error& error) {
        emit statusChanged({});
        showMessageBox(window_, "Cannot save " + name, toQString(error.describe()));
      });
}

void ProfileFiles::chooseBaseline() {
  const QString path =
      QFileDialog::getOpenFileName(window_, "Add a profile as the baseline", files_->startingDirectory().path(),
                                   "Millrace profiles (*.millprof);;All files (*)");
  if (path.isEmpty()) {
    return;
  }
  const QString name = QFileInfo(path).fileName();
  emit statusChanged("Opening " + name + "…");
  reading_.start(
      [this, path, name](const std::stop_token& /*stop*/) {
        return [this, name, run = loadShowableProfile(toPath(path))] {
          profiles_->addBaseline(run, name);
          emit statusChanged(name + " is the baseline.");
          emit baselineAdded();
        };
      },
      [this, name](const Error& error) {
        emit statusChanged({});
        showMessageBox(window_, "Cannot open " + name, toQString(error.describe()));
      });
}

} // namespace millrace
