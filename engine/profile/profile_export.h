#pragma once

#include "engine/profile/tensorflow_estimate.h"

namespace millrace {

/// Chrome's trace format, which Perfetto opens: the spans by thread, buffer levels as counters, and changes of
/// settings.
std::string chromeTraceJson(const Profile& profile);
/// A row for each stage, with the columns of the stages in `profileJson` that hold one value.
std::string stagesCsv(const Profile& profile);
struct OutputTimes {
  std::string name;
  std::shared_ptr<const Profile> profile;
};
/// The plan and the document say where each stage is in the user's files.
std::string profileJson(const Profile& profile, const TensorFlowEstimate& estimate = {}, const Plan& plan = {},
                        const Document& document = {}, const std::vector<OutputTimes>& others = {});

/// "work", "waiting for input"…
std::string_view spanKindName(Span::Kind kind);
/// Such as `AUTOTUNE set the parallelism of “decode” to 4`.
std::string describeEvent(const Profile& profile, const ProfileEvent& event);

} // namespace millrace
