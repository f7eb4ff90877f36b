#include "app/desktop/workspace/check_controller.h"

#include "engine/options/option_fields.h"

#include <thread>

// The tracer has a function called emit, which Qt defines away.
#pragma push_macro("emit")
#undef emit
#include "engine/stages/stage_call.h"
#pragma pop_macro("emit")

namespace millrace {

namespace {

/// Plans the document. A warning given while a stage is being built starts with that stage, as those of runs do.
Plan planWithWarnings(const Document& document, const std::filesystem::path& baseDirectory, const std::stop_token& stop,
                      std::vector<std::string>& warnings) {
  Environment environment(baseDirectory, [&, planner = std::this_thread::get_id()](const std::string& text) {
    const auto owner = std::this_thread::get_id() == planner && !text.starts_with("stage \"")
                           ? PipelineTrace::current().owner
                           : nullptr;
    warnings.push_back(owner ? fmt::format("stage \"{}\": {}", owner->name, text) : text);
  });
  return planDocument(document, environment, stop);
}

/// A stage that is made in the definitions is not there to be edited, so its mistake is left without a fix.
std::vector<Mistake> mistakesOf(const Document& document, const Plan& plan, const std::filesystem::path& baseDirectory,
                                const std::stop_token& stop) {
  std::vector<Mistake> mistakes = findMistakes(plan, Environment(baseDirectory), {.stop = stop});
  for (Mistake& mistake : mistakes) {
    try {
      if (Document trial = document; mistake.fix.apply) {
        mistake.fix.apply(trial);
      }
    } catch (const Error&) {
      mistake.fix = {};
    }
  }
  return mistakes;
}

CheckResult checkDocument(const Document& document, const std::filesystem::path& baseDirectory,
                          const std::stop_token& stop) {
  std::vector<std::string> warnings;
  auto plan = std::make_shared<Plan>(planWithWarnings(document, baseDirectory, stop, warnings));
  for (const auto& problems : {rangeProblems(document.options()), rangeProblems(document.run_options())}) {
    plan->problems.insert(plan->problems.end(), problems.begin(), problems.end());
  }
  CheckResult result{
      .plan = plan, .warnings = std::move(warnings), .mistakes = mistakesOf(document, *plan, baseDirectory, stop)};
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
