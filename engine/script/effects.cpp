#include "engine/script/effects.h"

#include "engine/script/iterators.h"
#include "engine/script/numpy_arrays.h"
#include "engine/script/operators.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

/// Among what an unknown value reaches, this record stands for the parts of its one item.
constexpr const char* partsOnly = "parts";

template <class T> void appendAll(std::vector<T>& to, const std::vector<T>& more) {
  Trace::current().spend(std::ssize(more));
  to.insert(to.end(), more.begin(), more.end());
}

Value unknownFrom(std::string origin, std::vector<Value> reaches = {}) {
  auto value = std::make_shared<Unsupported>(Error(ErrorCode::Unimplemented, ""));
  value->origin = std::move(origin);
  value->reaches = std::move(reaches);
  return value;
}

/// For a method of something whose type is not known: taken as the built-in one of that name, if there is one.
std::string likelyMethod(const std::string& name) {
  for (const char* type : {"Dataset.", "list.", "dict.", "str.", "ndarray.", "Path.", "Tensor."}) {
    if (library().findFunction(type + name) != nullptr) {
      return type + name;
    }
  }
  return OutsideName(name).changesReceiver() ? "list." + name : "";
}

const Value* classMember(const UserClass* type, const std::string& name) {
  return type != nullptr ? type->findMember(name) : nullptr;
}

Value snapshotWith(const Value& value, std::map<const Object*, Value>& copies) {
  if (!isChangeable(value) && value.typeName() != "tuple" && value.as<BoundMethod>() == nullptr) {
    return value;
  }
  if (const auto found = copies.find(value.object()); found != copies.end()) {
    return found->second;
  }
  Trace::current().spend();
  Value& copy = copies[value.object()] = value;
  if (const auto* array = value.as<Symbol>()) {
    copy = std::make_shared<Symbol>(*array);
    copy.as<Symbol>()->view = nullptr;
    return copy;
  }
  // A part that holds the whole keeps the original, so that the copy is no cycle.
  Value result = value;
  if (const auto* sequence = value.as<Sequence>()) {
    spendOnItems(sequence->items.size());
    result = std::make_shared<Sequence>(*sequence);
    for (Value& item : result.as<Sequence>()->items) {
      item = snapshotWith(item, copies);
    }
  } else if (const auto* dict = value.as<Dict>()) {
    result = std::make_shared<Dict>();
    for (const auto& [key, item] : dict->items()) {
      result.as<Dict>()->set(key, snapshotWith(item, copies));
    }
  } else if (const auto* instance = value.as<Instance>()) {
    result = std::make_shared<Instance>(*instance);
    for (auto& [name, item] : result.as<Instance>()->attributes) {
      item = snapshotWith(item, copies);
    }
  } else if (const auto* method = value.as<BoundMethod>()) {
    result = std::make_shared<BoundMethod>(snapshotWith(method->self, copies), method->function, method->name);
  }
  return copy = result;
}

} // namespace

std::string outsideNameOf(const Value& callee) {
  if (const auto* method = callee.as<BoundMethod>()) {
    return method->function.as<LibraryFunction>() != nullptr ? method->self.typeName() + "." + method->name : "";
  }
  return callee.as<Unsupported>() != nullptr       ? callee.as<Unsupported>()->origin
         : callee.as<LibraryFunction>() != nullptr ? callee.repr()
         : callee.as<Module>() != nullptr          ? callee.as<Module>()->path
         : callee.get<DType>() != nullptr          ? "np.array"
                                                   : "";
}

