#include "engine/pipeline/external_state.h"

#include "engine/runtime/dataset_graph.h"
#include "engine/runtime/iterator.h"
#include "engine/stages/marks.h"

namespace millrace {

namespace {

/// The op behind a random function, by which a whitelist names it.
std::string_view opNameOf(std::string_view function) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> ops = {
      {{"truncated_normal", "TruncatedNormal"},
       {"normal", "RandomStandardNormal"},
       {"shuffle", "RandomShuffle"},
       {"gamma", "RandomGamma"},
       {"poisson", "RandomPoissonV2"},
       {"categorical", "Multinomial"},
       {"bounding_box", "SampleDistortedBoundingBoxV2"},
       {"random_crop", "RandomUniformInt"}}};
  const auto* found =
      std::find_if(ops.begin(), ops.end(), [&](const auto& entry) { return function.ends_with(entry.first); });
  return found != ops.end() ? found->second : "RandomUniform";
}

bool isWhitelisted(std::string_view function, const proto::Options& options) {
  const auto& names = options.stateful_whitelist();
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    // tf.random.uniform is either op, by its dtype.
    return name == function || name == opNameOf(function) ||
           (function == "tf.random.uniform" && name == "RandomUniformInt");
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
                                          function, opNameOf(function), result);
  if (policy == proto::Options::POLICY_WARN) {
    environment.warn(fmt::format("stage \"{}\": {}", stage.identity().name, finding));
    return;
  }
  Error error(
      ErrorCode::FailedPrecondition,
      fmt::format(
          "{}; use a stateless function, add {} to stateful_whitelist, or set external_state_policy to WARN or IGNORE",
          finding, opNameOf(function)));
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
