#include "engine/listings/vectorizer.h"

#include "engine/function/batch_call.h"
#include "engine/listings/padded_length.h"
#include "engine/listings/term_evaluator.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/op_names.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

using TermSet = std::set<const Term*>;

bool hasFixedShape(const Term& term) {
  return term.spec && term.spec->kind == LeafSpec::Kind::Tensor && term.spec->shape.isFullyKnown();
}

/// Whether another operand could stretch one of its unknown dimensions, so that the result says nothing of it.
bool mayBeBroadcast(const Term& operand, const Term& call) {
  const Shape& shape = operand.spec->shape;
  return std::ranges::any_of(call.operands, [&](const TermPtr& other) {
    if (other.get() == &operand || !other->spec) {
      return other->isContainer() || other->value.as<Sequence>() != nullptr ? shape[shape.rank() - 1] == unknownDim
                                                                            : false;
    }
    const Shape& own = other->spec->shape;
    bool stretches = !own.hasRank();
    for (int back = 1; !stretches && back <= std::min(own.rank(), shape.rank()); ++back) {
      stretches = shape[shape.rank() - back] == unknownDim && own[own.rank() - back] != 1;
    }
    return stretches;
  });
}

/// The terms that have one shape for all elements, if the pipeline runs at all: what has a fixed shape, is padded to
/// one or is stacked, and what such a term takes its shape from.
TermSet uniformTerms(const Listing& listing, const std::vector<TermPtr>& terms, const BatchTarget& target) {
  TermSet uniform;
  if (target.kind == BatchTarget::Kind::Stacked) {
    for (const TermPtr& leaf : leavesOf(listing.result)) {
      uniform.insert(leaf.get());
    }
  }
  for (auto at = terms.rbegin(); at != terms.rend(); ++at) {
    const Term& term = **at;
    const bool isInput =
        term.is(Term::Kind::Parameter) || (term.is(Term::Kind::Item) && term.operands[0]->is(Term::Kind::Parameter));
    const bool decodesRecord = term.is(Term::Kind::Call) && term.function->names.front() == "tf.io.decode_raw" &&
                               term.operands[0]->is(Term::Kind::Parameter);
    if (hasFixedShape(term) || isPaddedToOneLength(term) || (isInput && target.hasOneShape) ||
        (decodesRecord && target.hasOneLength)) {
      uniform.insert(&term);
    }
    if (!term.is(Term::Kind::Call) || !term.spec || !uniform.contains(&term)) {
      continue;
    }
    const std::string& name = term.function->names.front();
    for (const TermPtr& operand : term.operands) {
      const Shape shape = operand->spec ? operand->spec->shape : Shape::unknown();
      if (shape.hasRank() && (term.function->isElementWise ? shape.rank() == term.spec->shape.rank() &&
                                                                 (shape.isScalar() || !mayBeBroadcast(*operand, term))
                              : name == "tf.reshape" ? std::ranges::count(shape, unknownDim) == 1
                                                     : name == "tf.ensure_shape")) {
        uniform.insert(operand.get());
      }
    }
  }
  return uniform;
}

/// Moves every call that it can, in order. A call that cannot move stays, with all that it needs, and it starts over.
class Vectorizer {
public:
  Vectorizer(const Listing& listing, const ElementSpec& input, const BatchTarget& target)
      : listing_(listing), input_(input), target_(target), terms_(termsOf(listing)), results_(leavesOf(listing.result)),
        uniform_(uniformTerms(listing, terms_, target)) {}

  Vectorized run() {
    for (bool grew = true; grew;) {
      keepWhatFollows();
      if (std::ranges::none_of(terms_, [&](const TermPtr& term) { return term->isWork() && !stays(*term); })) {
        unsupported("{}", obstacle_.empty() ? "it computes nothing" : obstacle_);
      }
      grew = !attempt();
    }
    result_.obstacle = obstacle_;
    return std::move(result_);
  }

private:
  bool stays(const Term& term) const { return staying_.contains(&term); }

  void keep(const Term& term, const std::string& reason) {
    obstacle_ = obstacle_.empty() ? reason : obstacle_;
    if (term.varies && staying_.insert(&term).second) {
      for (const TermPtr& operand : term.operands) {
        keep(*operand, reason);
      }
    }
  }

  bool canBeStacked(const Term& term) const {
    return term.spec && term.spec->kind == LeafSpec::Kind::Tensor && term.spec->shape.hasRank() &&
           uniform_.contains(&term) && !term.isInBranch;
  }

