#include "app/desktop/canvas/canvas_panel.h"
#include "app/desktop/canvas/stage_placement.h"
#include "engine/import/fragment.h"
#include "widgets/common/plain_text.h"
#include <QClipboard>
#include <QGuiApplication>

namespace millrace {

void CanvasPanel::copy() {
  Document fragment = copyFragment(document_->document(), selectedIds());
  fragment.set_base_directory(document_->source().baseDirectory.string());
  // As text, stages also travel through a message or an editor.
  QGuiApplication::clipboard()->setText(toQString(printDocument(fragment)));
}

void CanvasPanel::paste() {
  const QString text = QGuiApplication::clipboard()->text();
  if (!text.contains("format_version")) {
    canvas_->showNotice("The clipboard holds no stages. Python is pasted from the File menu.");
    return;
  }
  try {
    Document fragment = parseDocument(text.toStdString(), "The clipboard");
    if (const std::filesystem::path from = fragment.base_directory(); from.is_absolute()) {
      rebasePaths(fragment, from, document_->source().baseDirectory);
    }
    addFragment("Paste", fragment, documentPoint(canvas_->graph(), canvas_->pointer()) / 10 * 10);
  } catch (const Error& error) {
    canvas_->showNotice(toQString(error.message));
  }
}

void CanvasPanel::duplicate() {
  Document fragment = copyFragment(document_->document(), selectedIds());
  fragment.clear_definitions();
  addFragment("Duplicate", fragment, cornerOf(fragment) + (fragment.stages().empty() ? QPoint(20, 20) : QPoint()));
}

void CanvasPanel::addFragment(const QString& title, const Document& fragment, const QPoint& position) {
  QStringList ids;
  const auto place = [&](Document& document) {
    for (const std::string& id : placeFragment(document, fragment, position)) {
      ids << toQString(id);
    }
  };
  if (document_->edit(title, place)) {
    document_->select(ids);
    canvas_->reveal(ids.value(0));
  }
}

} // namespace millrace