std::vector<Value> partsOf(const Value& value) {
  std::vector<Value> parts;
  const auto addAll = [&](const auto& entries) {
    for (const auto& [key, item] : entries) {
      parts.push_back(item);
    }
  };
  if (const auto* sequence = value.as<Sequence>()) {
    parts = sequence->items;
  } else if (const auto* dict = value.as<Dict>()) {
    addAll(dict->items());
  } else if (const auto* instance = value.as<Instance>()) {
    addAll(instance->attributes);
  } else if (const auto* method = value.as<BoundMethod>()) {
    parts = {method->self};
  } else if (const auto* missing = value.as<Unsupported>()) {
    parts = missing->reaches;
  }
  spendOnItems(parts.size());
  std::erase_if(parts, [](const Value& part) { return part.object() == nullptr || part.as<Text>() != nullptr; });
  return parts;
}

bool isChangeable(const Value& value) {
  if (const auto* sequence = value.as<Sequence>()) {
    return (sequence->kind == Sequence::Kind::List && sequence->standsFor.empty()) ||
           sequence->kind == Sequence::Kind::Set;
  }
  return value.object() != nullptr && value.as<Text>() == nullptr &&
         (value.as<Dict>() != nullptr || value.as<Instance>() != nullptr || isUsedUp(value) ||
          (isNumpy(value) && !value.as<Symbol>()->shape.isScalar()) || value.typeName().ends_with("Options"));
}

Value snapshotOf(const Value& value) {
  std::map<const Object*, Value> copies;
  return snapshotWith(value, copies);
}

/// Reads one piece of code, whatever the order of its statements: a name may hold anything that is assigned to it.
class Effects::Reader {
public:
  Reader(const Syntax& code, Scope& scope) : scope_(scope) { findSources(code); }

  void read(const Syntax& node, Effects& effects) {
    Trace::current().spend();
    if (node.is(Kind::Call)) {
      const GivenArguments arguments = argumentsOf(node);
      for (const Candidate& callee : orUnknown(candidates(node[0]))) {
        effects.call(callee, arguments);
      }
    } else if (node.is(Kind::Global)) {
      for (const Syntax& name : node.children) {
        noteOuterName(node.text == "global", name.text, effects);
      }
    } else if (node.is(Kind::For)) {
      for (const Candidate& source : candidates(node[1])) {
        if (isUsedUp(source.value)) {
          effects.change(source, false);
        }
      }
    } else if (node.is(Kind::Alias) && node.text == "*") {
      if (!OutsideName(outsideNameOf(importModule(node.constant.toText()))).isWellKnown()) {
        effects.states.emplace(Ambient::GlobalNames, "");
      }
    } else if (node.is(Kind::AugAssign)) {
      readUpdate(node, effects);
    }
    if (node.is(Kind::Assign) || node.is(Kind::Annotated) || node.is(Kind::AugAssign) || node.is(Kind::Delete)) {
      for (const Syntax* target : assignmentTargets(node)) {
        readStore(*target, node, effects);
      }
    }
    for (const Syntax& child : node.children) {
      read(child, effects);
    }
  }

  Candidates candidates(const Syntax& node) {
    Trace::current().spend();
    switch (node.kind) {
    case Kind::Constant:
      return {{node.constant}};
    case Kind::Name:
      return ofName(node.text);
    case Kind::Attribute:
      return ofAttribute(node);
    case Kind::Subscript:
      return ofItem(candidates(node[0]), candidates(node[1]));
    case Kind::Call:
      return ofResult(node);
    case Kind::Keyword:
      return candidates(node[0]);
    case Kind::Function:
    case Kind::Class:
    case Kind::Format:
    case Kind::Slice:
      return {};
    case Kind::Conditional:
      return joinedCandidates(std::span(node.children).subspan(1));
    case Kind::Binary:
    case Kind::Unary:
    case Kind::Comparison:
      return ofOperator(node);
    default:
      return reaching(
          joinedCandidates(node.is(Kind::Comprehension) ? std::span(node.children).first(1) : std::span(node.children)),
          Reach::Either);
    }
  }

