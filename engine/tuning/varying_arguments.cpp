#include "engine/tuning/varying_arguments.h"

#include "engine/pipeline/plan.h"
#include "engine/pipeline/script_index.h"
#include "engine/script/outside_code.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

enum class Variation : std::uint8_t {
  None,
  /// It reads or draws through TensorFlow, which in a stage's function is an op and no value.
  AsOp,
  Always
};

class VaryingNames {
public:
  explicit VaryingNames(const Document& document) : definitions_(definitionsSourceName, document.definitions()) {
    index_.add(definitions_.root);
    // A function may use a name that is assigned after it.
    for (std::map<std::string, Variation> before = {{}}; before != names_;) {
      before = names_;
      for (const Syntax& statement : definitions_.root.children) {
        spreadThrough(statement);
      }
    }
  }

  Variation of(const Syntax& code) const {
    Variation found = Variation::None;
    std::set<const Syntax*> tables;
    visitSyntax(code, [&](const Syntax& node) {
      found = std::max(found, ofOwnWork(node));
      if (node.is(Syntax::Kind::Attribute) && node.text == "lookup" && index_.functionsCalledBy(node).empty()) {
        tables.insert(&node[0]);
      }
      return true;
    });
    for (const Syntax* name : freeNames(code)) {
      if (const auto known = names_.find(name->text); known != names_.end() && !tables.contains(name)) {
        found = std::max(found, known->second);
      }
    }
    return found;
  }

private:
  Variation ofOwnWork(const Syntax& node) const {
    const std::set<Generator> drawn = index_.drawsOf(node).drawn;
    if (drawn.empty() && !index_.readsOutside(node)) {
      return Variation::None;
    }
    const std::string path = index_.pathOf(node.is(Syntax::Kind::Call) ? node[0] : node);
    return drawn.contains(Generator::TensorFlow) || path.starts_with("tensorflow.data.") || path.ends_with(".read_file")
               ? Variation::AsOp
               : Variation::Always;
  }

  void spreadThrough(const Syntax& statement) {
    Variation variation = of(statement);
    if (variation == Variation::None) {
      return;
    }
    const bool runsNow = !statement.is(Syntax::Kind::Function) && !statement.is(Syntax::Kind::Class) &&
                         !(statement.is(Syntax::Kind::Assign) && statement[0].is(Syntax::Kind::Function));
    variation = runsNow ? Variation::Always : variation;
    std::set<std::string> changed = changedNames(statement);
    visitSyntax(statement, [&](const Syntax& node) {
      // A call whose result is dropped is made for what it changes, and the script's own functions may change anything.
      const bool isOwnCall = node.is(Syntax::Kind::Call) && !index_.functionsCalledBy(node[0]).empty();
      const bool mayChangeAll =
          node.is(Syntax::Kind::Global) || (runsNow && (node.is(Syntax::Kind::Expression) || isOwnCall));
      const bool isFunction = node.is(Syntax::Kind::Function);
      const std::set<std::string> changedInBody = isFunction ? changedNames(node[1]) : std::set<std::string>();
      for (const Syntax* name : mayChangeAll || isFunction ? freeNames(node) : std::vector<const Syntax*>()) {
        if ((mayChangeAll || changedInBody.contains(name->text)) && index_.pathOf(*name).empty() &&
            !isPythonBuiltin(name->text)) {
          changed.insert(name->text);
        }
      }
      return true;
    });
    for (const std::string& name : changed) {
      names_[name] = std::max(names_[name], variation);
    }
  }

  ParsedSource definitions_;
  ScriptIndex index_;
  std::map<std::string, Variation> names_;
};

} // namespace

std::set<std::string> stagesWithVaryingArguments(const Document& document) {
  std::set<std::string> ids;
  if (document.has_command()) {
    // Python has settled these already, and the arrays beside the document never change.
    return ids;
  }
  const VaryingNames names(document);
  for (const proto::Stage& stage : document.stages()) {
    const StageDescriptor* descriptor = findStage(stage.op());
    for (const proto::Argument& argument : stage.arguments()) {
      const StageParameter* parameter = descriptor != nullptr ? descriptor->findParameter(argument.name()) : nullptr;
      const ParameterType type = parameter != nullptr ? parameter->type : ParameterType::Expression;
      if (type == ParameterType::Files || type == ParameterType::Seed || type == ParameterType::Tunable) {
        continue;
      }
      try {
        const ParsedSource source(argument.name(), argument.source());
        if (names.of(source.root) > (type == ParameterType::Function ? Variation::AsOp : Variation::None)) {
          ids.insert(stage.id());
        }
      } catch (const Error&) {
        // A stage outside the pipeline may be unfinished.
        ids.insert(stage.id());
      }
    }
  }
  return ids;
}

} // namespace millrace
