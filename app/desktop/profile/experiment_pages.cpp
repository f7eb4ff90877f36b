#include "app/desktop/profile/experiment_pages.h"

namespace millrace {

int addExperimentPages(ProfilePanel& panel, Workspace& workspace) {
  addLivePage(panel, workspace);
  addSweepPage(panel, workspace);
  addWhatIfPage(panel, workspace);
  return addComparePage(panel, workspace);
}

} // namespace millrace