  static std::vector<Value> asReached(const Candidates& candidates) {
    std::vector<Value> values;
    for (const auto& [value, reach] : candidates) {
      if (const auto* missing = value.as<Unsupported>()) {
        appendAll(values, missing->reaches);
      } else if (isChangeable(value) || value.as<Sequence>() != nullptr || value.as<UserClass>() != nullptr) {
        values.push_back(reach == Reach::Part ? Value::record(partsOnly, {{"of", value}}) : value);
      }
    }
    std::set<const Object*> seen;
    std::erase_if(values, [&](const Value& value) {
      return !seen.insert(value.isRecord(partsOnly) ? value.items()[0].object() : value.object()).second &&
             value.isRecord(partsOnly);
    });
    std::ranges::sort(values, {}, &Value::object);
    values.erase(std::ranges::unique(values, {}, &Value::object).begin(), values.end());
    return values;
  }

  /// What parameters and imports hold.
  std::map<std::string, Candidates> given;
  /// Names of a function's own, which hide those of the scope.
  std::set<std::string> locals;

private:
  using Kind = Syntax::Kind;
  using Reach = Candidate::Reach;

  void addSource(const Syntax& target, const Syntax& source, bool isPart) {
    if (target.is(Kind::Name)) {
      sources_[target.text].emplace_back(&source, isPart);
    } else if (target.is(Kind::Tuple) || target.is(Kind::List) || target.is(Kind::Starred)) {
      for (const Syntax& item : target.children) {
        addSource(item, source, true);
      }
    }
  }

  void findSources(const Syntax& node) {
    if (node.is(Kind::For) || node.is(Kind::NamedValue)) {
      addSource(node[0], node[1], node.is(Kind::For));
    } else if (node.is(Kind::Assign) || node.is(Kind::Annotated)) {
      for (std::size_t i = 1; i < (node.is(Kind::Assign) ? node.children.size() : 2); ++i) {
        addSource(node[i], node[0], false);
      }
    } else if (node.is(Kind::AugAssign) && node[1].is(Kind::Name)) {
      given[node[1].text].push_back({unknownFrom("int")});
    } else if (node.is(Kind::Alias) && node.text != "*") {
      given[node.text].push_back({importModule(node.constant.toText())});
    }
    for (const Syntax& child : node.children) {
      findSources(child);
    }
  }

  static Candidates orUnknown(const Candidates& found) { return found.empty() ? Candidates{{unknownFrom("")}} : found; }

  static Candidates reaching(Candidates found, Reach reach) {
    for (Candidate& candidate : found) {
      candidate.reach = candidate.reach == Reach::Itself ? reach : candidate.reach;
    }
    return found;
  }

  Candidates joinedCandidates(std::span<const Syntax> nodes) {
    Candidates found;
    for (const Syntax& node : nodes) {
      appendAll(found, candidates(node));
    }
    return found;
  }

  Candidates ofName(const std::string& name) {
    if (const auto known = names_.find(name); known != names_.end()) {
      return known->second;
    }
    // While its sources are read, as in `x = x[1:]`, the name holds what has been found so far.
    Candidates& found = names_[name] = given[name];
    if (Scope* holder = locals.contains(name) ? nullptr : scope_.find(name)) {
      found.push_back({holder->variables.at(name)});
    } else if (found.empty() && !sources_.contains(name) && isPythonBuiltin(name)) {
      found.push_back({unknownFrom(name)});
    }
    for (const auto& [source, isPart] : sources_[name]) {
      const Candidates more = candidates(*source);
      appendAll(found, isPart ? reaching(more, Reach::Part) : more);
      // Reassignments such as `x = layer(x)` would otherwise double the candidates each time.
      std::set<std::tuple<std::string, const Object*, Reach>> seen;
      std::erase_if(found, [&](const Candidate& candidate) {
        const auto* missing = candidate.value.as<Unsupported>();
        const bool isBare = missing != nullptr && missing->reaches.empty() && !missing->recipe;
        return candidate.value.object() != nullptr &&
               !seen.emplace(isBare ? missing->origin : "", isBare ? nullptr : candidate.value.object(),
                             candidate.reach)
                    .second;
      });
      constexpr std::size_t mostCandidates = 16;
      if (found.size() > mostCandidates) {
        found = {{unknownFrom("", asReached(found))}};
      }
    }
    return found;
  }

