#include "app/cli/reference.h"

#include "engine/core/text.h"
#include "engine/function/library.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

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

std::string functionRow(const FunctionDescriptor& function) {
  std::vector<std::string> aliases;
  for (std::size_t i = 1; i < function.names.size(); ++i) {
    aliases.push_back("`" + function.names[i] + "`");
  }
  return fmt::format("| `{}{}` | {} | {} | {} |\n", function.names.front(),
                     function.isProperty ? "" : "(" + function.signature + ")", function.help, joined(aliases),
                     function.batch ? "yes" : "");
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
    if (function.family.empty()) {
      continue;
    }
    if (std::exchange(heading, function.family) != function.family) {
      page +=
          fmt::format("\n## Functions: {}\n\n| Function | Meaning | Also | Vectorizes |\n|---|---|---|---|\n", heading);
    }
    page += functionRow(function);
  }
  return page;
}

} // namespace millrace
