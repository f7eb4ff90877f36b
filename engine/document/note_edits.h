#pragma once

#include "engine/document/document.h"

namespace millrace {

const proto::Note* findNote(const Document& document, std::string_view id);
/// Adds a copy of the note under an unused id, and gives that.
std::string addNote(Document& document, proto::Note note);
/// Fails if there is no such note.
proto::Note& noteToEdit(Document& document, std::string_view id);
void removeNote(Document& document, std::string_view id);

} // namespace millrace