  static Candidate memberOf(const Candidate& owner, const std::string& name) {
    const Value& object = owner.value;
    if (object.as<Unsupported>() != nullptr) {
      return {unknownMember(object, name, object.as<Unsupported>()->reason)};
    }
    if (object.as<Module>() != nullptr || object.as<LibraryFunction>() != nullptr) {
      return {unknownFrom(outsideNameOf(object) + "." + name)};
    }
    if (owner.reach != Reach::Itself) {
      return {unknownFrom(likelyMethod(name), asReached({owner}))};
    }
    const auto* instance = object.as<Instance>();
    if (instance != nullptr && instance->attributes.contains(name)) {
      return {instance->attributes.at(name)};
    }
    const Value* member = classMember(instance != nullptr ? instance->type.get() : object.as<UserClass>(), name);
    const auto* function = member != nullptr ? member->as<UserFunction>() : nullptr;
    if (member == nullptr || (function != nullptr && function->binding == UserFunction::Binding::Property)) {
      return {unknownMember(object, name, Error(ErrorCode::Unimplemented, ""))};
    }
    const bool isBound = function != nullptr && function->binding != UserFunction::Binding::Static &&
                         (instance != nullptr || function->binding == UserFunction::Binding::Class);
    return {isBound ? Value(std::make_shared<BoundMethod>(object, *member, name)) : *member};
  }

  Candidates ofAttribute(const Syntax& node) {
    Candidates found = candidates(node[0]);
    for (Candidate& candidate : found) {
      candidate = memberOf(candidate, node.text);
    }
    return found.empty() ? Candidates{{unknownFrom(likelyMethod(node.text))}} : found;
  }

  static const Value* onlyKey(const Candidates& keys) {
    const bool isPlain = keys.size() == 1 && keys[0].reach == Reach::Itself &&
                         (keys[0].value.get<std::int64_t>() != nullptr || keys[0].value.as<Text>() != nullptr);
    return isPlain ? &keys[0].value : nullptr;
  }

  static Candidates ofItem(Candidates containers, const Candidates& keys) {
    const Value* key = onlyKey(keys);
    for (Candidate& container : containers) {
      const Value* item = nullptr;
      if (key != nullptr && container.reach == Reach::Itself) {
        const auto* sequence = container.value.as<Sequence>();
        item = container.value.as<Dict>() != nullptr ? container.value.as<Dict>()->find(*key)
               : sequence != nullptr && key->isNumber() && key->toInteger() >= 0 &&
                       key->toInteger() < std::ssize(sequence->items)
                   ? &sequence->items[key->toInteger()]
                   : nullptr;
      }
      container = item != nullptr ? Candidate{*item} : reaching({container}, Reach::Part).front();
    }
    return containers;
  }

  Candidates ofOperator(const Syntax& node) {
    Candidates found = joinedCandidates(node.children);
    if (node.text == "and" || node.text == "or") {
      return found;
    }
    std::erase_if(found, [](const Candidate& operand) { return isNumpy(operand.value); });
    for (Candidate& operand : found) {
      const auto* missing = operand.value.as<Unsupported>();
      const bool joins = node.text == "+" || node.text == "*" || node.text == "|";
      operand = missing != nullptr ? Candidate{unknownFrom(missing->origin)}
                                   : Candidate{joins ? operand.value : Value(), Reach::Part};
    }
    return found;
  }

  GivenArguments argumentsOf(const Syntax& call) {
    GivenArguments arguments;
    for (const Syntax& argument : std::span(call.children).subspan(1)) {
      if (argument.is(Kind::Starred)) {
        appendAll(arguments.spread, reaching(candidates(argument[0]), Reach::Part));
      } else if (argument.is(Kind::Keyword)) {
        arguments.named.emplace_back(argument.text, candidates(argument));
      } else {
        arguments.positional.push_back(candidates(argument));
      }
    }
    return arguments;
  }

