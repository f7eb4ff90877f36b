#include "app/desktop/files/disk_watcher.h"

#include <QFileInfo>

namespace millrace {

DiskWatcher::DiskWatcher() {
  settling_.setSingleShot(true);
  settling_.setInterval(std::chrono::milliseconds(200));
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &settling_, qOverload<>(&QTimer::start));
  connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    if (!settling_.isActive() && watcher_.files().isEmpty()) {
      settling_.start();
    }
  });
  connect(&settling_, &QTimer::timeout, this, &DiskWatcher::compare);
}

void DiskWatcher::watch(const QString& path) {
  for (const QString& watched : watcher_.files() + watcher_.directories()) {
    watcher_.removePath(watched);
  }
  settling_.stop();
  path_ = path;
  if (!path.isEmpty()) {
    // The folder tells when a deleted file comes back.
    watcher_.addPath(QFileInfo(path).path());
    watched_ = known_ = read();
  }
}

bool DiskWatcher::hasOtherContent() {
  const std::optional<QByteArray> now = read();
  return now && now != watched_;
}

std::optional<QByteArray> DiskWatcher::read() {
  QFile file(path_);
  if (!file.open(QIODevice::ReadOnly)) {
    return std::nullopt;
  }
  // A file that was replaced is a new one to the system.
  watcher_.removePath(path_);
  watcher_.addPath(path_);
  return file.readAll();
}

void DiskWatcher::compare() {
  if (path_.isEmpty()) {
    return;
  }
  if (const std::optional<QByteArray> before = std::exchange(known_, read()); before == known_) {
    return;
  }
  if (known_) {
    emit changed();
  } else {
    emit removed();
  }
}

} // namespace millrace
