#pragma once

#include "engine/pipeline/plan.h"

namespace millrace {

/// An edit that removes the cause of a warning.
struct Fix {
  /// Such as "Cache before the shuffle".
  std::string title;
  /// Empty if there is no fix. It refers to stages by id, so it suits only the document that was checked.
  std::function<void(Document&)> apply;
};

/// Something that runs without an error, but not as its author meant.
struct Mistake {
  /// The warning, as the command line prints it.
  std::string describe() const;

  /// A stable name for programs, such as "split_leak".
  std::string kind;
  std::string stageId;
  std::string stageName;
  /// What goes wrong, and then what to do about it.
  std::string text;
  Fix fix;
};

struct MistakeRequest {
  /// Above 1, the output is checked as auto-sharding would split it.
  std::int64_t workers = 1;
  /// This machine's if unset.
  std::optional<std::int64_t> memoryBytes;
  std::stop_token stop;
};

/// Checks every stage, wired to the output or not. It may read a few records. Only Cancelled is thrown.
std::vector<Mistake> findMistakes(const Plan& plan, const Environment& environment, const MistakeRequest& request = {});
void warnOfSilentMistakes(const Plan& plan, Environment& environment, const MistakeRequest& request = {});

/// The fix for a warning that a run gave about this stage, if there is one.
Fix fixForRunWarning(std::string_view warning, const proto::Stage& stage);

/// Each process that runs the stage gets another order from it.
bool drawsWithoutSeed(const Dataset& stage);

} // namespace millrace