  Candidates ofResult(const Syntax& call) {
    const Candidates arguments = argumentsOf(call).all();
    Candidates results;
    for (const Candidate& callee : orUnknown(candidates(call[0]))) {
      const std::string name = outsideNameOf(callee.value);
      const OutsideName facts(name);
      Candidates shared;
      if (facts.mayShareParts()) {
        shared = facts.isWellKnown() ? reaching(arguments, Reach::Part) : arguments;
        for (const Value& receiver : partsOf(callee.value)) {
          shared.push_back({receiver, receiver.isRecord(partsOnly) ? Reach::Itself : Reach::Part});
        }
      }
      // A function of the script may hand out what it sees.
      const auto* method = callee.value.as<BoundMethod>();
      if (const auto* function = (method != nullptr ? method->function : callee.value).as<UserFunction>()) {
        for (const Syntax* used : freeNames(*function->syntax)) {
          if (Scope* holder = function->scope->find(used->text)) {
            shared.push_back({holder->variables.at(used->text)});
          }
        }
      }
      results.push_back({unknownFrom(name, asReached(shared))});
    }
    return results;
  }

  bool isEnvironment(const Syntax& node) {
    return std::ranges::any_of(candidates(node),
                               [](const Candidate& found) { return outsideNameOf(found.value) == "os.environ"; });
  }

  void noteOuterName(bool isGlobal, const std::string& name, Effects& effects) {
    Scope* holder = isGlobal ? &scope_ : scope_.find(name);
    while (isGlobal && holder->parent) {
      holder = holder->parent.get();
    }
    if (holder != nullptr && assigned(name)) {
      effects.variables.emplace(holder, name);
    }
    locals.erase(name);
  }

  bool assigned(const std::string& name) {
    return (sources_.contains(name) && !sources_[name].empty()) || (given.contains(name) && !given[name].empty());
  }

  /// `x += 1` changes an array; `x += y` also a list or set.
  void readUpdate(const Syntax& node, Effects& effects) {
    const bool addsNumber = node[0].constant.isNumber() && node.text != "*";
    for (const Candidate& target : candidates(node[1])) {
      Effects reached;
      reached.change(target, false);
      for (const Value& object : reached.objects) {
        if (isNumpy(object) || (!addsNumber && (target.reach == Reach::Itself || object.as<Sequence>() != nullptr))) {
          effects.change({object}, false);
        }
      }
    }
  }

  void readStore(const Syntax& target, const Syntax& statement, Effects& effects) {
    if (!target.is(Kind::Attribute) && !target.is(Kind::Subscript)) {
      return;
    }
    const Candidates keys = target.is(Kind::Attribute) ? Candidates{{target.text}} : candidates(target[1]);
    const Value* key = onlyKey(keys);
    if (isEnvironment(target[0])) {
      effects.states.emplace(Ambient::Environment, key != nullptr && !key->isNumber() ? key->toText() : "");
    }
    for (const Candidate& owner : candidates(target[0])) {
      const auto* dict = owner.value.as<Dict>();
      const bool isOnePlace = key != nullptr && !statement.is(Kind::Delete) && owner.reach == Reach::Itself &&
                              (target.is(Kind::Subscript)
                                   ? dict != nullptr && dict->find(*key) != nullptr
                                   : owner.value.as<Instance>() != nullptr || owner.value.as<UserClass>() != nullptr);
      const auto* instance = owner.value.as<Instance>();
      const Value* member = instance != nullptr ? classMember(instance->type.get(), target.text) : nullptr;
      if (isOnePlace && (member == nullptr || !isAccessor(*member))) {
        effects.places.emplace_back(owner.value, *key);
      } else {
        effects.change(owner, false);
      }
      if (statement.is(Kind::Assign) && isChangeable(owner.value) && !isNumpy(owner.value)) {
        for (const Candidate& stored : candidates(statement[0])) {
          effects.change(stored, true);
        }
      }
    }
  }

