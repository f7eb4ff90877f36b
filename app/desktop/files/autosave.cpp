#include "app/desktop/files/autosave.h"

#include "engine/core/error.h"
#include "engine/io/atomic_file.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>
#include <QStandardPaths>
#include <QUuid>

namespace millrace {

namespace {

QDir recoveryFolder() {
  const QDir folder(QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery");
  folder.mkpath(".");
  return folder;
}

} // namespace

RecoveryFile::RecoveryFile(const QString& path) : path_(path), lock_(path + ".lock") {
  // A lock is stale only when its process is gone, however old it is.
  lock_.setStaleLockTime(0);
  lock_.tryLock();
}

std::shared_ptr<RecoveryFile> RecoveryFile::claimAbandoned() {
  // Taking and releasing them clears the locks of windows that were killed with nothing unsaved.
  for (const QFileInfo& lock : recoveryFolder().entryInfoList({"*.json.lock"}, QDir::Files)) {
    const RecoveryFile released(lock.filePath().chopped(5));
  }
  for (const QFileInfo& entry : recoveryFolder().entryInfoList({"*.json"}, QDir::Files, QDir::Time)) {
    if (auto file = std::make_shared<RecoveryFile>(entry.filePath()); file->lock_.isLocked()) {
      return file;
    }
  }
  return nullptr;
}

QString RecoveryFile::field(const char* name) const {
  QFile file(path_);
  return file.open(QIODevice::ReadOnly) ? QJsonDocument::fromJson(file.readAll()).object().value(name).toString()
                                        : QString();
}

QDateTime RecoveryFile::savedAt() const { return QFileInfo(path_).lastModified(); }

DocumentSource RecoveryFile::source() const {
  return {.title = field("title"), .path = toPath(field("path")), .baseDirectory = toPath(field("baseDirectory"))};
}

Document RecoveryFile::document() const {
  const QString text = field("document");
  if (text.isEmpty()) {
    fail(ErrorCode::DataLoss, "{} is damaged", path_.toStdString());
  }
  return parseDocument(text.toStdString(), path_.toStdString());
}

Autosave::Autosave(OpenDocument& document)
    : document_(&document), file_(recoveryFolder().filePath(QUuid::createUuid().toString(QUuid::Id128) + ".json")) {
  writer_.setMaxThreadCount(1);
  delay_.setSingleShot(true);
  connect(&delay_, &QTimer::timeout, this, [this] { save(nullptr); });
  connect(&document, &OpenDocument::changed, this, [this] {
    if (!delay_.isActive()) {
      delay_.start(std::chrono::seconds(1));
    }
  });
  connect(&document, &OpenDocument::titleChanged, this, [this] { delay_.start(0); });
}

Autosave::~Autosave() {
  writer_.waitForDone();
  QFile::remove(file_.path());
}

void Autosave::supersede(const std::shared_ptr<RecoveryFile>& abandoned) { save(abandoned); }

void Autosave::save(const std::shared_ptr<RecoveryFile>& superseded) {
  if (!document_->isModified()) {
    writer_.start([this] { QFile::remove(file_.path()); });
    return;
  }
  writer_.start([this, superseded, document = document_->document(), source = document_->source()] {
    try {
      const QJsonObject fields{{"title", source.title},
                               {"path", toQString(source.path.string())},
                               {"baseDirectory", toQString(source.baseDirectory.string())},
                               {"document", toQString(printDocument(document))}};
      writeFileAtomically(toPath(file_.path()), QJsonDocument(fields).toJson().toStdString());
      if (superseded) {
        QFile::remove(superseded->path());
      }
    } catch (...) {
      emit failed("Cannot keep a copy for recovery: " + toQString(currentError().describe()));
    }
  });
}

} // namespace millrace
