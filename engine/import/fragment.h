#pragma once

#include "engine/document/document.h"
#include <set>

namespace millrace {

/// A document of these stages and notes, with the wires among them and the definitions that they need.
Document copyFragment(const Document& document, const std::set<std::string>& ids);
/// Adds the fragment's stages and notes under unused names, and gives their ids. Its definitions are added unless the
/// document has the same; one whose name means something else there is renamed.
std::vector<std::string> pasteFragment(Document& document, Document fragment);
/// Rewrites the plain relative paths among the stages' file arguments, so that from `to` they find what they found
/// from `from`.
void rebasePaths(Document& fragment, const std::filesystem::path& from, const std::filesystem::path& to);

} // namespace millrace
