#include "engine/audit/draw_flow.h"
#include "engine/audit/inspection.h"
#include "engine/listings/listing_facts.h"
#include "engine/runtime/op_names.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

void checkConstantSeed(Inspection& inspection, const Dataset& map) {
  for (const TermPtr& call : callsOf(map)) {
    const std::string& name = call->function->names.front();
    const TermPtr seed = name.find(".stateless_") != std::string::npos ? argumentOf(*call, "seed") : nullptr;
    if (seed && !seed->varies) {
      inspection
          .found(
              "constant_seed", map,
              "a stateless draw has a constant seed, so every example gets the same draw in every epoch; zip the "
              "data with tf.data.Dataset.random(rerandomize_each_iteration=True).batch(2), and pass that as the seed",
              name + " has one seed for all rows")
          // A matrix that is drawn once may be a fixed projection.
          .isRemark = !call->varies && std::ranges::any_of(callsOf(map), [&](const TermPtr& user) {
        return isAmong(shortNameOf(*user), "matmul __matmul__ tensordot matvec einsum") &&
               std::ranges::count(user->operands, call) > 0;
      });
    }
  }
}

/// One value, or one pattern, is applied to all rows of the features.
bool drawsForWholeBatch(const Term& call, const std::vector<TermPtr>& features) {
  const auto rankOf = [](const Term& term) { return term.spec ? term.spec->shape.rank() : -1; };
  if (isAmong(shortNameOf(call), "random_brightness random_contrast random_hue random_saturation random_crop")) {
    return rankOf(call) == 4;
  }
  if (!isAmong(shortNameOf(call), "uniform normal truncated_normal") || rankOf(call) != 0) {
    return false;
  }
  std::set<const Term*> scalars = {&call};
  for (const TermPtr& step : features) {
    const bool takesIt =
        std::ranges::any_of(step->operands, [&](const TermPtr& operand) { return scalars.contains(operand.get()); });
    if (takesIt && rankOf(*step) == 0) {
      scalars.insert(step.get());
    } else if (takesIt && rankOf(*step) >= 2 &&
               (step->is(Term::Kind::Select) ||
                (step->is(Term::Kind::Call) && (step->function->isElementWise || shortNameOf(*step) == "rot90" ||
                                                shortNameOf(*step).starts_with("adjust_"))))) {
      return true;
    }
  }
  return false;
}

void checkDrawsOfBatch(Inspection& inspection, const Dataset& map) {
  const std::vector<TermPtr> results = resultTermsOf(map);
  const std::vector<bool> targets = targetsOf(map.spec());
  if (results.empty() || !givesBatches(map)) {
    return;
  }
  Term inputs{.kind = Term::Kind::Tuple};
  Term labels = inputs;
  for (std::size_t leaf = 0; leaf < results.size(); ++leaf) {
    (targets[leaf] ? labels : inputs).operands.push_back(results[leaf]);
  }
  const std::vector<TermPtr> features = ancestryOf(makeTerm(std::move(inputs)));
  const std::vector<TermPtr> ofLabels = ancestryOf(makeTerm(std::move(labels)));
  for (const TermPtr& call : features) {
    // Mixup and its kin mix the labels by the same draw, and one for a batch is their usual form.
    const bool isShared = std::ranges::count(ofLabels, call) > 0;
    if (call->is(Term::Kind::Call) && isAnyDraw(*call) && !isShared && drawsForWholeBatch(*call, features)) {
      inspection
          .found("one_draw_per_batch", map,
                 "it draws once for a whole batch, so all examples in it change alike; augment before the batch, or "
                 "draw a value for each row",
                 call->function->names.front() + " makes one draw for all rows of a batch")
          // A batch of steps is one example.
          .isRemark = inspection.findReader(map, isBatching) != nullptr;
    }
  }
}

/// A loop over the dataset, or a call that is given it, lies within a loop.
bool isReadInLoops(const Inspection& inspection, const std::string& name) {
  bool isNested = false;
  for (const UserFile& file : inspection.files) {
    visitSyntax(file.root(), [&](const Syntax& loop) {
      const bool isFor = loop.is(Syntax::Kind::For) && loop.children.size() > 2;
      if (isFor || loop.is(Syntax::Kind::While) || loop.is(Syntax::Kind::Comprehension)) {
        const Syntax& body = loop[isFor ? 2 : loop.is(Syntax::Kind::While) ? 1 : 0];
        isNested = isNested || std::ranges::count(freeNames(body), name, &Syntax::text) > 0;
      }
      return !isNested;
    });
  }
  return isNested;
}

/// In TensorFlow a seeded draw in a function starts from its seed for each new iterator.
void checkRestarts(Inspection& inspection, const DatasetPtr& map) {
  const InspectedOutput& train = *inspection.training();
  const std::vector<TermPtr> calls = callsOf(*map);
  const bool restarts = std::ranges::any_of(calls, [&](const TermPtr& call) {
    return isDraw(*call) && call->function->parameters.front().name != "self" &&
           (inspection.plan.globalSeed || seededDrawsIn({.result = call}) > 0);
  });
  // Keras's layers keep their state in a variable, and are captured as stateless draws from a new seed.
  const bool drawsSeeds =
      std::ranges::any_of(calls, [](const TermPtr& call) { return isAnyDraw(*call) && !isDraw(*call); });
  if (!restarts || drawsSeeds || !augmentsAtRandom(*map) || anyStageOf(train.dataset, repeats) ||
      inspection.leadsTo(map, [](const Dataset& stage) { return isOp(stage, ops::cache); }) ||
      (inspection.plan.training.epochs() < 2 && !isReadInLoops(inspection, train.name))) {
    return;
  }
  const bool isReshuffled = anyStageOf(map, reshuffles);
  inspection
      .found(
          "draws_restart", *map,
          "its draws are seeded, and start again with each new iterator, so every epoch gets the same ones; take the "
          "epochs from repeat, or use stateless draws with new seeds",
          isReshuffled ? "the same draws go to other rows in each epoch, since a shuffle comes first"
                       : "each row gets the same draw in every epoch")
      .isRemark = isReshuffled;
}

void checkHeldOutDraws(Inspection& inspection, const InspectedOutput& held) {
  const std::vector<DatasetPtr> stages = stagesOf(held.dataset);
  for (auto stage = stages.rbegin(); stage != stages.rend() && !isOp(**stage, ops::cache); ++stage) {
    // A draw that picks the rows is a matter for the check of leaks.
    const bool picksRows = isOp(*held.selection, ops::filter) &&
                           std::ranges::count(stagesOf(held.selection), *stage) > 0 &&
                           std::ranges::count(inspection.trainingStages(), *stage) > 0;
    if (isOp(**stage, ops::map) && augmentsAtRandom(**stage) && !picksRows) {
      inspection.found("validation_augmented", **stage,
                       fmt::format("it changes the rows of {} at random, so the score is noisy and too low; augment "
                                   "only what is trained on or, if the noise is the task, cache after it",
                                   held.name),
                       fmt::format("every row of {} goes through {}", held.name,
                                   (*stage)->function("map_func").statefulOps.front()));
    }
  }
}

} // namespace

void checkDraws(Inspection& inspection) {
  for (const DatasetPtr& stage : inspection.trainingStages()) {
    if (isOp(*stage, ops::map)) {
      checkConstantSeed(inspection, *stage);
      checkDrawsOfBatch(inspection, *stage);
      checkRestarts(inspection, stage);
    }
  }
  for (const InspectedOutput& output : inspection.outputs) {
    if (output.isHeldOut) {
      checkHeldOutDraws(inspection, output);
    }
  }
}

} // namespace millrace
