#include "engine/import/live_code.h"

#include "engine/stages/registry.h"

namespace millrace {

namespace {

using Part = Syntax::Kind;

/// The statement of each stage, and those of the calls that led to it.
std::vector<ScriptPlace> placesLeadingTo(const RecordedStage& stage) {
  std::vector<ScriptPlace> places;
  for (ScriptPlace place = stage.place; place.call != nullptr; place = place.call->origin) {
    places.push_back(place);
  }
  return places;
}

std::map<ScriptPlace, bool> seededPlaces(const std::vector<RecordedStage>& stages) {
  std::map<ScriptPlace, bool> seeded;
  for (const RecordedStage& stage : stages) {
    for (const ScriptPlace& place : stage.globalSeed ? placesLeadingTo(stage) : std::vector<ScriptPlace>()) {
      seeded[place] = seeded[place] || stage.drewSeed;
    }
  }
  return seeded;
}

/// Finds out whether anything but the stages' arguments makes the pipeline differ between runs: a condition, a loop's
/// items, the key by which a dataset is picked.
class ShapeCheck {
public:
  ShapeCheck(const ParsedSource& script, ScriptSteps& steps, const LoggedCall& call,
             const std::set<std::string>& stageIds, const std::set<ScriptPlace>& places,
             const std::set<const Syntax*>& arguments)
      : script_(script), steps_(steps), call_(call), places_(places), arguments_(arguments) {
    for (const auto& [place, held] : call.heldStages) {
      if (std::ranges::any_of(held, [&](const std::string& id) { return stageIds.contains(id); })) {
        datasets_.insert(place);
      }
    }
  }

  bool varies() {
    const Syntax& body = call_.function != nullptr ? (*call_.function)[1] : script_.root;
    if (!body.is(Part::Block)) {
      return partVaries(body, steps_.stepsBefore({&call_, &body}).value_or(0), true);
    }
    return blockVaries(body, 0);
  }

private:
  bool isDataset(const Syntax& node) const {
    return (node.is(Part::Name) || node.is(Part::Attribute)) &&
           datasets_.contains(std::string(script_.source.textOf(node.span)));
  }

  bool bearsOnPipeline(const Syntax& statement) const {
    bool bears = false;
    visitSyntax(statement, [&](const Syntax& node) {
      const bool returnsDataset = node.is(Part::Return) && datasets_.contains("return") && !node[0].is(Part::Empty) &&
                                  !node[0].is(Part::Constant);
      const bool addsDataset = node.is(Part::Expression) && node[0].is(Part::Call) && node[0][0].is(Part::Attribute) &&
                               isDataset(node[0][0][0]) && !changedNames(node).empty();
      bears = bears || returnsDataset || addsDataset || places_.contains({&call_, &node});
      return !node.is(Part::Function) && !node.is(Part::Class);
    });
    return bears || std::ranges::any_of(assignmentTargets(statement), [&](const Syntax* target) {
             return isDataset(target->is(Part::Subscript) ? (*target)[0] : *target);
           });
  }

  bool codeVaries(const Syntax& code, std::size_t before) {
    return steps_.sliceFor(steps_.describe(call_, code), before).varies();
  }

  bool blockVaries(const Syntax& block, std::size_t before) {
    for (const Syntax& statement : block.children) {
      const std::optional<std::size_t> reached = steps_.stepsBefore({&call_, &statement});
      if (statement.position.line <= call_.returnLine && bearsOnPipeline(statement) &&
          statementVaries(statement, reached.value_or(before))) {
        return true;
      }
    }
    return false;
  }

  bool statementVaries(const Syntax& statement, std::size_t before) {
    if (statement.is(Part::Assign) || statement.is(Part::Annotated) || statement.is(Part::Return) ||
        statement.is(Part::Expression)) {
      const bool builds = places_.contains({&call_, &statement});
      // A variable may hold data before it holds a dataset.
      return (builds || mentionsDataset(statement[0])) && partVaries(statement[0], before, builds);
    }
    const bool isLoop = statement.is(Part::For) || statement.is(Part::While);
    if ((isLoop || statement.is(Part::If)) && codeVaries(statement[statement.is(Part::For) ? 1 : 0], before)) {
      return true;
    }
    const bool isGuarded = statement.is(Part::Try) && statement.children.size() > 3;
    for (const Syntax& part : statement.children) {
      const Syntax& block = part.is(Part::Handler) ? part[1] : part;
      if (!block.is(Part::Block)) {
        continue;
      }
      const auto mayLeave = [&](const Syntax& inner) {
        const bool jumps = containsSyntax(inner, Part::Break) || containsSyntax(inner, Part::Continue);
        return ((isLoop && jumps) || (isGuarded && &part == &statement[0])) && !bearsOnPipeline(inner) &&
               codeVaries(inner, steps_.stepsBefore({&call_, &inner}).value_or(before));
      };
      if (blockVaries(block, before) || std::ranges::any_of(block.children, mayLeave)) {
        return true;
      }
    }
    return false;
  }

