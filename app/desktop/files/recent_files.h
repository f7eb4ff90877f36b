#pragma once

#include <QStringList>

namespace millrace {

/// The documents, scripts and profiles last opened or saved that still exist, newest first. All windows share them.
QStringList recentFiles();
void addRecentFile(const QString& path);

} // namespace millrace
