#pragma once

#include "engine/document/document.h"
#include "engine/profile/profile.h"

namespace millrace {

/// The value that the user last gave to each setting of a stage.
using LiveChanges = std::map<std::pair<std::string, ProfileEvent::Setting>, std::int64_t>;

LiveChanges liveChangesOf(const Profile& profile);
/// As sentences.
std::vector<std::string> describeLiveChanges(const Profile& profile);
/// Writes the changes into the arguments that they stand for. Gives the names of the stages that have none in the
/// document: those inside a function, and those that a rewrite added.
std::vector<std::string> writeLiveChanges(const Profile& profile, Document& document);

} // namespace millrace
