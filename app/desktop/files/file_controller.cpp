#include "app/desktop/files/file_controller.h"

#include "app/desktop/files/examples.h"
#include "app/desktop/files/paste_dialog.h"
#include "app/desktop/files/profile_files.h"
#include "app/desktop/files/recent_files.h"
#include "app/desktop/workspace/warning_log.h"
#include "engine/capture/settling.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/document/wiring.h"
#include "engine/import/import.h"
#include "engine/io/input_stream.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QFileDialog>
#include <QPushButton>

namespace millrace {

namespace {

constexpr const char* exampleTitleSuffix = " (example)";

struct LoadedFile {
  Document document;
  DocumentSource source;
  std::optional<ProfiledRun> run;
};

void arrangeIfUnplaced(Document& document) {
  if (std::ranges::none_of(document.stages(), &proto::Stage::has_position)) {
    arrangeStages(document);
  }
}

LoadedFile loadFile(const std::filesystem::path& path, const std::stop_token& stop) {
  LoadedFile loaded{.source = {.title = toQString(path.filename().string())}};
  if (path.extension() == ".py") {
    loaded.source.baseDirectory = std::filesystem::weakly_canonical(path).parent_path();
    WarningLog log(loaded.source.baseDirectory);
    loaded.source.scriptText = readTextFile(path);
    loaded.source.scriptPath = path;
    loaded.document =
        importScript({.text = loaded.source.scriptText, .fileName = path.string()}, log.environment(), stop);
    loaded.source.scriptFingerprint = pipelineFingerprint(loaded.document);
    loaded.source.importWarnings = log.warnings();
    return loaded;
  }
  if (holdsProfile(path)) {
    loaded.run = loadShowableProfile(path);
    loaded.document = loaded.run->document;
    loaded.source.baseDirectory = loaded.run->baseDirectory;
    return loaded;
  }
  loaded.document = openDocumentFile(path, stop);
  loaded.source.path = path;
  loaded.source.baseDirectory = baseDirectoryOf(loaded.document, path);
  arrangeIfUnplaced(loaded.document);
  return loaded;
}

} // namespace

ProfiledRun loadShowableProfile(const std::filesystem::path& path) {
  ProfiledRun run = loadProfile(path);
  arrangeIfUnplaced(run.document);
  proto::Simulation simulation = simulationOf(run.document);
  simulation.set_step_ms(run.profile->stepSeconds * 1e3);
  simulation.set_storage_latency_ms(run.profile->storage.latencySeconds * 1e3);
  simulation.set_storage_megabytes_per_second(run.profile->storage.bytesPerSecond / 1e6);
  *run.document.mutable_simulation() = simulation;
  return run;
}

FileController::FileController(OpenDocument& document, QWidget& window) : document_(&document), window_(&window) {
  connect(&watcher_, &DiskWatcher::changed, this,
          [this] { emit changedOnDisk(QFileInfo(watcher_.path()).fileName()); });
  connect(&watcher_, &DiskWatcher::removed, this, [this] {
    // The window now holds the only copy.
    document_->history().resetClean();
    emit settled();
    emit statusChanged(watcher_.path() + " is no longer on disk.");
  });
}

void FileController::adopt(Document document, DocumentSource source, const QString& watchedPath) {
  loading_.cancel();
  watcher_.watch(watchedPath);
  document_->replace(std::move(document), std::move(source));
  emit settled();
}

bool FileController::startNew(const std::filesystem::path& baseDirectory) {
  if (!offerToSave()) {
    return false;
  }
  Document document = newDocument();
  arrangeStages(document);
  adopt(std::move(document), {.title = "Untitled", .baseDirectory = baseDirectory}, {});
  return true;
}

bool FileController::adoptUnsaved(Document document, DocumentSource source) {
  if (!offerToSave()) {
    return false;
  }
  const QString path = toQString(source.path.string());
  adopt(std::move(document), std::move(source), path);
  document_->history().resetClean();
  return true;
}

void FileController::pasteCode() {
  PasteDialog dialog(startingDirectory().path(), window_);
  // Backing out of saving returns to the code.
  while (dialog.exec() == QDialog::Accepted && !adoptUnsaved(dialog.document(), dialog.source())) {
  }
}

bool FileController::showsUnchangedExample() const {
  return !document_->isModified() && document_->source().title.endsWith(exampleTitleSuffix);
}

QDir FileController::startingDirectory() const {
  const DocumentSource& source = document_->source();
  const QDir directory(toQString((source.path.empty() ? source.baseDirectory : source.path.parent_path()).string()));
  return directory == examplesDirectory() ? QDir::current() : directory;
}

void FileController::chooseAndOpen() {
  choose("Open a pipeline or a profile",
         "Pipelines, scripts and profiles (*.millrace *.py *.ipynb *.millprof);;All files (*)");
}

void FileController::chooseAndImport() { choose("Import a script", "Python scripts (*.py)"); }

void FileController::choose(const QString& title, const QString& filter) {
  const QString path = QFileDialog::getOpenFileName(window_, title, startingDirectory().path(), filter);
  if (!path.isEmpty()) {
    open(path);
  }
}

void FileController::open(const QString& path) {
  if (path.endsWith(".ipynb")) {
    emit captureRequested(path, false);
  } else if (offerToSave()) {
    load(QFileInfo(path).absoluteFilePath(), false);
  }
}

void FileController::openCaptured(const QString& path) { load(path, toPath(path) == document_->source().path); }

void FileController::showFailure(const QString& path, const Error& error) {
  const QString headline = "Cannot open " + QFileInfo(path).fileName();
  if (!path.endsWith(".py") || !QFileInfo(path).isFile()) {
    showMessageBox(window_, headline, toQString(error.describe()));
    return;
  }
  QMessageBox& box = showMessageBox(window_, headline + " from its text alone",
                                    toQString(replacedAll(error.describe(), capturePointer, "")) +
                                        "\n\nMillrace can run it in your own Python instead, until it would train.");
  box.setStandardButtons(QMessageBox::Close);
  QPushButton* capture = box.addButton("Run it and capture", QMessageBox::AcceptRole);
  capture->setObjectName("captureScript");
  connect(
      capture, &QPushButton::clicked, this, [this, path] { emit captureRequested(path, true); }, Qt::QueuedConnection);
}

void FileController::reload() { load(watcher_.path(), true); }

void FileController::load(const QString& path, bool isReload) {
  const QString name = QFileInfo(path).fileName();
  emit statusChanged("Opening " + name + "…");
  const auto show = [this, path, isReload, agreed = document_->document().SerializeAsString()](LoadedFile loaded) {
    emit statusChanged({});
    if (isReload && !loaded.source.path.empty() && loaded.source.baseDirectory == document_->source().baseDirectory) {
      document_->edit("Reload", [&](Document& document) { document = loaded.document; });
      document_->markSaved(loaded.source.path);
      watcher_.watch(path);
      emit settled();
      return;
    }
    // The user may have gone on editing during a slow import.
    if ((isReload || document_->document().SerializeAsString() != agreed) && !offerToSave()) {
      return;
    }
    const bool isExample = isAmongExamples(path);
    if (isExample) {
      loaded.source.path.clear();
      loaded.source.title += exampleTitleSuffix;
    } else {
      addRecentFile(path);
    }
    adopt(std::move(loaded.document), std::move(loaded.source), isExample || loaded.run ? QString() : path);
    if (loaded.run) {
      emit profileOpened(*loaded.run, QFileInfo(path).fileName());
    }
  };
  loading_.start(
      [show, path](const std::stop_token& stop) {
        return [show, loaded = loadFile(toPath(path), stop)] { show(loaded); };
      },
      [this, path](const Error& error) {
        emit statusChanged({});
        showFailure(path, error);
      });
}

bool FileController::save() {
  const std::filesystem::path path = document_->source().path;
  if (path.empty()) {
    return saveAs();
  }
  const bool isAllowed =
      watcher_.hasOtherContent()
          ? askUser(
                window_, "Replace the newer " + toQString(path.filename().string()) + '?',
                "It has changed on disk since it was opened here. Saving discards those changes; Save as keeps both.",
                {QMessageBox::Cancel, QMessageBox::Yes}) == QMessageBox::Yes
          : mayReplace(window_, path, OutputKind::Document);
  return isAllowed && saveTo(path);
}

bool FileController::saveAs() {
  QFileDialog dialog(window_, "Save the pipeline", startingDirectory().path(), "Millrace pipelines (*.millrace)");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix("millrace");
  dialog.selectFile(QFileInfo(document_->source().title).completeBaseName() + ".millrace");
  if (dialog.exec() != QDialog::Accepted) {
    return false;
  }
  const QString path = dialog.selectedFiles().value(0);
  if (isAmongExamples(path) || path.endsWith(".py") || path.endsWith(".millprof")) {
    showMessageBox(window_, "Choose another name or folder",
                   isAmongExamples(path) ? "The folder of examples belongs to Millrace, and is left as it is."
                                         : "A pipeline is saved as a .millrace file. Export writes Python, and Run > "
                                           "Save profile writes a profile.");
    return false;
  }
  return mayReplace(window_, toPath(path), OutputKind::Document) && saveTo(toPath(path));
}

bool FileController::saveTo(const std::filesystem::path& path) {
  try {
    Document saved = document_->document();
    setBaseDirectory(saved, document_->source().baseDirectory, path);
    saveDocument(saved, path);
  } catch (...) {
    showMessageBox(window_, "Cannot save " + toQString(path.filename().string()), toQString(currentError().describe()));
    return false;
  }
  watcher_.watch(toQString(path.string()));
  addRecentFile(watcher_.path());
  document_->markSaved(path);
  emit settled();
  emit statusChanged("Saved " + toQString(path.string()));
  return true;
}

bool FileController::offerToSave() {
  if (!document_->isModified()) {
    return true;
  }
  const auto answer =
      askUser(window_, "Save the changes to " + document_->source().title + '?', "They are lost if you do not.",
              {QMessageBox::Save, QMessageBox::Discard, QMessageBox::Cancel});
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

} // namespace millrace
