#include "app/desktop/files/data_controller.h"

#include "engine/document/wiring.h"
#include "engine/import/reader_proposal.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QFileDialog>

namespace millrace {

DataController::DataController(OpenDocument& document, FileController& files, QWidget& window)
    : document_(&document), files_(&files), window_(&window) {
  connect(&document, &OpenDocument::replaced, this, [this] { job_.cancel(); });
}

void DataController::chooseFiles(bool startsAfresh) {
  const QStringList paths =
      QFileDialog::getOpenFileNames(window_, "Add data files", files_->startingDirectory().path());
  if (!paths.isEmpty()) {
    add(paths, startsAfresh);
  }
}

void DataController::chooseFolder(bool startsAfresh) {
  const QString path =
      QFileDialog::getExistingDirectory(window_, "Add a folder of data", files_->startingDirectory().path());
  if (!path.isEmpty()) {
    add({path}, startsAfresh);
  }
}

void DataController::add(const QStringList& paths, bool startsAfresh) {
  std::vector<std::filesystem::path> places;
  for (const QString& path : paths) {
    places.push_back(toPath(QDir::cleanPath(QFileInfo(path).absoluteFilePath())));
  }
  startsAfresh = startsAfresh || files_->showsUnchangedExample();
  const std::filesystem::path base = startsAfresh ? places.front().parent_path() : document_->source().baseDirectory;
  const QString name =
      places.size() == 1 ? toQString(places.front().filename().string()) : counted(paths.size(), "file");
  emit statusChanged("Looking into " + name + "…");
  const auto adopt = [this, base, startsAfresh](const ReaderProposal& proposal) {
    emit statusChanged({});
    std::vector<std::string> ids;
    if ((!startsAfresh || files_->startNew(base)) && document_->edit("Add data", [&](Document& document) {
          const bool wasEmpty = document.stages().empty();
          ids = addReader(document, proposal);
          if (wasEmpty) {
            arrangeStages(document);
          }
        })) {
      emit readerAdded(toQString(ids.back()));
      emit statusChanged(toQString(proposal.summary));
    }
  };
  job_.start(
      [adopt, places, base](const std::stop_token& stop) {
        return [adopt, proposal = proposeReader(places, base, stop)] { adopt(proposal); };
      },
      [this, name](const Error& error) {
        emit statusChanged({});
        showMessageBox(window_, "Cannot build a reader for " + name, toQString(error.describe()));
      });
}

} // namespace millrace
