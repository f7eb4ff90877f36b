#include "app/desktop/canvas/inner_stages.h"

#include "engine/stages/registry.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

namespace millrace {

namespace {

bool takesAFunction(const proto::Stage& stage) {
  const StageDescriptor* descriptor = findStage(stage.op());
  return descriptor != nullptr && std::ranges::any_of(descriptor->parameters, [](const StageParameter& parameter) {
           return parameter.type == ParameterType::Function;
         });
}

/// A stage that is made of others leaves several sites at one place in the source.
bool areOneCall(const StageSite& one, const StageSite& other) {
  return one.identity == other.identity && one.position.file == other.position.file &&
         one.position.line == other.position.line && one.position.column == other.position.column;
}

InnerStage innerStageOf(const StageSite& site, const proto::Stage& holder, const Profile* profile) {
  const bool isNamed = !site.identity->enclosingId.empty();
  InnerStage inner{.name = toQString(isNamed ? site.identity->name : site.descriptor->title),
                   .type = toQString(site.spec.toString()),
                   .color = categoryColor(static_cast<int>(site.descriptor->category)),
                   .line = std::max(site.position.line, 1)};
  if (isNamed && profile != nullptr) {
    if (const auto found = std::ranges::find(profile->stages, site.identity->name, &StageProfile::name);
        found != profile->stages.end()) {
      inner.heat = found->workShare;
    }
  }
  const std::string file = site.position.file != nullptr ? *site.position.file : "";
  for (const StageParameter& parameter : stageNamed(holder.op()).parameters) {
    // A function that is only named, such as a reader's class, has no line of its own.
    if (file == sourceNameOf(holder, parameter.name) ||
        (file != definitionsSourceName && inner.argument.isEmpty() && parameter.type == ParameterType::Function)) {
      inner.argument = toQString(parameter.name);
    }
  }
  return inner;
}

} // namespace

std::map<std::string, std::vector<InnerStage>> presentInnerStages(const Document& document, const Plan& plan,
                                                                  const Profile* profile) {
  if (!plan.sites) {
    return {};
  }
  std::map<std::string_view, std::string_view> enclosing;
  for (const auto& site : plan.sites->sites) {
    if (site->identity && !site->identity->enclosingId.empty()) {
      enclosing[site->identity->id] = site->identity->enclosingId;
    }
  }
  std::map<std::string_view, std::vector<const StageSite*>> sitesByHolder;
  for (const auto& site : plan.sites->sites) {
    if (site->isTopLevel || !site->identity) {
      continue;
    }
    std::string_view holder = site->identity->id;
    while (enclosing.contains(holder)) {
      holder = enclosing[holder];
    }
    std::vector<const StageSite*>& sites = sitesByHolder[holder];
    if (sites.empty() || !areOneCall(*sites.back(), *site)) {
      sites.push_back(site.get());
    } else if (!sites.back()->descriptor->traits.isReader) {
      sites.back() = site.get();
    }
  }
  std::map<std::string, std::vector<InnerStage>> inner;
  for (const proto::Stage& stage : document.stages()) {
    if (const auto found = sitesByHolder.find(stage.id()); found != sitesByHolder.end() && takesAFunction(stage)) {
      for (const StageSite* site : found->second) {
        inner[stage.id()].push_back(innerStageOf(*site, stage, profile));
      }
    }
  }
  return inner;
}

} // namespace millrace
