#pragma once

#include "engine/profile/profile.h"
#include <QString>

namespace millrace {

struct PageMessage {
  QString title;
  QString text;
};

/// True for a page of the profile panel that makes runs of its own, whichever engine is chosen.
bool isAlwaysBuiltIn(const QString& page);
/// What a page says in place of its views, if this run in TensorFlow cannot fill them.
std::optional<PageMessage> tensorFlowSubstitute(const QString& page, const Profile& profile);

} // namespace millrace
