#include "engine/export/export_scope.h"

#include "engine/core/text.h"
#include "engine/export/flags_python.h"
#include "engine/pipeline/script_index.h"
#include "engine/script/not_imported.h"

namespace millrace {

ExportScope::ExportScope(const Document& document, const Plan& plan, const std::vector<const proto::Stage*>& stages,
                         bool escapesFolder)
    : definitions(definitionsSourceName, document.definitions()), plan_(plan), escapesFolder_(escapesFolder) {
  inspect(definitions.root, nullptr);
  usedNames_ = boundNames(definitions.root);
  for (const Syntax* name : freeNames(definitions.root)) {
    usedNames_.insert(name->text);
  }
  for (const proto::Stage* stage : stages) {
    for (const proto::Argument& argument : stage->arguments()) {
      const Syntax& root =
          sources_.try_emplace(&argument, sourceNameOf(*stage, argument.name()), argument.source()).first->second.root;
      inspect(root, stage);
      const std::set<std::string> own = boundNames(root);
      for (const Syntax* name : freeNames(root)) {
        if (!own.contains(name->text)) {
          usedNames_.insert(name->text);
        }
      }
    }
  }
  usedNames_.insert({"tf", "tf_v1", "os"});
  for (const char* name : {"build_dataset", "build_datasets", "build_options", "build_run_options",
                           "build_record_options", "build_options_v1"}) {
    claimPublicName(name);
  }
  directoryParameter = claimPublicName("data_dir");
  workersParameter = claimPublicName("num_workers");
  indexParameter = claimPublicName("worker_index");
  resultVariable = claimPublicName("ds");
  pathFunction = claimName("data_path");
  patternFunction = claimName("data_pattern");
  directoryVariable = claimName("DATA_DIR");
}

void ExportScope::inspect(const Syntax& root, const proto::Stage* stage) {
  visitSyntax(root, [&](const Syntax& node) {
    if (node.is(Syntax::Kind::Attribute)) {
      usedAttributes_.insert(node.text);
    } else if (node.is(Syntax::Kind::Call) && node[0].is(Syntax::Kind::Name) && node[0].text == notImportedName) {
      const bool hasReason = node.children.size() > 1 && node[1].constant.as<Text>() != nullptr;
      Error error(ErrorCode::FailedPrecondition, "it cannot be exported, because a value was not imported" +
                                                     (hasReason ? ": " + node[1].constant.toText() : ""));
      error.stageId = stage != nullptr ? stage->id() : "";
      error.stageName = stage != nullptr ? stage->name() : "";
      throw Error(error);
    }
    return true;
  });
}

std::string ExportScope::claimName(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !usedNames_.insert(name).second; ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return name;
}

const std::string& ExportScope::helper(const std::string& wanted, std::string (*define)(const std::string&)) {
  if (!helpers_.contains(wanted)) {
    helperDefinitions.push_back(define(helpers_[wanted] = claimName(wanted)));
  }
  return helpers_.at(wanted);
}

std::set<std::string> ExportScope::sharedNamesOf(const proto::Stage& stage) const {
  std::set<std::string> names;
  for (const proto::Argument& argument : stage.arguments()) {
    const Syntax& root = sources_.at(&argument).root;
    const std::set<std::string> own = boundNames(root);
    for (const Syntax* name : freeNames(root)) {
      if (!own.contains(name->text)) {
        names.insert(renamed_.contains(name->text) ? renamed_.at(name->text) : name->text);
      }
    }
  }
  return names;
}

std::vector<SourceSlicer::Edit> ExportScope::sharedEdits(const ParsedSource& source, const std::set<std::string>& own,
                                                         bool isPattern) {
  std::vector<SourceSlicer::Edit> edits = defaultFlagEdits(source, usedAttributes_);
  for (const Syntax* name : freeNames(source.root)) {
    if (renamed_.contains(name->text) && !own.contains(name->text)) {
      edits.push_back({name->span.begin, name->span.end, renamed_.at(name->text)});
    }
  }
  for (const Syntax& statement : source.root.children) {
    const auto* offset = statement.constant.get<std::int64_t>();
    if (offset != nullptr && renamed_.contains(statement.text) && !own.contains(statement.text)) {
      edits.push_back(
          {static_cast<std::size_t>(*offset), *offset + statement.text.size(), renamed_.at(statement.text)});
    }
  }
  for (const SourceSpan& span : plan_.pathLiterals) {
    if (span.file != source.source.name() || span.end > source.source.text().size()) {
      continue;
    }
    const bool needsEscape =
        escapesFolder_ && (isPattern || source.source.textOf(span).find_first_of("*?") != std::string_view::npos);
    usesPatterns = usesPatterns || needsEscape;
    edits.push_back({span.begin, span.begin, (needsEscape ? patternFunction : pathFunction) + "("});
    edits.push_back({span.end, span.end, ")"});
    usesPaths = true;
  }
  return edits;
}

std::string ExportScope::argumentText(const proto::Argument& argument, const std::vector<std::string>& inputs) {
  const ParsedSource& source = sources_.at(&argument);
  if (source.root.children.empty()) {
    return "None";
  }
  std::map<std::string, std::string> names;
  for (const std::string& name : boundNames(source.root)) {
    names[name] = claimName(name);
  }
  if (!inputs.empty()) {
    names.emplace("inputs", "[" + joined(inputs) + "]");
  }
  std::vector<SourceSlicer::Edit> edits =
      sharedEdits(source, boundNames(source.root), argument.name() == "file_pattern");
  const std::string& text = source.source.text();
  for (const Syntax* name : freeNames(source.root)) {
    if (!names.contains(name->text)) {
      continue;
    }
    const std::size_t close = text.find(']', name->span.end);
    const auto index = name->text == "inputs" && text[name->span.end] == '['
                           ? parseInteger(text.substr(name->span.end + 1, close - name->span.end - 1))
                           : std::nullopt;
    const bool picksOne = index && *index >= 0 && *index < std::ssize(inputs);
    edits.push_back(
        {name->span.begin, picksOne ? close + 1 : name->span.end, picksOne ? inputs[*index] : names[name->text]});
  }
  const Syntax& last = source.root.children.back();
  for (const Syntax& statement : source.root.children) {
    if (const auto* offset = statement.constant.get<std::int64_t>()) {
      edits.push_back({static_cast<std::size_t>(*offset), *offset + statement.text.size(), names[statement.text]});
    } else if (statement.is(Syntax::Kind::Import)) {
      const std::size_t end = statement.span.begin + trimmed(source.source.textOf(statement.span)).size();
      const bool hasAlias = source.source.textOf(statement.span).find(" as ") != std::string_view::npos;
      for (const Syntax& alias : statement.children) {
        const std::string& name = names[alias.text];
        const bool endsInName = statement.children.size() == 1 && text.substr(0, end).ends_with(" " + alias.text);
        if (name != alias.text) {
          edits.push_back(!endsInName ? SourceSlicer::Edit{end, end, fmt::format("\n{} = {}", name, alias.text)}
                          : hasAlias  ? SourceSlicer::Edit{end - alias.text.size(), end, name}
                                      : SourceSlicer::Edit{end, end, " as " + name});
        }
      }
    }
  }
  const bool endsInValue = last.is(Syntax::Kind::Expression);
  if (!endsInValue && !last.is(Syntax::Kind::Function)) {
    source.source.failAt(&text[last.span.begin], "this must end with an expression or a def");
  }
  if (!endsInValue || source.root.children.size() > 1) {
    functions.push_back(SourceSlicer(source, {.children = source.root.children,
                                              .span = {nullptr, 0, endsInValue ? last.span.begin : text.size()}})
                            .edited(edits));
  }
  if (!endsInValue) {
    return names[last.text];
  }
  const bool isBareTuple =
      last[0].is(Syntax::Kind::Tuple) && last[0].span == last.span &&
      (text[last.span.begin] != '(' || (!last[0].children.empty() && last[0][0].span.begin == last.span.begin));
  const std::string value = SourceSlicer(source, last[0], "        ").edited(edits);
  return isBareTuple ? "(" + value + ")" : value;
}

std::string ExportScope::claimPublicName(const std::string& wanted) {
  std::string spare = claimName(wanted);
  const auto importsIt = [&](const Syntax& statement) {
    return statement.is(Syntax::Kind::Import) && boundNames(statement).contains(wanted);
  };
  if (spare == wanted || std::ranges::any_of(definitions.root.children, importsIt)) {
    return spare;
  }
  renamed_[wanted] = spare;
  return wanted;
}

} // namespace millrace
