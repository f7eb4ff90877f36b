#pragma once

#include "widgets/common/welcome_view.h"
#include <QDir>

namespace millrace {

/// Beside the program, at ../share/millrace/examples.
QDir examplesDirectory();
QFileInfoList exampleDocuments();
/// Described by the documents themselves.
QList<ExampleCard> exampleCards();
/// The deliberately slow one, which opens when no file is named.
QString defaultExamplePath();
bool isAmongExamples(const QString& path);

} // namespace millrace
