#include "app/cli/reference.h"

#include "engine/core/text.h"
#include "engine/function/library.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

constexpr std::string_view pythonFamily = "Python";

std::string stageSection(const StageDescriptor& stage) {
  const std::string call = stage.op == ops::expression ? "" : fmt::format(" In Python: `{}`.", pythonNameOf(stage));
  const std::string ops =
      stage.rawOps.empty() ? "" : fmt::format(" In its graphs: `{}`.", replacedAll(stage.rawOps, " ", "`, `"));
  std::string text = fmt::format("\n### {} (`{}`)\n\n{}{}{}\n", stage.title, stage.op, stage.help, call, ops);
  std::string rows;
  for (const StageParameter& parameter : stage.parameters) {
    if (parameter.name != "self") {
      rows += fmt::format("| `{}` | {} | {} |\n", parameter.name,
                          parameter.defaultText.empty() ? "required" : "`" + parameter.defaultText + "`",
                          replacedAll(parameter.help, "*", "\\*"));
    }
  }
  return rows.empty() ? text : text + "\n| Argument | Default | Meaning |\n|---|---|---|\n" + rows;
}

std::string callOf(const FunctionDescriptor& function) {
  return fmt::format("`{}{}`", function.names.front(), function.isProperty ? "" : "(" + function.signature + ")");
}

std::string aliasesOf(const FunctionDescriptor& function) {
  std::vector<std::string> aliases;
  for (const std::string& name : std::span(function.names).subspan(1)) {
    aliases.push_back("`" + name + "`");
  }
  return joined(aliases);
}

std::string functionRow(const FunctionDescriptor& function) {
  return fmt::format("| {} | {} | {} | {} |\n", callOf(function), function.help, aliasesOf(function),
                     function.batch ? "yes" : "");
}

/// Readers know what these do, so only their names and arguments are given, a line for each module or type.
std::string pythonSection() {
  std::map<std::string, std::vector<std::string>> callsByOwner;
  for (const FunctionDescriptor& function : library().functions()) {
    if (function.family == pythonFamily) {
      const std::string& name = function.names.front();
      callsByOwner[name.find('.') == std::string::npos ? "" : name.substr(0, name.find('.'))].push_back(
          callOf(function) + (function.names.size() > 1 ? " (" + aliasesOf(function) + ")" : ""));
    }
  }
  std::string text =
      "\n## Python and NumPy\n\nThese work as in Python, but for [a few differences](scripts.md#python).\n\n";
  for (const auto& [owner, calls] : callsByOwner) {
    text += "- " + joined(calls) + "\n";
  }
  return text;
}

} // namespace

std::string referencePage() {
  std::string page =
      "# Stages and functions\n\n`millrace-cli reference` prints this page from the engine's descriptors. Every stage "
      "and `tf` function also takes `name`.\n"
      "An argument that is listed but has no effect here is refused by name when it differs from its default.\n";
  std::string_view heading;
  for (const StageDescriptor& stage : allStages()) {
    if (std::exchange(heading, categoryTitle(stage.category)) != categoryTitle(stage.category)) {
      page += fmt::format("\n## Stages: {}\n", asciiLower(heading));
    }
    page += stageSection(stage);
  }
  for (const FunctionDescriptor& function : library().functions()) {
    if (function.family.empty() || function.family == pythonFamily) {
      continue;
    }
    if (std::exchange(heading, function.family) != function.family) {
      page +=
          fmt::format("\n## Functions: {}\n\n| Function | Meaning | Also | Vectorizes |\n|---|---|---|---|\n", heading);
    }
    page += functionRow(function);
  }
  return page + pythonSection();
}

} // namespace millrace
