#pragma once

#include "engine/pipeline/plan.h"
#include "engine/tensorflow/python_process.h"
#include <functional>

namespace millrace {

struct VerifyRequest {
  PythonSettings python;
  /// The most elements to compare.
  std::int64_t limit = 100;
  /// Told what is being done, on the verifying thread.
  std::function<void(const std::string&)> onProgress = [](const std::string&) {};
  /// The script that the document was imported from, unchanged.
  std::optional<Script> script;
  /// Lets real Python run the code of the script that Millrace has not found harmless.
  bool isScriptTrusted = false;
};

struct Verification {
  enum class ScriptOutcome : std::uint8_t { None, Agrees, Differs, NeedsTrust, NotCompared };

  bool agrees() const { return difference.empty(); }
  /// The outcome, as a sentence.
  std::string headline() const;

  std::string tensorFlowVersion;
  /// What was compared, and how far, as sentences.
  std::vector<std::string> findings;
  /// False if chance kept some of the output's values from being compared.
  bool comparedAllValues = true;
  /// The first stage whose elements differ, and how.
  std::string stageId;
  std::string stageName;
  std::string difference;
  /// A difference of the script has no stage.
  ScriptOutcome script = ScriptOutcome::None;
};

/// Runs the export in TensorFlow, and compares its spec and elements with the built-in engine's. Stages without a seed
/// get one, and unordered ones are put in order, in both. After a stateful random function only the spec and the number
/// of elements must agree. Then it compares the request's script with the export. Fails if the pipeline fails here, or
/// TensorFlow cannot be run.
Verification verifyExport(const Document& original, const std::filesystem::path& baseDirectory,
                          const VerifyRequest& request);

} // namespace millrace