  Scope& scope_;
  /// Each expression that is assigned to a name, and whether only a part of it is.
  std::map<std::string, std::vector<std::pair<const Syntax*, bool>>> sources_;
  std::map<std::string, Candidates> names_;
};

Effects::Candidates Effects::GivenArguments::all() const {
  Candidates found = spread;
  for (const Candidates& argument : positional) {
    appendAll(found, argument);
  }
  for (const auto& [name, argument] : named) {
    appendAll(found, argument);
  }
  return found;
}

void Effects::addCode(const Syntax& code, Scope& scope) { Reader(code, scope).read(code, *this); }

void Effects::addCall(const Value& callee, const Arguments& arguments) {
  GivenArguments given;
  for (const Value& value : arguments.positional) {
    given.positional.push_back({{value}});
  }
  for (const auto& [name, value] : arguments.named) {
    given.named.emplace_back(name, Candidates{{value}});
  }
  call({callee}, given);
}

void Effects::describeResult(Unsupported& result, const Syntax& expression, const Syntax& code, Scope& scope) {
  const Candidates found = Reader(code, scope).candidates(expression);
  result.reaches = Reader::asReached(found);
  for (const auto& [value, reach] : found) {
    if (result.origin.empty()) {
      result.origin =
          value.as<DatasetValue>() != nullptr && reach == Candidate::Reach::Itself ? "Dataset" : outsideNameOf(value);
    }
  }
}

void Effects::change(const Candidate& target, bool withParts) {
  std::vector<Value> open = {target.reach == Candidate::Reach::Part ? Value::record(partsOnly, {{"of", target.value}})
                                                                    : target.value};
  // Which part of it is meant is known only of a container that is named itself.
  const bool isDeep = withParts || target.reach != Candidate::Reach::Itself || !isChangeable(target.value);
  while (!open.empty()) {
    const Value value = std::move(open.back());
    open.pop_back();
    if (value.isRecord(partsOnly)) {
      const Value& whole = value.items()[0];
      const bool holdsParts = whole.as<Sequence>() != nullptr || whole.as<Dict>() != nullptr;
      appendAll(open, holdsParts ? partsOf(whole) : std::vector{whole});
      continue;
    }
    if (value.object() == nullptr || (isDeep && !walked_.emplace(value.object(), value).second)) {
      continue;
    }
    if (isChangeable(value)) {
      objects.push_back(value);
    }
    if (isNumpy(value)) {
      appendAll(objects, viewsSharedWith(*value.as<Symbol>()));
    }
    if (const auto* type = value.as<UserClass>()) {
      for (const auto& [name, member] : type->members) {
        if (member.as<UserFunction>() == nullptr) {
          places.emplace_back(value, name);
          open.push_back(member);
        }
      }
    }
    if (isDeep) {
      appendAll(open, partsOf(value));
    }
  }
}

void Effects::call(const Candidate& callee, const GivenArguments& arguments) {
  Trace::current().spend();
  const Value& value = callee.value;
  const auto withSelf = [&](const Value& self) {
    GivenArguments all = arguments;
    all.positional.insert(all.positional.begin(), Candidates{{self}});
    return all;
  };
  const auto* missing = value.as<Unsupported>();
  const auto* quote = missing != nullptr && missing->recipe ? missing->recipe->callee.as<Definition>() : nullptr;
  if (const auto* function = value.as<UserFunction>()) {
    callDefinition(*function->syntax, *function->scope, arguments);
  } else if (const auto* method = value.as<BoundMethod>(); method != nullptr && outsideNameOf(value).empty()) {
    call({method->function}, withSelf(method->self));
  } else if (const auto* type = value.as<UserClass>()) {
    if (const Value* initializer = classMember(type, "__init__")) {
      call({*initializer}, withSelf({}));
    }
  } else if (quote != nullptr && quote->syntax->is(Syntax::Kind::Function)) {
    callDefinition(*quote->syntax, *quote->scope, arguments);
  } else {
    for (std::size_t i = 0;
         quote != nullptr && quote->syntax->is(Syntax::Kind::Class) && i < (*quote->syntax)[1].children.size(); ++i) {
      if (const Syntax& member = (*quote->syntax)[1][i];
          member.is(Syntax::Kind::Function) && member.text == "__init__") {
        callDefinition(member, *quote->scope, withSelf({}));
      }
    }
    const bool isPlain = callee.reach == Candidate::Reach::Itself && value.as<Instance>() == nullptr;
    callOutside(outsideNameOf(value), isPlain ? partsOf(value) : Reader::asReached({callee}), arguments);
  }
}

