#pragma once

#include <QFileSystemWatcher>
#include <QTimer>
#include <optional>

namespace millrace {

/// Tells when another program has changed a file's content, also by replacing or deleting it.
class DiskWatcher : public QObject {
  Q_OBJECT

public:
  DiskWatcher();

  /// Takes the file's present content as known. An empty path watches nothing.
  void watch(const QString& path);
  /// Whether the file is there with other content than when `watch` was called.
  bool hasOtherContent();
  const QString& path() const { return path_; }

signals:
  void changed();
  void removed();

private:
  std::optional<QByteArray> read();
  void compare();

  QString path_;
  std::optional<QByteArray> watched_;
  std::optional<QByteArray> known_;
  QFileSystemWatcher watcher_;
  /// Lets a program that saves in several steps finish.
  QTimer settling_;
};

} // namespace millrace
