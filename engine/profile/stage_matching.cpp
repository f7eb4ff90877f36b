#include "engine/profile/stage_matching.h"

#include "engine/core/text.h"
#include <functional>
#include <set>

namespace millrace {

namespace {

std::string fileOf(const proto::Stage& stage) { return stage.source().substr(0, stage.source().rfind(':')); }

std::string codeOf(const proto::Stage& stage) {
  std::string code = fileOf(stage) + stage.group();
  for (const proto::Argument& argument : stage.arguments()) {
    code += argument.name() + "=" + withoutOrigins(argument.source());
  }
  return code;
}

} // namespace

std::string withoutOrigins(const std::string& source) {
  std::string kept;
  for (const std::string_view line : splitText(source, '\n')) {
    kept.append(kept.empty() ? "" : "\n").append(trimmed(line).starts_with("# From ") ? "" : line);
  }
  return kept;
}

StageMatches matchStages(const Document& before, const Document& after) {
  using Key = std::function<std::string(const proto::Stage&)>;
  const std::array<Key, 6> fromSurestToLeast = {
      [](const proto::Stage& stage) { return stage.source() + stage.id() + codeOf(stage); },
      [](const proto::Stage& stage) { return stage.source().empty() ? "" : stage.name() + codeOf(stage); },
      [](const proto::Stage& stage) { return stage.source().empty() ? "" : codeOf(stage); },
      [](const proto::Stage& stage) { return stage.source() + (stage.source().empty() ? stage.id() : stage.name()); },
      [](const proto::Stage& stage) { return stage.source().empty() ? "" : fileOf(stage) + stage.name(); },
      [](const proto::Stage& stage) { return stage.source().empty() ? stage.name() : stage.source(); }};
  StageMatches matches;
  std::set<const proto::Stage*> taken;
  for (const Key& keyOf : fromSurestToLeast) {
    std::multimap<std::string, const proto::Stage*> open;
    for (const proto::Stage& old : before.stages()) {
      if (!taken.contains(&old) && !keyOf(old).empty()) {
        open.emplace(old.op() + " " + keyOf(old), &old);
      }
    }
    for (const proto::Stage& stage : after.stages()) {
      const auto [first, last] = open.equal_range(stage.op() + " " + keyOf(stage));
      if (matches[stage.id()].empty() && first != last) {
        matches[stage.id()] = first->second->id();
        taken.insert(open.extract(first).mapped());
      }
    }
  }
  return matches;
}

} // namespace millrace
