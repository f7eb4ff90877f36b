#pragma once

#include "app/desktop/workspace/open_document.h"
#include <QDateTime>
#include <QLockFile>
#include <QThreadPool>
#include <QTimer>

namespace millrace {

/// A file in the recovery folder, with the lock that says that a running window looks after it.
class RecoveryFile {
public:
  explicit RecoveryFile(const QString& path);
  /// The newest file that no running window holds, or null.
  static std::shared_ptr<RecoveryFile> claimAbandoned();

  const QString& path() const { return path_; }
  QDateTime savedAt() const;
  DocumentSource source() const;
  /// Fails if the file is damaged.
  Document document() const;

private:
  QString field(const char* name) const;

  QString path_;
  QLockFile lock_;
};

/// Keeps a copy of the document while it has unsaved changes, at most a second old.
class Autosave : public QObject {
  Q_OBJECT

public:
  explicit Autosave(OpenDocument& document);
  ~Autosave() override;

  /// Removes the abandoned file, once the present document has a copy of its own.
  void supersede(const std::shared_ptr<RecoveryFile>& abandoned);

signals:
  void failed(const QString& text);

private:
  void save(const std::shared_ptr<RecoveryFile>& superseded);

  OpenDocument* document_;
  RecoveryFile file_;
  QTimer delay_;
  /// One thread, so that writing and removing keep their order.
  QThreadPool writer_;
};

} // namespace millrace
