#include "engine/import/definitions_writer.h"

#include "engine/core/text.h"
#include "engine/script/source_slicer.h"

namespace millrace {

DefinitionsWriter::DefinitionsWriter(const ParsedSource& script, const std::set<const Syntax*>& stageStatements,
                                     const LiveCode& live, FormWriter& forms)
    : script_(script), live_(live), forms_(forms), takenNames_(live.variables) {
  std::set<const Syntax*> liveStatements;
  for (const ScriptStep& step : live.steps) {
    takenNames_.insert(step.binds.begin(), step.binds.end());
    liveStatements.insert(step.isTopLevel ? &script.root[step.topLevel] : nullptr);
  }
  for (const Syntax& statement : script.root.children) {
    std::set<std::string>& reads = reads_.emplace_back();
    for (const Syntax* name : freeNames(statement)) {
      reads.insert(name->text);
    }
    // A document has no file of its own to find paths from.
    keepable_.push_back(!stageStatements.contains(&statement) && !reads.contains("__file__"));
    for (const std::string& name : changedNames(statement)) {
      writers_.emplace(name, reads_.size() - 1);
      if (live.variables.contains(name) && !liveStatements.contains(&statement) &&
          !statement.is(Syntax::Kind::Import)) {
        keepable_.back() = false;
      }
    }
  }
}

void DefinitionsWriter::announce(const Form& form) {
  for (const Form::Piece& piece : form.pieces) {
    const FormBinding* binding = piece.binding;
    if (binding == nullptr || &binding->statements == &form || uses_[binding->fingerprint]++ > 0) {
      continue;
    }
    announced_.insert(binding->name);
    announce(binding->statements);
  }
}

void DefinitionsWriter::announce(const Syntax& expression) {
  for (const Syntax* name : freeNames(expression)) {
    announced_.insert(name->text);
  }
}

std::optional<std::set<std::size_t>> DefinitionsWriter::statementsFor(const std::string& name) const {
  std::set<std::size_t> needed;
  for (std::vector<std::string> open = {name}; !open.empty();) {
    const auto [first, last] = writers_.equal_range(open.back());
    open.pop_back();
    for (auto writer = first; writer != last; ++writer) {
      if (!keepable_[writer->second]) {
        return std::nullopt;
      }
      if (needed.insert(writer->second).second) {
        open.insert(open.end(), reads_[writer->second].begin(), reads_[writer->second].end());
      }
    }
  }
  return needed;
}

void DefinitionsWriter::rerunStatements() {
  std::set<std::size_t> candidates;
  for (const std::string& name : announced_) {
    candidates.merge(statementsFor(name).value_or(std::set<std::size_t>()));
  }
  for (const std::size_t index : candidates) {
    const Syntax& statement = script_.root[index];
    takenNames_.merge(boundNames(statement));
    try {
      rerun_.runStatement(script_, statement);
    } catch (const Error&) {
      checkStop(Trace::current().stop());
      keepable_[index] = false;
    }
  }
  forms_.forgetValues();
}

bool DefinitionsWriter::keep(const std::string& name) {
  auto statements = statementsFor(name);
  if (statements) {
    kept_.merge(*statements);
  }
  return statements.has_value();
}

std::optional<std::string> DefinitionsWriter::keepExpression(const Syntax& expression, const Form& form) {
  const auto names = freeNames(expression);
  if (!std::all_of(names.begin(), names.end(), [&](const Syntax* name) {
        return name->text != "__file__" && statementsFor(name->text).has_value();
      })) {
    return std::nullopt;
  }
  std::string text = SourceSlicer(script_, expression).edited({});
  const bool isBracketed =
      expression.is(Syntax::Kind::List) || expression.is(Syntax::Kind::Dict) || expression.is(Syntax::Kind::Tuple);
  if ((text.find('\n') != std::string::npos && !isBracketed) ||
      (expression.is(Syntax::Kind::Comprehension) && expression.text == "(")) {
    text = "(" + text + ")";
  }
  try {
    if (forms_.formOf(rerun_.evaluateSnippet(rerun_.parse("argument", text))).fingerprint() != form.fingerprint()) {
      return std::nullopt;
    }
  } catch (const Error&) {
    checkStop(Trace::current().stop());
    return std::nullopt;
  }
  for (const Syntax* name : names) {
    keep(name->text);
  }
  return text;
}

const std::string& DefinitionsWriter::nameFor(const FormBinding& binding) {
  const auto [entry, isNew] = names_.emplace(binding.fingerprint, binding.name);
  if (!isNew) {
    return entry->second;
  }
  const auto global = rerun_.globals().variables.find(binding.name);
  if (global != rerun_.globals().variables.end() &&
      forms_.bindingOf(binding.name, global->second)->fingerprint == binding.fingerprint &&
      writers_.contains(binding.name) && keep(binding.name)) {
    return entry->second;
  }
  for (int number = 2; takenNames_.contains(entry->second) ||
                       (number > 2 && script_.source.text().find(entry->second) != std::string::npos);
       ++number) {
    entry->second = fmt::format("{}_{}", binding.name, number);
  }
  takenNames_.insert(entry->second);
  std::string statements = write(binding.statements);
  if (statements == fmt::format("import {0} as {0}", entry->second)) {
    statements = "import " + entry->second;
  }
  added_.push_back(std::move(statements));
  return entry->second;
}

std::string DefinitionsWriter::write(const Form& form) {
  std::string text;
  for (const Form::Piece& piece : form.pieces) {
    text += piece.binding != nullptr ? nameFor(*piece.binding) : piece.text;
  }
  return text;
}

bool DefinitionsWriter::isSoleUseOfFunction(const Form& form) const {
  const FormBinding* binding = form.pieces.size() == 1 ? form.pieces.front().binding : nullptr;
  return binding != nullptr && binding->isFunction && uses_.at(binding->fingerprint) == 1;
}

std::string DefinitionsWriter::writeFunction(const Form& form) {
  if (!isSoleUseOfFunction(form)) {
    return write(form);
  }
  const FormBinding& function = *form.pieces.front().binding;
  std::string text;
  for (const Form::Piece& piece : function.statements.pieces) {
    text += piece.binding == &function ? function.name
            : piece.binding != nullptr ? nameFor(*piece.binding)
                                       : piece.text;
  }
  return text;
}

std::string DefinitionsWriter::definitions(std::optional<std::int64_t> globalSeed) const {
  std::vector<std::string> statements;
  bool importsTensorFlow = names_.end() != std::find_if(names_.begin(), names_.end(),
                                                        [](const auto& entry) { return entry.second == "tf"; });
  std::multimap<std::size_t, std::string> ordered;
  for (const ScriptStep& step : live_.steps) {
    if (!step.isTopLevel || !kept_.contains(step.topLevel)) {
      ordered.emplace(step.topLevel, step.text);
      importsTensorFlow = importsTensorFlow || step.binds.contains("tf");
    }
  }
  for (const std::size_t index : kept_) {
    const Syntax& statement = script_.root[index];
    ordered.emplace(index, commentsAbove(script_, statement) + std::string(script_.source.textOf(statement.span)) +
                               commentAfter(script_, statement));
    importsTensorFlow = importsTensorFlow || boundNames(statement).contains("tf");
  }
  for (const auto& [index, text] : ordered) {
    statements.push_back(text);
  }
  statements.insert(statements.end(), added_.begin(), added_.end());
  if (!importsTensorFlow) {
    statements.insert(statements.begin(), "import tensorflow as tf");
  }
  if (globalSeed) {
    statements.push_back(fmt::format("tf.random.set_seed({})", *globalSeed));
  }
  const auto isImport = [](const std::string& statement) {
    return statement.starts_with("import ") || statement.starts_with("from ");
  };
  std::stable_partition(statements.begin(), statements.end(), isImport);

  std::string text;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const auto isBlock = [](const std::string& statement) { return statement.find(":\n") != std::string::npos; };
    const bool standsApart = i > 0 && (isBlock(statements[i]) || isBlock(statements[i - 1]) ||
                                       isImport(statements[i - 1]) != isImport(statements[i]));
    text.append(standsApart ? "\n" : "").append(statements[i]).append("\n");
  }
  return text;
}

} // namespace millrace
