#include "engine/import/fragment.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/document/note_edits.h"
#include "engine/pipeline/plan.h"
#include "engine/script/source_slicer.h"
#include "engine/stages/registry.h"
#include <map>

namespace millrace {

namespace {

using NameSet = std::set<std::string>;
using Renames = std::map<std::string, std::string>;

/// One top-level statement of the definitions.
struct SharedStatement {
  std::string text;
  NameSet sets;
  NameSet uses;
  bool isImport = false;
};

NameSet namesUsedIn(const Syntax& block) {
  NameSet names;
  for (const Syntax* name : freeNames(block)) {
    names.insert(name->text);
  }
  return names;
}

bool shareAName(const NameSet& some, const NameSet& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

std::vector<SharedStatement> sharedStatementsOf(const std::string& definitions) {
  const ParsedSource parsed(definitionsSourceName, definitions);
  std::vector<SharedStatement> statements;
  NameSet modules = {"tf"};
  for (const Syntax& node : parsed.root.children) {
    const Syntax block{.kind = Syntax::Kind::Block, .children = {node}};
    SharedStatement statement{std::string(trimmed(parsed.source.textOf(node.span))), changedNames(block),
                              namesUsedIn(block), node.is(Syntax::Kind::Import)};
    if (statement.isImport) {
      modules.insert(statement.sets.begin(), statement.sets.end());
    } else {
      std::erase_if(statement.sets, [&](const std::string& name) { return modules.contains(name); });
    }
    statements.push_back(std::move(statement));
  }
  return statements;
}

/// Null for code that does not parse. That is copied as it is, and checking reports it.
std::unique_ptr<ParsedSource> parsedIfValid(const std::string& source) {
  try {
    return std::make_unique<ParsedSource>(definitionsSourceName, source);
  } catch (const Error&) {
    return nullptr;
  }
}

std::string definitionsNeededBy(const Document& fragment, const std::string& definitions) {
  if (!parsedIfValid(definitions)) {
    return definitions;
  }
  NameSet needed;
  for (const proto::Stage& stage : fragment.stages()) {
    for (const proto::Argument& argument : stage.arguments()) {
      if (const auto parsed = parsedIfValid(argument.source())) {
        std::ranges::set_difference(namesUsedIn(parsed->root), boundNames(parsed->root),
                                    std::inserter(needed, needed.end()));
      }
    }
  }
  const std::vector<SharedStatement> statements = sharedStatementsOf(definitions);
  for (std::size_t known = 0; std::exchange(known, needed.size()) != needed.size();) {
    for (const SharedStatement& statement : statements) {
      if (shareAName(statement.sets, needed)) {
        needed.insert(statement.uses.begin(), statement.uses.end());
      }
    }
  }
  std::string text;
  for (const SharedStatement& statement : statements) {
    text += shareAName(statement.sets, needed) ? statement.text + "\n" : "";
  }
  return text;
}

/// With `keepsOwn`, names that the source itself binds are left alone.
std::string withRenames(const std::string& source, Renames renames, bool keepsOwn) {
  const auto parsed = renames.empty() ? nullptr : parsedIfValid(source);
  if (!parsed) {
    return source;
  }
  for (const std::string& name : keepsOwn ? boundNames(parsed->root) : NameSet()) {
    renames.erase(name);
  }
  std::vector<SourceSlicer::Edit> edits;
  for (const Syntax* name : freeNames(parsed->root)) {
    if (renames.contains(name->text)) {
      edits.push_back({name->span.begin, name->span.end, renames[name->text]});
    }
  }
  for (const Syntax& statement : parsed->root.children) {
    if (const auto* offset = statement.constant.get<std::int64_t>();
        offset != nullptr && renames.contains(statement.text)) {
      edits.push_back({static_cast<std::size_t>(*offset), *offset + statement.text.size(), renames[statement.text]});
    }
  }
  return SourceSlicer(*parsed, {.children = parsed->root.children, .span = {nullptr, 0, parsed->source.text().size()}})
      .edited(edits);
}

/// For each name, the text of the statements that give it its value.
std::map<std::string, std::string> meaningsOf(const std::vector<SharedStatement>& statements) {
  std::map<std::string, std::string> meanings;
  for (const SharedStatement& statement : statements) {
    for (const std::string& name : statement.sets) {
      meanings[name] += statement.text + "\n";
    }
  }
  return meanings;
}

/// Adds what the document lacks, and gives the names that had to change.
Renames mergeDefinitions(Document& document, const std::string& definitions) {
  if (definitions.empty() || definitions == document.definitions()) {
    return {};
  }
  if (!parsedIfValid(definitions) || !parsedIfValid(document.definitions())) {
    invalid("The definitions cannot be merged, because those {} have a syntax error.",
            parsedIfValid(definitions) ? "of this pipeline" : "that were copied");
  }
  const std::vector<SharedStatement> statements = sharedStatementsOf(definitions);
  const auto ours = meaningsOf(sharedStatementsOf(document.definitions()));
  const auto theirs = meaningsOf(statements);
  NameSet differing;
  for (const auto& [name, meaning] : theirs) {
    if (!ours.contains(name)) {
      differing.insert(name);
    }
  }
  // The same text means something else once a name that it uses does.
  Renames renames;
  for (bool found = true; std::exchange(found, false);) {
    for (const SharedStatement& statement : statements) {
      for (const std::string& name : statement.sets) {
        if (statement.isImport || differing.contains(name) ||
            (ours.at(name) == theirs.at(name) && !shareAName(statement.uses, differing) &&
             !shareAName(statement.sets, differing))) {
          continue;
        }
        std::string& fresh = renames[name] = name;
        for (int number = 2; ours.contains(fresh) || theirs.contains(fresh); ++number) {
          fresh = fmt::format("{}_{}", name, number);
        }
        found = differing.insert(name).second;
      }
    }
  }
  for (const SharedStatement& statement : statements) {
    if (shareAName(statement.sets, differing)) {
      const bool endsLine = document.definitions().empty() || document.definitions().ends_with('\n');
      *document.mutable_definitions() +=
          (endsLine ? "\n" : "\n\n") + withRenames(statement.text, renames, false) + "\n";
    }
  }
  return renames;
}

/// "batch" for "batch_2", so that the next copy is "batch_3".
std::string_view withoutCopyNumber(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last > 0 && last + 1 < name.size() && name[last] == '_'
             ? name.substr(0, last)
             : name;
}

} // namespace

Document copyFragment(const Document& document, const std::set<std::string>& ids) {
  Document fragment = newDocument();
  for (const proto::Stage& stage : document.stages()) {
    if (ids.contains(stage.id())) {
      auto& inputs = *(*fragment.add_stages() = stage).mutable_inputs();
      inputs.erase(
          std::remove_if(inputs.begin(), inputs.end(), [&](const std::string& id) { return !ids.contains(id); }),
          inputs.end());
    }
  }
  for (const proto::Note& note : document.notes()) {
    if (ids.contains(note.id())) {
      *fragment.add_notes() = note;
    }
  }
  fragment.set_output(ids.contains(document.output()) ? document.output() : "");
  fragment.set_definitions(definitionsNeededBy(fragment, document.definitions()));
  return fragment;
}

std::vector<std::string> pasteFragment(Document& document, Document fragment) {
  if (document.stages_size() + fragment.stages_size() > limits::stages) {
    invalid("A pipeline may have at most {} stages.", limits::stages);
  }
  const Renames renames = mergeDefinitions(document, fragment.definitions());
  const int first = document.stages_size();
  NameSet taken;
  for (const proto::Stage& stage : document.stages()) {
    taken.insert({stage.id(), stage.name()});
  }
  std::vector<std::string> added;
  Renames newIds;
  for (proto::Stage& stage : *fragment.mutable_stages()) {
    const std::string wanted = stage.name().empty() ? stage.op() : stage.name();
    std::string name = wanted;
    for (int number = 2; !taken.insert(name).second; ++number) {
      name = fmt::format("{}_{}", withoutCopyNumber(wanted), number);
    }
    added.push_back(newIds[stage.id()] = name);
    stage.set_id(name);
    stage.set_name(name);
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      argument.set_source(withRenames(argument.source(), renames, true));
    }
  }
  for (proto::Stage& stage : *fragment.mutable_stages()) {
    for (std::string& input : *stage.mutable_inputs()) {
      input = newIds.at(input);
    }
    *document.add_stages() = std::move(stage);
  }
  if (first == 0 && !fragment.output().empty()) {
    document.set_output(newIds.at(fragment.output()));
  }
  for (const proto::Note& note : fragment.notes()) {
    added.push_back(addNote(document, note));
  }
  return added;
}

void rebasePaths(Document& fragment, const std::filesystem::path& from, const std::filesystem::path& to) {
  if (from == to) {
    return;
  }
  for (proto::Stage& stage : *fragment.mutable_stages()) {
    const StageDescriptor* descriptor = findStage(stage.op());
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      const StageParameter* parameter = descriptor != nullptr ? descriptor->findParameter(argument.name()) : nullptr;
      const auto parsed =
          parameter != nullptr && parameter->type == ParameterType::Files ? parsedIfValid(argument.source()) : nullptr;
      if (!parsed || parsed->root.children.size() != 1 || !parsed->root[0].is(Syntax::Kind::Expression)) {
        continue;
      }
      const Syntax& value = parsed->root[0][0];
      const bool isList = value.is(Syntax::Kind::List) || value.is(Syntax::Kind::Tuple);
      std::vector<SourceSlicer::Edit> edits;
      for (const Syntax& item : isList ? value.children : std::vector{value}) {
        const std::string path = item.constant.as<Text>() != nullptr ? item.constant.toText() : "";
        if (item.is(Syntax::Kind::Constant) && !path.empty() && !path.starts_with('/') &&
            path.find("://") == std::string::npos) {
          const std::filesystem::path whole = (from / path).lexically_normal();
          const std::string near = whole.lexically_relative(to).string();
          edits.push_back({item.span.begin, item.span.end,
                           pythonQuoted(near.empty() || near.starts_with("..") ? whole.string() : near)});
        }
      }
      if (!edits.empty()) {
        argument.set_source(SourceSlicer(*parsed, parsed->root[0]).edited(edits));
      }
    }
  }
}

} // namespace millrace
