#include "app/desktop/examples.h"

#include <QCoreApplication>

namespace millrace {

QDir examplesDirectory() {
  return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../share/millrace/examples");
}

QFileInfoList exampleDocuments() { return examplesDirectory().entryInfoList({"*.millrace"}, QDir::Files, QDir::Name); }

QString defaultExamplePath() { return examplesDirectory().filePath("photos.millrace"); }

bool isAmongExamples(const QString& path) {
  const QFileInfo file(path);
  const QString folder = file.exists() ? file.canonicalPath() : file.absoluteDir().canonicalPath();
  return !folder.isEmpty() && folder == examplesDirectory().canonicalPath();
}

} // namespace millrace
