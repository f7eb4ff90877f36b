#include "app/desktop/workspace/check_controller.h"

#include "app/desktop/workspace/warning_log.h"
#include "engine/options/option_fields.h"

namespace millrace {

namespace {

CheckResult checkDocument(const Document& document, const std::filesystem::path& baseDirectory,
                          const std::stop_token& stop) {
  WarningLog log(baseDirectory);
  auto plan = std::make_shared<Plan>(planDocument(document, log.environment(), stop));
  for (const auto& problems : {rangeProblems(document.options()), rangeProblems(document.run_options())}) {
    plan->problems.insert(plan->problems.end(), problems.begin(), problems.end());
  }
  CheckResult result{.plan = plan, .warnings = log.warnings()};
  if (!plan->problems.empty() && std::ranges::any_of(document.stages(), &proto::Stage::has_stand_in)) {
    result.checked = std::make_shared<Plan>(planWithStandIns(document, log.environment(), stop));
  }
  result.mistakes = findMistakes(*result.checked, log.environment(), {.stop = stop});
  try {
    result.rewrites = plan->output ? std::make_shared<RewriteReport>(describeRewrites(*plan)) : nullptr;
  } catch (const Error& error) {
    // An option out of range may be the cause, and is listed already.
    if (plan->problems.empty()) {
      plan->problems.push_back(error);
    }
  }
  return result;
}

} // namespace

CheckController::CheckController(OpenDocument& document) : document_(&document) {
  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &CheckController::checkNow);
  connect(&document, &OpenDocument::replaced, this, [this] { result_ = {}; });
  connect(&document, &OpenDocument::pipelineChanged, this, [this] {
    job_.cancel();
    // No waiting for typing to pause: the next edit cancels this check, and edits made together share one.
    pause_.start(0);
  });
}

void CheckController::checkNow() {
  pause_.stop();
  job_.start(
      [this, document = document_->document(), base = document_->source().baseDirectory](const std::stop_token& stop) {
        return [this, result = checkDocument(document, base, stop)] { accept(result); };
      },
      [this](const Error& error) {
        accept({.plan = std::make_shared<Plan>(Plan{.problems = {error}, .outputProblem = error})});
      });
}

void CheckController::accept(CheckResult result) {
  result_ = std::move(result);
  emit checked();
}

} // namespace millrace