void Effects::callOutside(std::string_view name, const std::vector<Value>& receivers, const GivenArguments& arguments) {
  const OutsideName facts(name);
  for (const Ambient state : facts.changedStates()) {
    states.emplace(state, "");
  }
  if (name.starts_with("os.environ.") && facts.changesReceiver()) {
    const bool hasKey = !arguments.positional.empty() && arguments.positional[0].size() == 1 &&
                        arguments.positional[0][0].value.as<Text>() != nullptr;
    states.emplace(Ambient::Environment, hasKey ? arguments.positional[0][0].value.toText() : "");
  }
  const bool writes = !facts.isWellKnown() || std::ranges::any_of(arguments.named, [](const auto& argument) {
    return argument.first == "out" || argument.first == "copy" || argument.first == "inplace";
  });
  for (const Value& receiver : receivers) {
    if (writes || facts.changesReceiver()) {
      change({receiver}, writes);
    }
  }
  if (const auto position = facts.changedArgument(); position && *position < arguments.positional.size()) {
    for (const Candidate& argument : arguments.positional[*position]) {
      change(argument, false);
    }
  }
  const Candidates given = arguments.all();
  for (const Candidate& argument : given) {
    // What is put into a container can be changed through it later.
    if (writes || isUsedUp(argument.value) || (facts.changesReceiver() && !receivers.empty())) {
      change(argument, true);
    }
    // It may call a function that it is given, with any part of the other arguments.
    if (argument.value.as<UserFunction>() != nullptr || argument.value.as<BoundMethod>() != nullptr) {
      GivenArguments passed;
      for (const Value& reached : Reader::asReached(given)) {
        passed.spread.push_back(
            {reached, reached.isRecord(partsOnly) ? Candidate::Reach::Either : Candidate::Reach::Part});
      }
      call({argument.value}, passed);
    }
  }
}

void Effects::callDefinition(const Syntax& function, Scope& scope, const GivenArguments& arguments) {
  std::set<const Object*> reached;
  for (const Value& value : Reader::asReached(arguments.all())) {
    reached.insert(value.isRecord(partsOnly) ? value.items()[0].object() : value.object());
  }
  if (!called_.emplace(&function, &scope, reached).second) {
    return;
  }
  Reader reader(function[1], scope);
  reader.locals = boundNames(function[1]);
  for (std::size_t i = 0; i < function[0].children.size(); ++i) {
    const std::string& written = function[0][i].text;
    const std::string name = written.substr(std::min(written.find_first_not_of('*'), written.size()));
    Candidates held = arguments.spread;
    if (written.starts_with('*')) {
      held = {{unknownFrom("tuple", Reader::asReached(arguments.all()))}};
    } else if (i < arguments.positional.size()) {
      held = arguments.positional[i];
    } else {
      appendAll(held, Reader(function[0][i], scope).candidates(function[0][i][0]));
    }
    for (const auto& [keyword, value] : arguments.named) {
      if (keyword == name) {
        appendAll(held, value);
      }
    }
    reader.locals.insert(name);
    appendAll(reader.given[name], held);
  }
  reader.read(function[1], *this);
}

} // namespace millrace
