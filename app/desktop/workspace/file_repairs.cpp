#include "app/desktop/workspace/file_repairs.h"

#include "engine/formats/text_repair.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include <QApplication>

namespace millrace {

void FileRepairs::offer(const TextRepair& repair, const std::filesystem::path& baseDirectory,
                        const std::function<void()>& onRepaired) {
  const std::filesystem::path file = (baseDirectory / repair.path).lexically_normal();
  const QString how =
      repair.kind == TextRepair::Kind::PlainText ? " as plain UTF-8 text?" : " without its blank lines?";
  if (askUser(QApplication::activeWindow(), "Rewrite " + toQString(file.filename().string()) + how,
              toQString(file.string()) + " keeps all of its words. Undo does not cover this.",
              {QMessageBox::Cancel, QMessageBox::Yes}) != QMessageBox::Yes) {
    return;
  }
  job_.start(
      [file, kind = repair.kind, onRepaired](const std::stop_token&) {
        repairTextFile(file, kind);
        return onRepaired;
      },
      [](const Error& error) {
        showMessageBox(QApplication::activeWindow(), "The file was not changed", toQString(error.describe()));
      });
}

} // namespace millrace
