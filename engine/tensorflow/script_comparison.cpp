#include "engine/tensorflow/script_comparison.h"

#include "engine/pipeline/element_json.h"
#include "engine/pipeline/script_index.h"
#include "engine/tensorflow/element_difference.h"

namespace millrace {

namespace {

/// The tracer runs no module of the user's own.
std::string firstImportOfOwnModule(const Script& script, const std::filesystem::path& baseDirectory) {
  const ParsedSource source(script.fileName, script.text);
  const std::filesystem::path folder = (baseDirectory / script.fileName).parent_path();
  std::string found;
  visitSyntax(source.root, [&](const Syntax& node) {
    if (node.is(Syntax::Kind::Alias)) {
      const std::string path = node.constant.toText();
      const std::string package = path.substr(0, path.find('.'));
      std::error_code ignored;
      if (std::filesystem::exists(folder / (package + ".py"), ignored) ||
          std::filesystem::exists(folder / package, ignored)) {
        found = fmt::format("{}: the import of {}", node.position.toString(), path);
      }
    }
    return found.empty();
  });
  return found;
}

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

ScriptToCompare::ScriptToCompare(Script text, const std::filesystem::path& baseDirectory, const std::stop_token& stop)
    : script(std::move(text)) {
  Environment environment(baseDirectory, [&](const Diagnostic& warning) {
    if (warning.kind == "skipped" && untracedCode.empty()) {
      untracedCode = warning.describe();
    }
  });
  output = importAndLocate(script, environment, stop).output;
  if (untracedCode.empty()) {
    untracedCode = firstImportOfOwnModule(script, baseDirectory);
  }
}

void compareScript(const ScriptToCompare& script, const std::string& exported, const Plan& plan,
                   const std::filesystem::path& baseDirectory, const KnownChance& chance, TensorFlowReader& tensorFlow,
                   const VerifyRequest& request, Verification& result) {
  const auto leaveOut = [&](const std::string& reason) {
    result.script = Verification::ScriptOutcome::NotCompared;
    result.findings.push_back("The script was not compared, because " + reason);
  };
  if (!script.untracedCode.empty() && !request.isTrusted) {
    leaveOut(fmt::format("it holds code that Millrace has not run ({}). {}", script.untracedCode, request.howToTrust));
    result.script = Verification::ScriptOutcome::NeedsTrust;
    return;
  }
  if (script.output.variable.empty()) {
    leaveOut("no variable holds its dataset.");
    return;
  }
  request.onProgress("Running the script in TensorFlow…");
  const TensorFlowReader::Opening opening =
      tensorFlow.openWithScript(exported, script.script, script.output, baseDirectory);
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
