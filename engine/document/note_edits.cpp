#include "engine/document/note_edits.h"

#include "engine/core/error.h"
#include <algorithm>

namespace millrace {

const proto::Note* findNote(const Document& document, std::string_view id) {
  const auto found = std::ranges::find(document.notes(), id, &proto::Note::id);
  return found == document.notes().end() ? nullptr : &*found;
}

std::string addNote(Document& document, proto::Note note) {
  int number = document.notes_size();
  do {
    note.set_id(fmt::format("#note-{}", ++number));
  } while (findNote(document, note.id()) != nullptr || findDocumentStage(document, note.id()) != nullptr);
  return (*document.add_notes() = std::move(note)).id();
}

proto::Note& noteToEdit(Document& document, std::string_view id) {
  for (proto::Note& note : *document.mutable_notes()) {
    if (note.id() == id) {
      return note;
    }
  }
  fail(ErrorCode::NotFound, "There is no note with the id “{}”.", id);
}

void removeNote(Document& document, std::string_view id) {
  auto& notes = *document.mutable_notes();
  notes.erase(std::remove_if(notes.begin(), notes.end(), [&](const proto::Note& note) { return note.id() == id; }),
              notes.end());
}

} // namespace millrace
