#include "engine/function/batch_call.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

const Term* lengthOriginOf(const Term& term) {
  if (term.is(Term::Kind::Call) && term.function->isElementWise) {
    for (const TermPtr& operand : term.operands) {
      if (operand->varies && operand->spec && term.spec && operand->spec->shape.rank() == term.spec->shape.rank()) {
        return lengthOriginOf(*operand);
      }
    }
  }
  return &term;
}

/// The items of a list or tuple as they would stand at the end of a longer list.
std::string asLastItems(const std::string& text, bool mayUnpack) {
  const bool isDisplay =
      (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'));
  return isDisplay ? text.substr(1, text.size() - 2) : mayUnpack ? "*" + text : text;
}

/// A rule that puts an item before a list of constants spells the others out. This gives the user's words back.
void restoreWords(Term& batched, const Term& list, bool isIndex) {
  if (list.varies || list.name.empty() || list.value.as<Sequence>() == nullptr) {
    return;
  }
  std::vector<std::string> items;
  for (const Value& item : list.value.items()) {
    items.push_back(item.object() == nullptr || item.as<Sequence>() != nullptr ? pythonLiteral(item) : "?");
  }
  std::string code = codeOf(batched);
  const std::string spelt = ", " + joined(items) + "]";
  if (const std::size_t at = code.rfind(spelt); at != std::string::npos) {
    batched.written = code.replace(at, spelt.size(), ", " + holeFor(batched.operands.size()) + "]");
    batched.operands.push_back(makeTerm({.name = asLastItems(list.name, !isIndex)}));
  }
}

} // namespace

std::string stackedRows(const std::string& ragged, const Shape& batch) {
  // Without the ensure_shape, TensorFlow would merge this reshape into one that follows, and so drop the check.
  return fmt::format("tf.ensure_shape(tf.reshape({0}.flat_values, {0}.bounding_shape()), {1})", ragged,
                     shapeLiteral(batch));
}

void BatchCall::requireSameRows(const std::vector<BatchedArgument>& arguments) const {
  const auto first = std::ranges::find_if(arguments, &BatchedArgument::isRagged);
  require(std::ranges::all_of(arguments, [&](const BatchedArgument& argument) {
    return !argument.isRagged || argument.lengthOrigin == first->lengthOrigin;
  }));
}

BatchCall::BatchCall(const Term& call, Context context) : call_(call), context_(std::move(context)) {
  std::ranges::transform(call.operands, std::back_inserter(operands_), context_.batched);
}

void BatchCall::require(bool condition) const {
  if (!condition) {
    unsupported("{} has no form for batches with these arguments", call_.function->names.front());
  }
}

std::size_t BatchCall::indexOf(std::string_view name) const {
  const std::size_t positional = call_.operands.size() - call_.keywords.size();
  const auto& parameters = call_.function->parameters;
  const auto position =
      static_cast<std::size_t>(std::ranges::find(parameters, name, &Parameter::name) - parameters.begin());
  return position < positional ? position
                               : positional + (std::ranges::find(call_.keywords, name) - call_.keywords.begin());
}

bool BatchCall::has(std::string_view name) const {
  const TermPtr argument = argumentOf(call_, name);
  return argument && (argument->varies || !argument->value.isNone());
}
bool BatchCall::varies(std::string_view name) const { return has(name) && argumentOf(call_, name)->varies; }

std::string BatchCall::code(std::string_view name) {
  require(has(name));
  read_.insert(indexOf(name));
  return holeFor(indexOf(name));
}

Value BatchCall::constant(std::string_view name, const Value& fallback) const {
  require(!varies(name));
  return has(name) ? argumentOf(call_, name)->value : fallback;
}

const LeafSpec& BatchCall::result() const {
  require(call_.spec && call_.spec->shape.hasRank());
  return *call_.spec;
}

std::string BatchCall::addOperand(TermPtr term) {
  operands_.push_back(std::move(term));
  return holeFor(operands_.size() - 1);
}
std::string BatchCall::hold(const Value& value) { return addOperand(constantTerm(value)); }

BatchedArgument BatchCall::describeItem(const TermPtr& term) {
  return describe(term, addOperand(context_.batched(term)));
}

