#include "engine/tensorflow/script_comparison.h"

#include "engine/pipeline/element_json.h"
#include "engine/tensorflow/element_difference.h"
#include "engine/tensorflow/unvetted_code.h"

namespace millrace {

namespace {

struct ElementComparison {
  std::string difference;
  std::int64_t elements = 0;
  bool reachedEnd = false;
  bool metChance = false;
};

void compareNextOfScript(TensorFlowReader& tensorFlow, const KnownChance& chance, ElementComparison& result) {
  const FlatOutcome ours = tensorFlow.next();
  const FlatOutcome theirs = tensorFlow.nextOfScript();
  if (!theirs.error.empty() || !ours.error.empty()) {
    result.difference =
        fmt::format("element {} of the {} fails: {}", result.elements, theirs.error.empty() ? "export" : "script",
                    theirs.error.empty() ? ours.error : theirs.error);
    return;
  }
  if (ours.isEnd || theirs.isEnd) {
    result.reachedEnd = true;
    if (ours.isEnd != theirs.isEnd && chance.inCount) {
      result.metChance = true;
    } else if (ours.isEnd != theirs.isEnd) {
      result.difference =
          fmt::format("only the {} ends after {} elements", ours.isEnd ? "export" : "script", result.elements);
    }
    return;
  }
  for (std::size_t i = 0; i < std::max(ours.tensors.size(), theirs.tensors.size()) && result.difference.empty(); ++i) {
    const std::string how = i < std::min(ours.tensors.size(), theirs.tensors.size())
                                ? tensorDifference(ours.tensors[i], theirs.tensors[i])
                                : "a nested dataset has another length";
    if (!how.empty() && (chance.inAllParts || chance.parts.contains(i))) {
      result.metChance = true;
    } else if (!how.empty()) {
      result.difference = fmt::format("in element {} of the script, {}", result.elements, how);
    }
  }
  ++result.elements;
}

} // namespace

void compareScript(const Script& script, const std::string& exported, const Plan& plan,
                   const std::filesystem::path& baseDirectory, const KnownChance& chance, TensorFlowReader& tensorFlow,
                   const VerifyRequest& request, Verification& result) {
  const auto leaveOut = [&](const std::string& reason) {
    result.script = Verification::ScriptOutcome::NotCompared;
    result.findings.push_back("The script was not compared, because " + reason);
  };
  if (const UnvettedCode code = findUnvettedCode(script, baseDirectory); !code.isEmpty() && !request.isScriptTrusted) {
    leaveOut(fmt::format("it holds {}; {}.", code.describe(), request.python.howToTrust));
    result.script = Verification::ScriptOutcome::NeedsTrust;
    return;
  }
  Environment environment(baseDirectory);
  const OutputPlace output = importAndLocate(script, environment, request.python.stop).output;
  if (output.variable.empty()) {
    leaveOut("no variable holds its dataset.");
    return;
  }
  request.onProgress("Running the script in TensorFlow…");
  const TensorFlowReader::Opening opening = tensorFlow.openWithScript(exported, script, output, baseDirectory);
  if (!opening.missingModule.empty()) {
    leaveOut(fmt::format("this Python lacks the module {}.", opening.missingModule));
    return;
  }
  ElementComparison found{!opening.error.empty() ? "the script fails in TensorFlow: " + opening.error
                                                 : specDifference(specJson(*plan.output), opening.elementJson)};
  while (found.difference.empty() && !found.reachedEnd && found.elements < request.limit) {
    request.onProgress(fmt::format("Comparing element {} of the script…", found.elements + 1));
    compareNextOfScript(tensorFlow, chance, found);
  }
  result.difference = found.difference;
  result.script = found.difference.empty() ? Verification::ScriptOutcome::Agrees : Verification::ScriptOutcome::Differs;
  if (found.difference.empty()) {
    result.comparedAllValues = result.comparedAllValues && !found.metChance;
    result.findings.push_back(
        fmt::format("The script itself, run in TensorFlow, agrees with the export on the spec and {} {} elements{}.",
                    found.reachedEnd ? "all" : "the first", found.elements,
                    found.metChance ? ", apart from what it leaves to chance" : ""));
  }
}

} // namespace millrace
