#include "engine/function/control_flow.h"
#include "engine/script/containers.h"
#include "engine/script/interpreter.h"
#include "engine/script/operators.h"

namespace millrace {

namespace {

/// A scope's variables and the lists and dicts that they hold, so that each branch starts from the same state.
class ScopeSnapshot {
public:
  explicit ScopeSnapshot(Scope& scope) : scope_(scope), variables_(scope.variables) {
    for (const auto& [name, value] : variables_) {
      if (auto* dict = value.as<Dict>()) {
        dicts_.emplace_back(dict, *dict);
      }
      if (value.typeName() == "list") {
        lists_.emplace_back(value.as<Sequence>(), value.items());
      }
    }
  }

  void restore() const {
    scope_.variables = variables_;
    for (const auto& [dict, contents] : dicts_) {
      if (!dict->standIn) {
        *dict = contents;
      }
    }
    for (const auto& [list, items] : lists_) {
      list->items = items;
    }
  }

private:
  Scope& scope_;
  Variables variables_;
  std::vector<std::pair<Dict*, Dict>> dicts_;
  std::vector<std::pair<Sequence*, std::vector<Value>>> lists_;
};

/// A copy that restoring a snapshot leaves alone.
Value detached(const Value& value) {
  if (value.as<Dict>() == nullptr && value.typeName() != "list" && value.typeName() != "tuple") {
    return value;
  }
  std::vector<Value> leaves;
  const Structure structure = flattenStructure(value, ListsAre::Tuples, leaves);
  return packStructure(structure, leaves);
}

} // namespace

Value Interpreter::readPlace(const Syntax& place) {
  try {
    return evaluate(place);
  } catch (const Error& error) {
    checkStop(Trace::current().stop());
    return std::make_shared<Unsupported>(error);
  }
}

void Interpreter::executeWithoutJumps(const Syntax& block) {
  if (executeBlock(block) != Flow::Normal) {
    unsupported("break, continue and return are not supported in a loop where they depend on a tensor");
  }
}

Interpreter::Flow Interpreter::executeTensorIf(const Syntax& statement, const Operand& condition) {
  if (containsSyntax(statement, Kind::Return)) {
    return executeReturningIf(statement, condition);
  }
  const std::vector<const Syntax*> places = assignmentTargets(statement);
  const ScopeSnapshot before(*frame_->scope);
  const auto branch = [&](const Syntax& block) -> Branch {
    return [&] {
      executeWithoutJumps(block);
      std::vector<Value> values;
      values.reserve(places.size());
      for (const Syntax* place : places) {
        values.push_back(detached(readPlace(*place)));
      }
      before.restore();
      return values;
    };
  };
  const std::vector<Value> merged = traceBranches(condition, branch(statement[1]), branch(statement[2]));
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i]->is(Kind::Name) || merged[i].as<Unsupported>() == nullptr) {
      assign(*places[i], merged[i]);
    }
  }
  return Flow::Normal;
}

Interpreter::Flow Interpreter::executeReturningIf(const Syntax& statement, const Operand& condition) {
  const std::vector<Continuation> pending = frame_->pending;
  const ScopeSnapshot before(*frame_->scope);
  // A branch that does not return goes on with the rest of the function.
  const auto branch = [&](const Syntax& block) -> Branch {
    return [&] {
      frame_->pending = pending;
      Flow flow = executeBlock(block);
      for (std::size_t level = pending.size(); level > 0 && flow == Flow::Normal; --level) {
        const auto [rest, next] = pending[level - 1];
        if (rest == nullptr) {
          unsupported("break, continue and return are not supported in a loop where they depend on a tensor");
        }
        frame_->pending.resize(level - 1);
        flow = executeBlock(*rest, next);
      }
      const Value result = detached(std::exchange(frame_->result, {}));
      before.restore();
      return std::vector{result};
    };
  };
  frame_->result = traceBranches(condition, branch(statement[1]), branch(statement[2])).front();
  frame_->result.requireSupported();
  return Flow::Return;
}

void Interpreter::executeTensorLoop(const Syntax& loop, const Value& rows) {
  const bool isFor = loop.is(Kind::For);
  const Syntax& body = loop[isFor ? 2 : 1];
  // What the body sets but was not set before is local to one round.
  std::vector<const Syntax*> places = assignmentTargets(body);
  std::erase_if(places, [&](const Syntax* place) {
    const Value value = readPlace(*place);
    return value.isNone() || value.as<Unsupported>() != nullptr;
  });
  const auto gather = [&](const Value& round) {
    std::vector<Value> values = {round};
    for (const Syntax* place : places) {
      values.push_back(detached(evaluate(*place)));
    }
    return Value::tuple(std::move(values));
  };
  const auto scatter = [&](const Value& state) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      assign(*places[i], state.items()[i + 1]);
    }
    return state.items().front();
  };
  const ScopeSnapshot before(*frame_->scope);
  frame_->pending.emplace_back(nullptr, 0);
  const Value after = traceLoop(
      gather(0),
      [&](const Value& state) {
        const Value round = scatter(state);
        return isFor ? compareValues("<", round, getItem(invoke("tf.shape", {rows}), 0)) : evaluate(loop[0]);
      },
      [&](const Value& state) {
        const Value round = scatter(state);
        if (isFor) {
          assign(loop[0], getItem(rows, round));
        }
        executeWithoutJumps(body);
        return gather(binaryOperator("+", round, 1));
      });
  before.restore();
  scatter(after);
}

} // namespace millrace