  /// The tensors that a term reads, through any lists around them.
  static void collectInputs(const Term& term, std::vector<TermPtr>& inputs) {
    for (const TermPtr& operand : term.operands) {
      if (operand->isContainer()) {
        collectInputs(*operand, inputs);
      } else if (operand->varies) {
        inputs.push_back(operand);
      }
    }
  }

  void keepWhatFollows() {
    for (std::size_t before = SIZE_MAX; before != staying_.size();) {
      before = staying_.size();
      for (const TermPtr& term : terms_) {
        if (term->is(Term::Kind::Parameter) || (term->is(Term::Kind::Item) && stays(*term->operands[0]))) {
          staying_.insert(term.get());
        } else if (term->isWork()) {
          std::vector<TermPtr> inputs;
          collectInputs(*term, inputs);
          if (std::ranges::any_of(inputs,
                                  [&](const TermPtr& input) { return stays(*input) && !canBeStacked(*input); })) {
            keep(*term, "the elements differ in shape");
          }
        }
      }
    }
  }

  /// What stays but is needed by what moves.
  std::vector<TermPtr> handedOver() const {
    std::vector<TermPtr> needed;
    for (const TermPtr& term : terms_) {
      if (term->isWork() && !stays(*term)) {
        collectInputs(*term, needed);
      }
    }
    needed.insert(needed.end(), results_.begin(), results_.end());
    std::vector<TermPtr> handed;
    std::ranges::copy_if(terms_, std::back_inserter(handed),
                         [&](const TermPtr& term) { return stays(*term) && std::ranges::count(needed, term) > 0; });
    if (handed.empty() || (target_.kind != BatchTarget::Kind::Stacked &&
                           !std::ranges::all_of(handed, [&](const TermPtr& term) { return canBeStacked(*term); }))) {
      unsupported("{}", obstacle_.empty() ? "the elements differ in shape" : obstacle_);
    }
    return handed;
  }

  bool movesWhole(const std::vector<TermPtr>& handed) const {
    const auto isFixed = [](const LeafSpec& leaf) {
      return leaf.kind == LeafSpec::Kind::Tensor && leaf.shape.isFullyKnown();
    };
    return std::ranges::none_of(staying_, &Term::isWork) &&
           (handed.size() == input_.leaves.size() || target_.hasOneShape ||
            std::ranges::all_of(input_.leaves, isFixed));
  }

  /// False if more has to stay.
  bool attempt() {
    const std::vector<TermPtr> handed = handedOver();
    result_ = {};
    batched_.clear();
    ElementSpec spec = input_;
    if (movesWhole(handed)) {
      for (const TermPtr& parameter : listing_.parameters) {
        addParameter(*parameter, parameter->name);
      }
    } else {
      spec = splitAt(handed);
    }
    const std::size_t stayingBefore = staying_.size();
    TermEvaluator evaluator;
    evaluator_ = &evaluator;
    traceClosure({batchedSpec(spec, target_.rows)}, [&](const std::vector<Value>& batch) {
      evaluator.bindElement(result_.batched, batch[0]);
      anyBatch_ = result_.perElement ? batched_.at(handed.front().get()) : moveInput(handed.front());
      moveTerms();
      if (staying_.size() == stayingBefore) {
        finishResults();
      }
      return FlatElement{.spec = ElementSpec::tupleOf({})};
    });
    return staying_.size() == stayingBefore;
  }

  void addParameter(const Term& original, std::string name) {
    const auto spec = original.spec
                          ? std::optional(batchedSpec({.leaves = {*original.spec}}, target_.rows).leaves.front())
                          : std::nullopt;
    batched_[&original] = result_.batched.parameters.emplace_back(
        makeTerm({.kind = Term::Kind::Parameter, .varies = true, .spec = spec, .name = std::move(name)}));
  }

  ElementSpec splitAt(const std::vector<TermPtr>& handed) {
    Listing& first = result_.perElement.emplace(Listing{listing_.parameters});
    first.result = handed.size() == 1 ? handed.front() : makeTerm({.kind = Term::Kind::Tuple, .operands = handed});
    std::ranges::copy_if(listing_.checks, std::back_inserter(first.checks),
                         [&](const TermPtr& check) { return stays(*check); });
    std::vector<ElementSpec> specs;
    for (const TermPtr& term : handed) {
      specs.push_back({.leaves = {*term->spec}});
      const Value key = term->is(Term::Kind::Item) ? term->operands[1]->value : Value();
      addParameter(*term, term->name.empty() && key.as<Text>() != nullptr ? key.toText() : term->name);
    }
    return specs.size() == 1 ? specs.front() : ElementSpec::tupleOf(specs);
  }

