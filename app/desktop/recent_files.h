#pragma once

#include <QStringList>

namespace millrace {

/// The documents and scripts last opened or saved that still exist, newest first. All windows share them.
QStringList recentFiles();
void addRecentFile(const QString& path);

} // namespace millrace
