#include "app/desktop/files/export_controller.h"

#include "engine/core/text.h"
#include "engine/export/csv_faults.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QFileDialog>

namespace millrace {

ExportController::ExportController(OpenDocument& document, QWidget& window) : document_(&document), window_(&window) {}

void ExportController::showDialog() {
  if (!dialog_) {
    dialog_ = std::make_unique<ExportDialog>(*document_, window_);
    connect(dialog_.get(), &QDialog::accepted, this, &ExportController::chooseAndExport);
  }
  dialog_->show();
  dialog_->raise();
  dialog_->activateWindow();
}

void ExportController::chooseAndExport() {
  const QString chosen = QFileDialog::getExistingDirectory(
      window_, "Export pipeline.py and its configurations to a folder", lastDirectory_);
  if (chosen.isEmpty()) {
    return;
  }
  lastDirectory_ = chosen;
  emit statusChanged("Exporting…");
  job_.start(
      [this, directory = toPath(chosen), settings = dialog_->settings(), document = document_->document(),
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        const Plan plan = planDocument(document, environment, stop);
        requireSoundCsvFiles(plan, base, stop);
        const auto files = exportFiles(document, plan, base, directory, settings);
        return [this, files, directory, foreign = filesToSpare(files, directory)] {
          confirmAndWrite(files, foreign, directory);
        };
      },
      [this](const Error& error) { reportFailure(error); });
}

void ExportController::confirmAndWrite(const std::vector<ExportedFile>& files, const std::vector<std::string>& foreign,
                                       const std::filesystem::path& directory) {
  if (!foreign.empty() && askUser(window_, "Replace files that are not as Millrace exported them?",
                                  toQString(directory.string() + " already holds " + joined(foreign) + '.'),
                                  {QMessageBox::Cancel, QMessageBox::Yes}) != QMessageBox::Yes) {
    emit statusChanged("Nothing was exported.");
    return;
  }
  job_.start(
      [this, files, directory](const std::stop_token& /*stop*/) {
        writeExport(files, directory);
        return [this, text = "Exported " + counted(std::ssize(files), "file") + " to " +
                             toQString(directory.string())] { emit statusChanged(text); };
      },
      [this](const Error& error) { reportFailure(error); });
}

void ExportController::reportFailure(const Error& error) {
  emit statusChanged({});
  showMessageBox(window_, "Cannot export the pipeline", toQString(error.describe()));
}

} // namespace millrace
