#include "engine/function/listing_recorder.h"

namespace millrace {

namespace {

thread_local ListingRecorder* currentRecorder = nullptr;
/// Terms are printed and freed by recursion.
constexpr std::size_t mostListedValues = 4000;

/// The others are plain Python, or only call the user's functions, whose calls are listed instead.
bool isListed(const FunctionDescriptor& function) {
  static const std::set<std::string_view> types = {"tf", "Tensor", "RaggedTensor", "SparseTensor", "LookupTable"};
  static const std::set<std::string_view> calling = {"tf.cond", "tf.switch_case", "tf.function",
                                                     "tf.nest.map_structure", "tf.nest.flatten"};
  const std::string_view name = function.names.front();
  return &function == &layerCall() || (types.contains(name.substr(0, name.find('.'))) && !calling.contains(name));
}

std::vector<std::pair<Value, Value>> keyedItems(const Value& value) {
  if (const auto* dict = value.as<Dict>()) {
    return dict->items();
  }
  std::vector<std::pair<Value, Value>> items;
  if (const auto* sequence = value.as<Sequence>()) {
    for (const Value& item : sequence->items) {
      items.emplace_back(std::ssize(items), item);
    }
  }
  return items;
}

bool anyTensor(const Value& value, bool mustVary) {
  const NestingGuard guard;
  const auto varies = [&](const Operand& part) { return !mustVary || part.constant() == nullptr; };
  if (value.as<Symbol>() != nullptr) {
    return varies(toOperand(value));
  }
  if (const auto* ragged = value.as<RaggedValue>()) {
    return std::ranges::any_of(ragged->parts(), varies);
  }
  if (const auto* sparse = value.as<SparseValue>()) {
    return varies(sparse->indices) || varies(sparse->values) || varies(sparse->denseShape);
  }
  return value.as<DatasetValue>() != nullptr ||
         std::ranges::any_of(keyedItems(value), [&](const auto& item) { return anyTensor(item.second, mustVary); });
}

} // namespace

ListingRecorder::ListingRecorder(const Value& element) : previous_(std::exchange(currentRecorder, this)) {
  const auto* tuple = element.as<Sequence>();
  for (const Value& value : tuple != nullptr && tuple->fields.empty() ? tuple->items : std::vector{element}) {
    listing_.parameters.push_back(add({.kind = Term::Kind::Parameter, .varies = true}, value));
  }
}
ListingRecorder::~ListingRecorder() { currentRecorder = previous_; }
ListingRecorder* ListingRecorder::current() { return currentRecorder; }

void ListingRecorder::refuse(std::string reason) {
  if (listing_.refusal.empty()) {
    listing_.refusal = std::move(reason);
  }
  currentRecorder = nullptr;
}

std::shared_ptr<Term> ListingRecorder::add(Term term, const Value& value) {
  term.spec = tensorSpecOf(value);
  term.isInBranch = isInBranch_;
  term.position = Trace::current().position;
  term.varies = term.varies || anyTensor(value, true);
  term.value = term.varies ? Value() : deepCopy(value);
  std::shared_ptr<Term> made = makeTerm(std::move(term));
  if (value.object() != nullptr) {
    made_[value.object()] = {value, made};
  }
  for (const auto& [key, item] : keyedItems(value)) {
    if (anyTensor(item, made->varies)) {
      add({.kind = Term::Kind::Item, .operands = {made, constantTerm(key)}}, item);
    }
  }
  if (made_.size() > mostListedValues) {
    refuse("is too long");
  }
  return made;
}

TermPtr ListingRecorder::containerTerm(Term::Kind kind, const std::vector<Value>& items, const Value& value) {
  Term term{.kind = kind};
  for (const Value& item : items) {
    term.operands.push_back(termOf(item));
  }
  if (const auto* sequence = value.as<Sequence>()) {
    term.keywords = sequence->fields;
  }
  if (!anyTensor(value, true)) {
    term.value = deepCopy(value);
  }
  return makeTerm(std::move(term));
}

TermPtr ListingRecorder::termOf(const Value& value) {
  const NestingGuard guard;
  const bool isTensor = tensorSpecOf(value).has_value();
  if (const auto found = made_.find(value.object()); found != made_.end() && isTensor) {
    return found->second.second;
  }
  const auto global = globals_.find(value.object());
  if (anyTensor(value, global != globals_.end())) {
    if (const auto* dict = value.as<Dict>()) {
      std::vector<Value> entries;
      for (const auto& [key, item] : dict->items()) {
        entries.insert(entries.end(), {key, item});
      }
      return containerTerm(Term::Kind::Dict, entries, value);
    }
    if (const auto* sequence = value.as<Sequence>();
        sequence != nullptr && (sequence->recordType.empty() || anyTensor(value, true))) {
      return containerTerm(value.isRecord("slice")                  ? Term::Kind::Slice
                           : sequence->kind == Sequence::Kind::List ? Term::Kind::List
                                                                    : Term::Kind::Tuple,
                           sequence->items, value);
    }
    if (anyTensor(value, true)) {
      refuse("has a loop over a tensor, or works with datasets");
    }
  }
  if (value.typeName() == "function" || value.typeName() == "method") {
    refuse("hands a function to TensorFlow");
  }
  return makeTerm({.value = deepCopy(value),
                   .spec = tensorSpecOf(value),
                   .name = global != globals_.end() ? global->second.second : ""});
}

Value ListingRecorder::record(const FunctionDescriptor& function, const Arguments& arguments,
                              const std::function<Value()>& call) {
  if (!isListed(function)) {
    return call();
  }
  Term term{.kind = Term::Kind::Call, .function = &function};
  for (const Value& argument : arguments.positional) {
    term.operands.push_back(termOf(argument));
  }
  for (const auto& [name, argument] : arguments.named) {
    term.operands.push_back(termOf(argument));
    term.keywords.push_back(name);
  }
  if (&function == &layerCall()) {
    term.operands.front() =
        makeTerm({.value = arguments.positional.front(), .name = arguments.positional.front().toText()});
  }
  Value result;
  {
    const ScopedValue paused(currentRecorder, nullptr);
    result = call();
  }
  addCall(std::move(term), arguments, result);
  return result;
}

void ListingRecorder::addCall(Term call, const Arguments& arguments, const Value& result) {
  const std::string& name = call.function->names.front();
  const bool takesElement = std::ranges::any_of(call.operands, &Term::varies);
  if (takesElement && (result.isNone() || name.starts_with("tf.debugging."))) {
    if (isInBranch_) {
      refuse(fmt::format("calls {} under a condition", name));
    } else if (name == "Tensor.set_shape") {
      call.function = library().findFunction("tf.ensure_shape");
      const std::string variable = call.operands.front()->name;
      add(std::move(call), arguments.positional.front())->name = variable;
    } else {
      listing_.checks.push_back(lastCall_ = add(std::move(call), {}));
      lastResult_ = result;
    }
    return;
  }
  const bool isOld = tensorSpecOf(result) && made_.contains(result.object());
  if (isOld || !anyTensor(result, takesElement)) {
    listing_.dependsOnShapes |= takesElement && !call.function->isElementWise && result.get<DType>() == nullptr;
    return;
  }
  lastCall_ = add(std::move(call), result);
  lastResult_ = result;
}

std::vector<Value> ListingRecorder::inBranch(const std::function<std::vector<Value>()>& branch) {
  const ScopedValue conditional(isInBranch_, true);
  return branch();
}

void ListingRecorder::noteChoice(const Operand& condition, const Value& whenTrue, const Value& whenFalse,
                                 const Value& result) {
  std::array<std::vector<Value>, 3> leaves;
  flattenStructure(whenTrue, ListsAre::Tuples, leaves[0]);
  flattenStructure(whenFalse, ListsAre::Tuples, leaves[1]);
  flattenStructure(result, ListsAre::Tuples, leaves[2]);
  for (std::size_t i = 0; i < leaves[2].size(); ++i) {
    const auto side = [&](const Value& value) {
      const bool isPlain = value.isNumber() || value.as<Text>() != nullptr;
      return termOf(isPlain ? Value(toOperand(value, toOperand(leaves[2][i]).dtype())) : value);
    };
    add({.kind = Term::Kind::Select, .operands = {termOf(condition), side(leaves[0][i]), side(leaves[1][i])}},
        leaves[2][i]);
  }
}

void ListingRecorder::noteExpression(const SourceSpan& span, const Value& value) {
  if (const auto call = std::exchange(lastCall_, nullptr); call && lastResult_.isSameAs(value)) {
    call->site = span;
  }
}

void ListingRecorder::noteVariable(const std::string& name, const Value& value) {
  lastCall_ = nullptr;
  if (const auto found = made_.find(value.object()); found != made_.end() && found->second.second->name.empty()) {
    found->second.second->name = name;
  }
}

void ListingRecorder::noteGlobal(const std::string& name, const Value& value) {
  if (value.object() != nullptr) {
    globals_.try_emplace(value.object(), value, name);
  }
}

void ListingRecorder::noteAttribute(const Value& object, const std::string& name, const Value& value) {
  if (const auto owner = globals_.find(object.object()); owner != globals_.end()) {
    noteGlobal(owner->second.second + "." + name, value);
  }
}

std::shared_ptr<const Listing> ListingRecorder::finish(const Value& result) {
  listing_.result = termOf(result);
  return std::make_shared<const Listing>(listing_.refusal.empty() ? std::move(listing_)
                                                                  : Listing{.refusal = listing_.refusal});
}

} // namespace millrace
