#include "app/desktop/files/examples.h"

#include "engine/core/error.h"
#include "engine/document/document.h"
#include "widgets/common/plain_text.h"
#include <QCoreApplication>

namespace millrace {

QDir examplesDirectory() {
  return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../share/millrace/examples");
}

QFileInfoList exampleDocuments() { return examplesDirectory().entryInfoList({"*.millrace"}, QDir::Files, QDir::Name); }

QList<ExampleCard> exampleCards() {
  QList<ExampleCard> cards;
  for (const QFileInfo& file : exampleDocuments()) {
    ExampleCard& card = cards.emplace_back(
        ExampleCard{.path = file.filePath(), .title = titleOfIdentifier(file.baseName().toStdString())});
    try {
      const Document document = loadDocument(file.filePath().toStdString());
      QStringList ops;
      for (const proto::Stage* stage : stagesInOrder(document)) {
        ops << toQString(stage->op());
      }
      card.description = toQString(document.description());
      card.outline = ops.join(" → ");
    } catch (const Error& error) {
      card.description = toQString(error.describe());
    }
  }
  return cards;
}

QString defaultExamplePath() { return examplesDirectory().filePath("photos.millrace"); }

bool isAmongExamples(const QString& path) {
  const QFileInfo file(path);
  const QString folder = file.exists() ? file.canonicalPath() : file.absoluteDir().canonicalPath();
  return !folder.isEmpty() && folder == examplesDirectory().canonicalPath();
}

} // namespace millrace