  bool mentionsDataset(const Syntax& code) const {
    bool found = false;
    visitSyntax(code, [&](const Syntax& node) {
      found = found || isDataset(node) || arguments_.contains(&node) || steps_.isOpenedCall(node);
      return !found;
    });
    return found;
  }

  bool partVaries(const Syntax& node, std::size_t before, bool builds) {
    if (arguments_.contains(&node) || isDataset(node) || steps_.isOpenedCall(node) ||
        !steps_.index().pathOf(node).empty()) {
      return false;
    }
    if (!mentionsDataset(node)) {
      return codeVaries(node, before);
    }
    if (node.is(Part::Call) && !builds && node[0].is(Part::Attribute) && findStage(node[0].text) != nullptr) {
      return partVaries(node[0], before, builds);
    }
    // Other values may travel beside a dataset.
    const bool isBundle = node.is(Part::Tuple) || node.is(Part::List) || node.is(Part::Dict);
    return std::ranges::any_of(node.children, [&](const Syntax& part) {
      if (node.is(Part::Comprehension) && part.kind > Part::Block) {
        return partVaries(part[part.is(Part::For) ? 1 : 0], before, builds);
      }
      return !part.is(Part::Empty) && (!isBundle || mentionsDataset(part)) && partVaries(part, before, builds);
    });
  }

