#include "app/desktop/export_controller.h"

#include "app/desktop/dialogs.h"
#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include <QFileDialog>

namespace millrace {

ExportController::ExportController(OpenDocument& document, QWidget& window) : document_(&document), window_(&window) {}

void ExportController::chooseAndExport() {
  const QString chosen = QFileDialog::getExistingDirectory(
      window_, "Export pipeline.py and its configurations to a folder", lastDirectory_);
  if (chosen.isEmpty()) {
    return;
  }
  lastDirectory_ = chosen;
  emit statusChanged("Exporting…");
  job_.start(
      [this, directory = toPath(chosen), document = document_->document(),
       base = document_->source().baseDirectory](const std::stop_token& stop) {
        Environment environment(base);
        const auto files = exportFiles(document, planDocument(document, environment, stop), base, directory);
        return [this, files, directory, foreign = foreignFilesInTheWay(files, directory),
                notes = exportNotes(document)] { confirmAndWrite(files, foreign, directory, notes); };
      },
      [this](const Error& error) { reportFailure(error); });
}

void ExportController::confirmAndWrite(const std::vector<ExportedFile>& files, const std::vector<std::string>& foreign,
                                       const std::filesystem::path& directory, const std::vector<std::string>& notes) {
  if (!foreign.empty() && askUser(window_, "Replace files that Millrace did not write?",
                                  toQString(directory.string() + " already holds " + joined(foreign) + '.'),
                                  {QMessageBox::Cancel, QMessageBox::Yes}) != QMessageBox::Yes) {
    emit statusChanged("Nothing was exported.");
    return;
  }
  job_.start(
      [this, files, directory, notes](const std::stop_token& /*stop*/) {
        writeExport(files, directory);
        return [this, notes,
                text = "Exported " + counted(std::ssize(files), "file") + " to " + toQString(directory.string())] {
          emit statusChanged(text);
          if (!notes.empty()) {
            showMessageBox(window_, "Exported, with " + counted(std::ssize(notes), "warning"),
                           toQString("• " + joined(notes, "\n\n• ")));
          }
        };
      },
      [this](const Error& error) { reportFailure(error); });
}

void ExportController::reportFailure(const Error& error) {
  emit statusChanged({});
  showMessageBox(window_, "Cannot export the pipeline", toQString(error.describe()));
}

} // namespace millrace
