#pragma once

#include "app/desktop/workspace/workspace.h"
#include "widgets/report/verdict_banner.h"

namespace millrace {

/// That of the chosen range, or else the run's, which also speaks of the warm-up. There must be a profile.
const Verdict& shownVerdict(const ProfileController& profiles);
/// What matters most now: a run in progress, else a fresh verdict, else a problem, else how to begin.
BannerMessage presentBanner(const Workspace& workspace);
/// The run in a few figures, for the status bar.
QString presentRunStatus(const Profile* profile);

} // namespace millrace