  const ParsedSource& script_;
  ScriptSteps& steps_;
  const LoggedCall& call_;
  const std::set<ScriptPlace>& places_;
  const std::set<const Syntax*>& arguments_;
  std::set<std::string> datasets_;
};

/// An argument that must stay code.
struct LiveUse {
  const RecordedArgument* argument;
  ScriptStep code;
  ScriptSlice slice;
  std::size_t stepsBefore;
};

bool isInComprehension(const Syntax& expression, const Syntax& statement) {
  bool found = false;
  visitSyntax(statement, [&](const Syntax& node) {
    found = found || (node.is(Part::Comprehension) && &node != &expression && encloses(node, expression));
    return !found;
  });
  return found;
}

bool hasVaryingGlobalSeed(const ScriptSteps& steps) {
  for (std::size_t i = 0; i < steps.steps().size(); ++i) {
    const ScriptStep& step = steps.steps()[i];
    if (!step.isFunction && step.draws.seeded.contains(Generator::TensorFlow) &&
        !step.draws.drawn.contains(Generator::TensorFlow) && steps.sliceFor(step, i).varies()) {
      return true;
    }
  }
  return false;
}

/// The step that defines the function which the argument names, if nothing else uses that.
std::optional<std::size_t> soleFunctionOf(const LiveUse& use, const std::vector<LiveUse>& uses,
                                          const std::vector<ScriptStep>& steps, const std::set<std::size_t>& kept) {
  const std::string& name = use.code.text;
  std::vector<std::size_t> mentions;
  std::ranges::copy_if(kept, std::back_inserter(mentions), [&](std::size_t step) {
    return steps[step].binds.contains(name) || steps[step].reads.contains(name);
  });
  const bool isSole =
      use.argument->isFunction && mentions.size() == 1 && steps[mentions.front()].isFunction &&
      steps[mentions.front()].binds.contains(name) &&
      std::ranges::count_if(uses, [&](const LiveUse& each) { return each.code.reads.contains(name); }) == 1;
  return isSole ? std::optional(mentions.front()) : std::nullopt;
}

/// The arguments are evaluated after all the steps, so no step may change what an earlier argument read.
std::optional<LiveCode> joinUses(const ScriptSteps& steps, const std::vector<LiveUse>& uses) {
  LiveCode code;
  std::set<std::size_t> kept;
  Draws draws;
  for (const LiveUse& use : uses) {
    kept.insert(use.slice.steps.begin(), use.slice.steps.end());
    code.variables.insert(use.slice.variables.begin(), use.slice.variables.end());
    draws.add(use.slice.draws);
    code.isRandom = code.isRandom || use.slice.draws.anyUnseeded();
  }
  for (const std::size_t index : kept) {
    const ScriptStep& step = steps.steps()[index];
    const auto comesTooLate = [&](const LiveUse& use) {
      return index >= use.stepsBefore && steps.disturbs(step, use.slice.variables);
    };
    if (!step.canStandAlone || (step.holdsOpenedCall && !draws.drawn.empty()) ||
        std::ranges::any_of(uses, comesTooLate)) {
      return std::nullopt;
    }
  }
  std::set<std::size_t> moved;
  for (const LiveUse& use : uses) {
    const std::optional<std::size_t> function = soleFunctionOf(use, uses, steps.steps(), kept);
    code.arguments[use.argument] = function ? steps.steps()[*function].text : use.code.text;
    if (function) {
      moved.insert(*function);
    }
  }
  for (const std::size_t index : kept) {
    if (!moved.contains(index)) {
      code.steps.push_back(steps.steps()[index]);
    }
  }
  return code;
}

} // namespace

std::optional<LiveCode> liveArguments(const ParsedSource& script, const CallLog& log,
                                      const std::vector<RecordedStage>& stages, const std::set<std::size_t>& needed) {
  std::set<std::string> ids;
  std::set<ScriptPlace> places;
  std::set<const Syntax*> written;
  for (const std::size_t index : needed) {
    ids.insert(stages[index].id);
    std::ranges::copy(placesLeadingTo(stages[index]), std::inserter(places, places.end()));
  }
  // A statement that builds a needed stage may go on to build others.
  for (const RecordedStage& stage : stages) {
    for (const RecordedArgument& argument : stage.arguments) {
      written.insert(argument.written);
    }
  }
  // A function that hands a dataset on may add to it in another run.
  for (const LoggedCall& call : log.calls()) {
    const auto returned = call.heldStages.find("return");
    if (returned != call.heldStages.end() &&
        std::ranges::any_of(returned->second, [&](const std::string& id) { return ids.contains(id); })) {
      places.insert({{&call, nullptr}, call.origin});
    }
  }
  ScriptSteps steps(script, log, {.places = places, .seeded = seededPlaces(stages)});
  for (const LoggedCall& call : log.calls()) {
    if (steps.isOpened(call) && ShapeCheck(script, steps, call, ids, places, written).varies()) {
      return std::nullopt;
    }
  }
  const bool anyStepVaries = std::ranges::any_of(
      steps.steps(), [](const ScriptStep& step) { return step.readsOutside || !step.draws.drawn.empty(); });
  const bool hasVaryingSeed = hasVaryingGlobalSeed(steps);
  std::vector<LiveUse> uses;
  for (const std::size_t index : needed) {
    const RecordedStage& stage = stages[index];
    const std::optional<std::size_t> before = steps.stepsBefore(stage.place);
    if ((stage.globalSeed && hasVaryingSeed) || (!before && anyStepVaries)) {
      return std::nullopt;
    }
    for (const RecordedArgument& argument : stage.arguments) {
      if (argument.written == nullptr || !before) {
        if (argument.form.lacksCode) {
          return std::nullopt;
        }
        continue;
      }
      ScriptStep code = steps.describe(*stage.place.call, *argument.written);
      ScriptSlice slice = steps.sliceFor(code, *before);
      // The form of an unknown value is the code that made it, without what changed it since.
      const bool isChanged =
          std::ranges::any_of(slice.steps, [&](std::size_t step) { return !steps.steps()[step].changes.empty(); });
      const bool formSuffices = !argument.form.lacksCode && !(argument.form.isUnknown && isChanged);
      if (!slice.varies() && (formSuffices || stage.options)) {
        continue;
      }
      if (steps.isRepeatedOrGuarded(stage.place) || code.holdsOpenedCall ||
          isInComprehension(*argument.written, *stage.place.statement)) {
        return std::nullopt;
      }
      uses.push_back({&argument, std::move(code), std::move(slice), *before});
    }
  }
  return joinUses(steps, uses);
}

LiveCode liveVariable(const ParsedSource& script, const CallLog& log, const std::vector<RecordedStage>& stages,
                      const LoggedCall& call, std::string& variable) {
  ScriptSteps::Request request{.places = {{&call, nullptr}}, .seeded = seededPlaces(stages)};
  for (const RecordedStage& stage : stages) {
    std::ranges::copy(placesLeadingTo(stage), std::inserter(request.optionalPlaces, request.optionalPlaces.end()));
  }
  ScriptSteps steps(script, log, std::move(request));
  variable = steps.variableName(call, variable);
  const auto last = std::find_if(steps.steps().rbegin(), steps.steps().rend(), [&](const ScriptStep& step) {
    return step.binds.contains(variable) || step.changes.contains(variable);
  });
  const bool isCalledLater = last != steps.steps().rend() && last->isFunction;
  const ScriptSlice slice =
      steps.sliceFor({.reads = {variable}}, isCalledLater ? steps.steps().size() : steps.steps().rend() - last);
  LiveCode code{.variables = slice.variables, .isRandom = slice.draws.anyUnseeded()};
  for (const std::size_t index : slice.steps) {
    const ScriptStep& step = code.steps.emplace_back(steps.steps()[index]);
    if (!step.canStandAlone) {
      Error error(ErrorCode::Unimplemented,
                  "the pipeline depends on files, the environment or chance through this code, which cannot be taken "
                  "out of the script; build the dataset in a function that returns it, and assign that to a global");
      error.position = step.position;
      throw Error(error);
    }
  }
  return code;
}

} // namespace millrace
