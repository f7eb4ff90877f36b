#pragma once

#include "app/desktop/profile/profile_panel.h"

namespace millrace {

/// Live, Sweep, What-if and Compare. Gives the index of the last.
int addExperimentPages(ProfilePanel& panel, Workspace& workspace);

/// Each gives its page's index.
int addLivePage(ProfilePanel& panel, Workspace& workspace);
int addSweepPage(ProfilePanel& panel, Workspace& workspace);
int addWhatIfPage(ProfilePanel& panel, Workspace& workspace);
int addComparePage(ProfilePanel& panel, Workspace& workspace);

} // namespace millrace
