#include "engine/script/interpreter.h"
#include "engine/script/outside_code.h"
#include "engine/stages/registry.h"

namespace millrace {

namespace {

/// Whether it holds a `break` or `continue` of a loop around it.
bool leavesLoop(const Syntax& node) {
  if (node.is(Syntax::Kind::For) || node.is(Syntax::Kind::While)) {
    return node.children.size() > 2 && leavesLoop(node.children.back());
  }
  return node.is(Syntax::Kind::Break) || node.is(Syntax::Kind::Continue) ||
         (node.kind >= Syntax::Kind::Block && std::ranges::any_of(node.children, leavesLoop));
}

void addWalrusNames(const Syntax& node, std::set<std::string>& names) {
  if (node.is(Syntax::Kind::NamedValue)) {
    names.insert(node[0].text);
  }
  for (std::size_t i = 0; !node.is(Syntax::Kind::Function) && i < node.children.size(); ++i) {
    addWalrusNames(node[i], names);
  }
}

} // namespace

bool Interpreter::mayJump(const Syntax& code) { return containsSyntax(code, Kind::Return) || leavesLoop(code); }

bool Interpreter::isSkippable(const Error& error) const {
  if (const auto* raised = dynamic_cast<const PythonError*>(&error)) {
    return !raised->isDeliberate && !isHandled(*raised);
  }
  return error.code != ErrorCode::Cancelled && error.code != ErrorCode::DeadlineExceeded &&
         error.code != ErrorCode::ResourceExhausted && error.code != ErrorCode::Internal;
}

Interpreter::Flow Interpreter::executeOrSkip(const Syntax& statement) {
  Trace& trace = Trace::current();
  trace.position = statement.position;
  frame_->statement = &statement;
  const ScopedValue gap(frame_->gap, std::nullopt);
  Flow flow = Flow::Normal;
  try {
    trace.spend();
    applyEffects();
    flow = execute(statement);
  } catch (Error& error) {
    error.locate(trace.position);
    // Once there is a pipeline, it does not matter to it that the script then gives up.
    const auto* raised = dynamic_cast<const PythonError*>(&error);
    const bool givesUpLate =
        raised != nullptr && !isHandled(*raised) && frame_->function == nullptr && !lastDataset().isNone();
    if (!isOutsideStages() || !(isSkippable(error) || givesUpLate) || mayJump(statement)) {
      throw;
    }
    forget(statement, error);
    frame_->gap = error;
  }
  applyEffects();
  if (frame_->gap) {
    noteSkipped(statement, *frame_->gap);
  }
  return flow;
}

void Interpreter::noteSkipped(const Syntax& statement, const Error& reason) {
  for (ActiveTry& active : tries_) {
    if (!active.gap) {
      active.gap = reason;
      active.firstUncertain = (active.frame == frame_ ? &statement : active.frame->statement)->span.begin;
    }
  }
  if (skippedSyntax_.insert(&statement).second) {
    std::string why = reason.message;
    why.resize(why.size() - (why.ends_with(capturePointer) ? capturePointer.size() : 0));
    skipped_.push_back({statement.position, std::string(frame_->source->source.textOf(statement.span)), why});
  }
}

void Interpreter::reportSkipped() const {
  if (skipped_.empty()) {
    return;
  }
  constexpr std::size_t mostLines = 12;
  std::set<int> lines;
  for (const SkippedStatement& statement : skipped_) {
    lines.insert(statement.position.line);
  }
  std::string listed;
  for (std::size_t count = 0; const int line : lines) {
    listed += count == 0           ? std::to_string(line)
              : count < mostLines  ? fmt::format(", {}", line)
              : count == mostLines ? ", ..."
                                   : "";
    ++count;
  }
  const SkippedStatement& first = skipped_.front();
  Trace::current().environment().warn(
      {.kind = "skipped",
       .text = skipped_.size() == 1 ? "skipped: " + first.reason
                                    : fmt::format("skipped {} statements (lines {}), the first because {}",
                                                  skipped_.size(), listed, first.reason),
       .position = {first.position.file, first.position.line}});
}

Effects& Interpreter::effectsOf(const Error& reason) {
  if (!effectsReason_) {
    const std::string start = "code that cannot be run may change what the pipeline needs: ";
    effectsReason_.emplace(reason.code, (reason.message.starts_with(start) ? "" : start) + reason.message);
    effectsReason_->locate(Trace::current().position);
  }
  return effects_;
}

void Interpreter::forget(const Syntax& code, const Error& reason, const std::set<std::string>& kept) {
  {
    const ScopedValue position(Trace::current().position, code.position);
    effectsOf(reason).addCode(code, *frame_->scope);
  }
  std::set<std::string> names = boundNames(code);
  addWalrusNames(code, names);
  std::vector<std::pair<std::string, Value>> unknowns;
  for (const std::string& name : names) {
    if (!kept.contains(name)) {
      const auto value = std::make_shared<Unsupported>(reason);
      Effects::describeResult(*value, {.kind = Kind::Name, .text = name}, code, *frame_->scope);
      unknowns.emplace_back(name, value);
    }
  }
  for (const auto& [name, value] : unknowns) {
    setVariable(name, value);
  }
}

void Interpreter::abandon(const Syntax& block, std::size_t first, const Error& reason) {
  for (const Syntax& statement : std::span(block.children).subspan(first)) {
    forget(statement, reason);
    // The dataset that was built last must not pass for one that was still to be built.
    if (statement.is(Kind::Assign) && statement[0].is(Kind::Call) && statement[1].is(Kind::Name) &&
        findStage(statement[0][0].text) != nullptr) {
      const Value value = lookUp(statement[1].text);
      if (value.as<Unsupported>() != nullptr && OutsideName(value.as<Unsupported>()->origin).mayGiveDataset()) {
        lastLocalDataset_ = value;
      }
    }
  }
  noteSkipped(block[first], reason);
}

void Interpreter::applyEffects() {
  if (!effectsReason_) {
    return;
  }
  const Error reason = *std::exchange(effectsReason_, std::nullopt);
  Effects effects = std::exchange(effects_, {});
  const auto unknown = [&](const Value& before) {
    auto value = std::make_shared<Unsupported>(reason);
    value->origin = before.as<DatasetValue>() != nullptr ? "Dataset" : "";
    if (isChangeable(before)) {
      value->reaches = {before};
    }
    return value;
  };
  for (const auto& state : effects.states) {
    Trace::current().unknownStates.emplace(state, reason);
  }
  if (effects.states.contains({Ambient::GlobalNames, ""})) {
    for (const auto& [name, value] : globals_->variables) {
      if (!name.starts_with("__") && value.as<Module>() == nullptr && value.as<LibraryFunction>() == nullptr &&
          value.as<Unsupported>() == nullptr) {
        effects.variables.emplace(globals_.get(), name);
      }
    }
  }
  for (const auto& [scope, name] : effects.variables) {
    setVariableIn(*scope, name, unknown(scope->variables[name]));
  }
  // What was quoted before is written out with the values that it saw.
  for (const Value& object : effects.objects) {
    const auto [first, last] = quotedIn_.equal_range(object.object());
    const Value before = first != last ? snapshotOf(object) : Value();
    for (auto quote = first; quote != last; ++quote) {
      const auto scope = quote->second.first.lock();
      if (scope && scope->variables[quote->second.second].isSameAs(object)) {
        scope->variables[quote->second.second] = before;
      }
    }
    quotedIn_.erase(first, last);
  }
  for (const auto& [owner, key] : effects.places) {
    if (auto* dict = owner.as<Dict>()) {
      dict->set(key, unknown(dict->at(key)));
    } else if (owner.as<Unsupported>() == nullptr) {
      owner.object()->setAttribute(key.toText(), unknown({}));
    }
  }
  for (const Value& object : effects.objects) {
    if (const auto held = object.share<Object>(); object.as<Unsupported>() == nullptr) {
      const auto standIn = unknown({});
      standIn->origin = object.as<Instance>() == nullptr ? object.typeName() : "";
      standIn->reaches = partsOf(object);
      held->standIn = standIn;
      replaced_.push_back(held);
    }
  }
}

} // namespace millrace
