#include "app/desktop/files/recent_files.h"

#include <QFileInfo>
#include <QSettings>

namespace millrace {

QStringList recentFiles() {
  QStringList paths = QSettings().value("recentFiles").toStringList();
  paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
  return paths;
}

void addRecentFile(const QString& path) {
  constexpr int mostKept = 10;
  QStringList paths = QStringList{path} + QSettings().value("recentFiles").toStringList();
  paths.removeDuplicates();
  QSettings().setValue("recentFiles", paths.mid(0, mostKept));
}

} // namespace millrace