  TermPtr counterpartOf(const TermPtr& term) {
    if (!term->varies || !term->isContainer()) {
      return term->varies ? batched_.at(term.get()) : term;
    }
    Term container = *term;
    for (TermPtr& operand : container.operands) {
      operand = counterpartOf(operand);
    }
    return makeTerm(std::move(container));
  }

  /// Tracing it shows whether it is valid, and what it gives.
  TermPtr traced(Term term) {
    const Value value = evaluator_->compute(term);
    value.requireSupported();
    term.spec = tensorSpecOf(value);
    const TermPtr made = makeTerm(std::move(term));
    evaluator_->bind(made, value);
    return made;
  }
  TermPtr tracedCode(std::string code, std::vector<TermPtr> operands, std::string name = "") {
    return traced({.kind = Term::Kind::Code,
                   .operands = std::move(operands),
                   .code = std::move(code),
                   .varies = true,
                   .name = std::move(name)});
  }

  /// A parameter, or an item of one.
  TermPtr moveInput(const TermPtr& term) {
    if (term->is(Term::Kind::Item)) {
      moveInput(term->operands[0]);
      batched_[term.get()] = move(term);
    }
    return batched_.at(term.get());
  }

  void moveTerms() {
    for (const TermPtr& term : terms_) {
      if (!term->varies || term->isContainer() || batched_.contains(term.get()) ||
          (stays(*term) && result_.perElement)) {
        continue;
      }
      std::vector<TermPtr> inputs;
      collectInputs(*term, inputs);
      if (!std::ranges::all_of(inputs, [&](const TermPtr& input) { return batched_.contains(input.get()); })) {
        continue;
      }
      try {
        batched_[term.get()] = move(term);
      } catch (const Error& error) {
        checkStop(Trace::current().stop());
        keep(*term, error.message);
      }
    }
  }

  TermPtr move(const TermPtr& term) {
    Term moved = *term;
    if (term->is(Term::Kind::Item)) {
      moved.operands[0] = batched_.at(term->operands[0].get());
    } else {
      if (term->is(Term::Kind::Select)) {
        if (!std::ranges::all_of(term->operands, [](const TermPtr& operand) { return hasFixedShape(*operand); }) ||
            !hasFixedShape(*term)) {
          unsupported("the two sides of a condition differ in shape");
        }
        moved.kind = Term::Kind::Call;
        moved.function = library().findFunction("tf.where");
      }
      const auto batched = [&](const TermPtr& operand) { return counterpartOf(operand); };
      moved =
          BatchCall(Term(moved), {uniform_.contains(term.get()), target_.movesDraws, anyBatch_, batched}).rewritten();
    }
    TermPtr made = traced(std::move(moved));
    if (term->spec && !stays(*term)) {
      if (hasFixedShape(*term) && made->spec && made->spec->kind == LeafSpec::Kind::Ragged) {
        made = tracedCode(stackedRows("_0_", term->spec->shape.withInserted(0, unknownDim)), {made}, term->name);
      }
      requireBatchOf(*term, made->spec);
    }
    if (term->isWork()) {
      result_.counterparts.emplace_back(term, made);
    }
    return made;
  }

  static void requireBatchOf(const Term& term, const std::optional<LeafSpec>& batch) {
    // Several of TensorFlow's kernels, broadcasting among them, stop here.
    constexpr int highestRank = 5;
    const LeafSpec& one = *term.spec;
    if (!batch || one.kind == LeafSpec::Kind::Ragged ||
        (one.kind == LeafSpec::Kind::Sparse) != (batch->kind == LeafSpec::Kind::Sparse) || batch->raggedRank > 1 ||
        batch->shape.rank() > highestRank || one.dtype != batch->dtype || !one.shape.hasRank() ||
        batch->shape.rank() != one.shape.rank() + 1 || !batch->shape.slice(1).isCompatibleWith(one.shape)) {
      unsupported("a {} has no form for batches here", one.toString());
    }
  }

  void finishResults() {
    std::size_t index = 0;
    result_.batched.result = withLeaves(listing_.result, [&](const TermPtr& leaf) {
      const TermPtr plain = leaf->varies ? batched_.at(leaf.get()) : nullptr;
      const TermPtr gathered = gather(leaf, plain, index++);
      if (gathered != plain) {
        result_.conversions.emplace_back(leaf, gathered);
      }
      return gathered;
    });
    for (const TermPtr& check : listing_.checks) {
      if (!stays(*check)) {
        result_.batched.checks.push_back(batched_.at(check.get()));
      }
    }
  }

