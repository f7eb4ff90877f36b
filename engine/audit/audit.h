#pragma once

#include "engine/checks/mistakes.h"

namespace millrace {

struct AuditRequest {
  MistakeRequest graph;
  /// For reading data.
  double seconds = 5;
  /// The user's own files, by the names in the stages' sources.
  std::map<std::string, std::filesystem::path> files;
};

struct Finding {
  /// The stage and `file:line`, as far as they are known, then the text and the evidence.
  std::string describe() const;

  Diagnostic mistake;
  /// What was counted, such as "35 of 40 validation rows are also trained on"; else the stages that lead to it.
  std::string evidence;
  /// Such as "data.py:29".
  std::string source;
  /// A few of the rows at fault, with where they come from.
  std::vector<std::string> examples;
  /// A fact that may well be meant. It fails no check.
  bool isRemark = false;
  /// Its evidence is more than the names of stages.
  bool hasFigures = true;
};

struct AuditReport {
  /// Those that are no remarks.
  Diagnostics mistakes() const;

  /// Remarks last.
  std::vector<Finding> findings;
  /// What was only sampled, and what could not be judged.
  std::vector<std::string> notes;
};

/// The graph's rules, the rules on the user's code, and a run of every output. It writes no file. A finding that a
/// comment in those files accepts is left out. Only Cancelled is thrown.
AuditReport audit(const Plan& plan, const Environment& environment, const AuditRequest& request = {});

/// The files that the stages' sources name, in the first of these folders that has them.
std::map<std::string, std::filesystem::path> filesBehind(const Plan& plan,
                                                         const std::vector<std::filesystem::path>& folders);

/// The words in a comment that accept a kind of finding for good.
inline std::string acceptanceOf(const std::string& kind) { return "millrace: accept " + kind; }
/// By the comment of its stage, or of another that the same line builds.
bool isAcceptedIn(const Document& document, const Diagnostic& mistake);

} // namespace millrace
