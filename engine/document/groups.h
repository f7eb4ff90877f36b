#pragma once

#include "engine/document/document.h"
#include <map>

namespace millrace {

/// For each stage that is folded away, the id of the stage that shows it. The stages of one library call fold into the
/// last of them, as far as nothing else reads them.
std::map<std::string, std::string> foldedStages(const Document& document);
/// The stage and those that are folded into it, each after its inputs.
std::vector<const proto::Stage*> membersOfGroup(const Document& document, const std::string& id);
/// The document as the canvas shows it: a folded group is its last stage, with the inputs that come from outside.
Document withGroupsFolded(const Document& document);
/// The stage and the slot behind an input of the folded view.
std::pair<std::string, int> unfoldedInput(const Document& document, const std::string& id, int slot);
/// Makes ordinary stages of those that are folded into this one.
void ungroup(Document& document, const std::string& id);

} // namespace millrace
