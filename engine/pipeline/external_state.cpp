#include "engine/pipeline/external_state.h"

#include "engine/function/library.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/iterator.h"
#include "engine/stages/marks.h"

namespace millrace {

namespace {

std::vector<std::string> opsOf(std::string_view name) {
  // A function that only passes the work on, such as tf.cond, has no ops of its own.
  const FunctionDescriptor* function = library().findFunction(name);
  return function == nullptr || function->statefulOps.empty() ? std::vector<std::string>{"RandomUniform"}
                                                              : function->statefulOps;
}

bool isWhitelisted(std::string_view function, const proto::Options& options) {
  return std::ranges::any_of(options.stateful_whitelist(), [&](const std::string& name) {
    return name == function || std::ranges::count(opsOf(function), name) > 0;
  });
}

void checkOp(std::string_view function, const Dataset& stage, const proto::Options& options, StateUse use,
             Environment& environment) {
  // As in 2.19, only a checkpoint is refused by default. A whitelist asks for the rule of 1.15, which refused both.
  const proto::Options::ExternalStatePolicy policy =
      options.has_external_state_policy()                                       ? options.external_state_policy()
      : use == StateUse::Checkpointing || !options.stateful_whitelist().empty() ? proto::Options::POLICY_FAIL
                                                                                : proto::Options::POLICY_IGNORE;
  if (policy == proto::Options::POLICY_IGNORE || isWhitelisted(function, options)) {
    return;
  }
  const std::string_view result = use == StateUse::Checkpointing ? "checkpoint" : "serialized graph";
  const std::string finding = fmt::format("{} (op {}) is stateful, and TensorFlow cannot keep its state in a {}",
                                          function, opsOf(function).front(), result);
  if (policy == proto::Options::POLICY_WARN) {
    environment.warn(about(stage, {.kind = "stateful_op", .text = finding}));
    return;
  }
  Error error(
      ErrorCode::FailedPrecondition,
      fmt::format(
          "{}; use a stateless function, add {} to stateful_whitelist, or set external_state_policy to WARN or IGNORE",
          finding, opsOf(function).front()));
  blameStage(error, stage);
  throw Error(error);
}

} // namespace

void checkExternalState(const DatasetPtr& dataset, const proto::Options& options, StateUse use,
                        Environment& environment) {
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    for (const StageArgument& argument : stage->arguments()) {
      if (!argument.function || stage->flag(marks::hoistedDraw)) {
        continue;
      }
      for (const std::string_view function : argument.function->statefulOps) {
        checkOp(function, *stage, options, use, environment);
      }
    }
  }
}

} // namespace millrace
