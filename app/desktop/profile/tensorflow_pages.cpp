#include "app/desktop/profile/tensorflow_pages.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"

namespace millrace {

bool isAlwaysBuiltIn(const QString& page) { return page == "Sweep"; }

std::optional<PageMessage> tensorFlowSubstitute(const QString& page, const Profile& profile) {
  const QString remedy = " Profile with the built-in engine for this page.";
  if (page == "Memory") {
    return PageMessage{"TensorFlow does not report memory",
                       "Its trace says how many elements a buffer holds, which Stages shows, but not their size." +
                           remedy};
  }
  if (page == "Statistics") {
    return PageMessage{"TensorFlow 2 has no statistics", "Its aggregator went with version 1." + remedy};
  }
  if (page == "Live") {
    return PageMessage{"TensorFlow cannot be changed while it runs", "Stages shows what its AUTOTUNE chose." + remedy};
  }
  if (profile.stages.empty() && QStringList{"Stages", "Latency", "Timeline", "Rewrites"}.contains(page)) {
    return PageMessage{"No traced pass", "TensorFlow traces the stages at the end of a run."};
  }
  if (page == "Rewrites") {
    const std::vector<std::string>& rewrites = profile.tensorflow->rewrites;
    return PageMessage{"What TensorFlow rewrote", rewrites.empty()
                                                      ? "Its trace shows no fused, parallelized or added stage."
                                                      : toQString(joined(rewrites, "\n"))};
  }
  return std::nullopt;
}

} // namespace millrace