BatchedArgument BatchCall::describe(const TermPtr& term, std::string code) {
  if (!term->varies) {
    const Operand value = toOperand(term->value);
    return {std::move(code), value.shape(), value.dtype()};
  }
  if (term->isContainer()) {
    require(term->is(Term::Kind::List) || term->is(Term::Kind::Tuple));
    std::vector<BatchedArgument> rows;
    for (const TermPtr& item : term->operands) {
      require(!rows.emplace_back(describeItem(item)).isRagged);
    }
    const BatchedArgument like = *std::ranges::find_if(rows, &BatchedArgument::varies);
    std::vector<std::string> codes;
    for (const BatchedArgument& row : rows) {
      codes.push_back(spread(row, like));
    }
    return {fmt::format("tf.stack([{}], axis=1)", joined(codes)), like.shape.withInserted(0, std::ssize(rows)),
            like.dtype, true};
  }
  require(term->spec && term->spec->kind == LeafSpec::Kind::Tensor && term->spec->shape.hasRank());
  return {std::move(code),
          term->spec->shape,
          term->spec->dtype,
          true,
          context_.batched(term)->spec->kind == LeafSpec::Kind::Ragged,
          lengthOriginOf(*term)};
}

BatchedArgument BatchCall::tensor(std::string_view name) {
  std::string hole = code(name);
  return describe(argumentOf(call_, name), std::move(hole));
}

BatchedArgument BatchCall::dense(std::string_view name) {
  BatchedArgument argument = tensor(name);
  require(argument.varies && !argument.isRagged);
  return argument;
}

std::string BatchCall::sparse(std::string_view name) {
  const TermPtr term = argumentOf(call_, name);
  require(varies(name) && term->spec && term->spec->kind == LeafSpec::Kind::Sparse && term->spec->shape.rank() == 1);
  return code(name);
}

std::vector<BatchedArgument> BatchCall::items(std::string_view name) {
  code(name);
  const TermPtr list = argumentOf(call_, name);
  require(list->is(Term::Kind::List) || list->is(Term::Kind::Tuple));
  std::vector<BatchedArgument> described;
  for (const TermPtr& item : list->operands) {
    described.push_back(describeItem(item));
  }
  return described;
}

std::vector<BatchedArgument> BatchCall::leaves(std::string_view name) {
  code(name);
  std::vector<BatchedArgument> described;
  for (const TermPtr& leaf : leavesOf(argumentOf(call_, name))) {
    described.push_back(describeItem(leaf));
  }
  return described;
}

std::string BatchCall::rowsOf(const BatchedArgument& argument) {
  return argument.isRagged ? argument.code + ".nrows()" : fmt::format("tf.shape({})[0]", argument.code);
}

std::string BatchCall::spread(const BatchedArgument& argument, const BatchedArgument& like) const {
  if (argument.varies) {
    return argument.code;
  }
  const std::string dims = argument.shape.isScalar() ? "]" : ", " + shapeLiteral(argument.shape).substr(1);
  return fmt::format("tf.broadcast_to(tf.convert_to_tensor({}, {}), [{}{})", argument.code, Value(like.dtype).repr(),
                     rowsOf(like), dims);
}

std::string BatchCall::with(const Changes& changes, std::string_view function) {
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < call_.operands.size(); ++i) {
    arguments.push_back(holeFor(i));
  }
  std::vector<std::string> keywords = call_.keywords;
  for (const auto& [name, code] : changes) {
    if (indexOf(name) < call_.operands.size()) {
      arguments[indexOf(name)] = code;
    } else {
      arguments.push_back(code);
      keywords.push_back(name);
    }
  }
  return callCode(function.empty() ? *call_.function : *library().findFunction(function), arguments, keywords);
}

Term BatchCall::rewritten() {
  if (!call_.function->batch) {
    unsupported("{} works on one element at a time", call_.function->names.front());
  }
  require(!call_.isInBranch || call_.function->isElementWise);
  const std::string code = call_.function->batch(*this);
  for (std::size_t i = 0; i < call_.operands.size(); ++i) {
    require(!call_.operands[i]->varies || read_.contains(i));
  }
  Term term = call_;
  term.isInBranch = false;
  term.operands = operands_;
  if (code == with()) {
    term.operands.resize(call_.operands.size());
    return term;
  }
  term.kind = Term::Kind::Code;
  term.code = code;
  // What the code does not use must not be computed.
  const std::vector<std::size_t> used = holesIn(code);
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (std::ranges::count(used, i) == 0) {
      term.operands[i] = constantTerm({});
      restoreWords(term, *operands_[i], call_.function->names.front() == "Tensor.__getitem__");
    }
  }
  return term;
}

} // namespace millrace