  /// What the target would have made of a result.
  TermPtr gather(const TermPtr& leaf, TermPtr batch, std::size_t index) {
    using Kind = BatchTarget::Kind;
    batch = batch ? batch : tracedCode("tf.repeat([_0_], tf.shape(_1_)[0], axis=0)", {leaf, anyBatch_});
    const Shape shape = leaf->spec ? leaf->spec->shape : batch->spec->shape.slice(1);
    const bool isRagged = batch->spec->kind == LeafSpec::Kind::Ragged && !stays(*leaf);
    if (target_.kind == Kind::Ragged && !isRagged && !shape.isFullyKnown()) {
      unsupported("its results differ in shape");
    }
    if (target_.kind == Kind::Padded) {
      return padded(batch, target_.paddedShapes[index], target_.padding[index]);
    }
    if (isRagged && target_.kind == Kind::Stacked) {
      return tracedCode(stackedRows("_0_", shape.withInserted(0, target_.rows)), {batch});
    }
    if (batch->spec->kind != LeafSpec::Kind::Tensor && target_.rows != unknownDim) {
      unsupported("TensorFlow would forget the batch size of its ragged or sparse result");
    }
    return withShape(batch, shape);
  }

  TermPtr padded(TermPtr batch, const Shape& target, const Tensor& padding) {
    const bool isZero = padding.dtype() == DType::String ? padding.text().empty() : padding.number() == 0;
    const TermPtr filler = constantTerm(pythonValue(padding, Text::Kind::Str));
    if (batch->spec->kind == LeafSpec::Kind::Ragged) {
      batch = isZero ? tracedCode("_0_.to_tensor()", {batch})
                     : tracedCode("_0_.to_tensor(default_value=_1_)", {batch, filler});
    }
    // Unlike the shape of to_tensor, a pad fails on what is too long, as padded_batch does.
    std::string paddings = "[0, 0]";
    bool pads = false;
    for (int axis = 0; axis < target.rank(); ++axis) {
      const bool fits = target[axis] == unknownDim || target[axis] == batch->spec->shape[axis + 1];
      paddings += fits ? ", [0, 0]" : fmt::format(", [0, {} - tf.shape(_0_)[{}]]", target[axis], axis + 1);
      pads = pads || !fits;
    }
    return withShape(pads ? tracedCode(fmt::format("tf.pad(_0_, [{}], constant_values=_1_)", paddings), {batch, filler})
                          : batch,
                     target);
  }

  /// Keeps what was known of the shape. TensorFlow forgets the number of rows of a ragged tensor.
  TermPtr withShape(const TermPtr& batch, const Shape& row) {
    const Shape known = batch->spec->shape.slice(1);
    const bool losesRows =
        target_.rows != unknownDim && (batch->spec->shape[0] != target_.rows ||
                                       std::ranges::any_of(termsOf({.result = batch}), [](const TermPtr& term) {
                                         return term->spec && term->spec->kind != LeafSpec::Kind::Tensor;
                                       }));
    return batch->spec->kind != LeafSpec::Kind::Tensor || (known.mergedWith(row) == known && !losesRows)
               ? batch
               : tracedCode(fmt::format("tf.ensure_shape(_0_, {})", shapeLiteral(row.withInserted(0, target_.rows))),
                            {batch});
  }

  const Listing& listing_;
  const ElementSpec& input_;
  const BatchTarget& target_;
  std::vector<TermPtr> terms_;
  std::vector<TermPtr> results_;
  TermSet uniform_;
  TermSet staying_;
  std::string obstacle_;
  std::map<const Term*, TermPtr> batched_;
  TermPtr anyBatch_;
  TermEvaluator* evaluator_ = nullptr;
  Vectorized result_;
};

} // namespace

std::optional<BatchTarget> BatchTarget::of(const Dataset& stage) {
  if (!isOp(stage, ops::batch) && !isOp(stage, ops::raggedBatch) && !isOp(stage, ops::paddedBatch)) {
    return std::nullopt;
  }
  BatchTarget target{isOp(stage, ops::batch)         ? Kind::Stacked
                     : isOp(stage, ops::raggedBatch) ? Kind::Ragged
                                                     : Kind::Padded,
                     stage.flag("drop_remainder") ? stage.integer("batch_size") : unknownDim};
  if (target.kind != Kind::Padded) {
    return target;
  }
  target.padding = stage.tensors("padding_values");
  for (const Tensor& shape : stage.tensors("padded_shapes")) {
    target.paddedShapes.emplace_back(shape.integers());
  }
  return target;
}

Vectorized vectorize(const Listing& listing, const ElementSpec& input, const BatchTarget& target) {
  if (!listing.refusal.empty()) {
    unsupported("it {}", listing.refusal);
  }
  return Vectorizer(listing, input, target).run();
}

} // namespace millrace
