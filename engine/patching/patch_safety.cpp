#include "engine/patching/patch_safety.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

bool assignsTo(const Syntax& statement, const std::string& name) {
  return statement.is(Syntax::Kind::Assign) && statement.children.size() == 2 && statement[1].is(Syntax::Kind::Name) &&
         statement[1].text == name;
}

bool isUnderCondition(const UserFile& file, const Syntax& node, const Syntax& scope) {
  const Syntax* parent = file.parentOf(node);
  return &node != &scope && (parent->is(Syntax::Kind::If) || parent->is(Syntax::Kind::Conditional) ||
                             parent->is(Syntax::Kind::For) || isUnderCondition(file, *parent, scope));
}

} // namespace

void requireNoOtherReader(const ProgramText& program, const Document& document, const proto::Stage& stage) {
  const CallSite& site = program.siteOf(stage.id());
  const UserFile& file = *site.file;
  const auto feedsReader = [&](const Syntax& value) {
    const Syntax* call = file.parentOf(value);
    while (call != nullptr &&
           (call->is(Syntax::Kind::Attribute) || call->is(Syntax::Kind::Tuple) || call->is(Syntax::Kind::List))) {
      call = file.parentOf(*call);
    }
    return std::ranges::any_of(document.stages(), [&](const proto::Stage& reader) {
      const CallSite* other = program.findSite(reader.id());
      return other != nullptr && other->call == call && std::ranges::count(reader.inputs(), stage.id()) > 0;
    });
  };
  if (feedsReader(*site.call)) {
    return;
  }
  const Syntax& statement = site.statement();
  const std::string variable = statement.is(Syntax::Kind::Assign) ? statement[1].text : "";
  if (!assignsTo(statement, variable) || &statement[0] != site.call) {
    unsupported("the dataset of {} leaves its function", stage.source());
  }
  const std::vector<Syntax>& block = file.parentOf(statement)->children;
  const auto next = std::ranges::find_if(
      block, [&](const Syntax& later) { return &later > &statement && assignsTo(later, variable); });
  const auto visit = [&](const Syntax& node) {
    const bool isUse = node.is(Syntax::Kind::Name) && node.text == variable && node.span.begin >= statement.span.end &&
                       (next == block.end() || (node.span.end <= next->span.end && &node != &(*next)[1]));
    if (isUse && !feedsReader(node)) {
      unsupported("{} would hold other elements at {}{}", variable, file.name(), file.placeOf(node.span.begin));
    }
    const auto isOwnVariable = [&](const Syntax& parameter) { return parameter.text == variable; };
    return &node == &file.scopeOf(statement) || !node.is(Syntax::Kind::Function) ||
           std::ranges::none_of(node[0].children, isOwnVariable);
  };
  visitSyntax(file.scopeOf(statement), visit);
}

void requireFixedUnderAnyFlag(const ProgramText& program, const Document& document, const std::string& id) {
  std::set<const Syntax*> calls;
  std::map<std::pair<const UserFile*, const Syntax*>, std::size_t> lastInScope;
  for (const proto::Stage* stage : stagesInOrder(document, id)) {
    for (const proto::Argument& argument : stage->arguments()) {
      if (argument.source().find("tf.random.") != std::string::npos ||
          argument.source().find(".random_") != std::string::npos) {
        unsupported("“{}” may draw at random with other settings", stage->name());
      }
    }
    if (const CallSite* site = program.findSite(stage->id())) {
      calls.insert(site->call);
      std::size_t& last = lastInScope[{site->file, &site->file->scopeOf(*site->call)}];
      last = std::max(last, site->call->span.end);
      for (const char* name : {"shuffle", "reshuffle_each_iteration"}) {
        if (const Syntax* given = findArgument(*stage, name) != nullptr ? site->argument(*stage, name) : nullptr;
            given != nullptr && !given->is(Syntax::Kind::Constant)) {
          unsupported("{} may shuffle anew with other settings", stage->source());
        }
      }
    }
  }
  for (const auto& [place, last] : lastInScope) {
    visitSyntax(*place.second, [&, &file = *place.first, &scope = *place.second, end = last](const Syntax& node) {
      if (node.is(Syntax::Kind::Call) && node[0].is(Syntax::Kind::Attribute) &&
          isAmong(node[0].text, "shuffle map repeat") && node.span.end < end && !calls.contains(&node) &&
          &file.scopeOf(node) == &scope && isUnderCondition(file, node, scope)) {
        unsupported("with other settings, the {} at {}{} would come before the cache", node[0].text, file.name(),
                    file.placeOf(node.span.begin));
      }
      return true;
    });
  }
}

} // namespace millrace
