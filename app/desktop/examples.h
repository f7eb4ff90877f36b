#pragma once

#include <QDir>

namespace millrace {

/// Beside the program, at ../share/millrace/examples.
QDir examplesDirectory();
QFileInfoList exampleDocuments();
/// The deliberately slow one, which opens when no file is named.
QString defaultExamplePath();
bool isAmongExamples(const QString& path);

} // namespace millrace
