#include "app/desktop/check_controller.h"

#include "app/desktop/warning_log.h"
#include "engine/exchange/export.h"
#include "engine/stages/option_fields.h"
#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

constexpr std::chrono::milliseconds typingPause(180);

CheckResult checkDocument(const Document& document, const std::filesystem::path& baseDirectory,
                          const std::stop_token& stop) {
  WarningLog log(baseDirectory);
  auto plan = std::make_shared<Plan>(planDocument(document, log.environment(), stop));
  for (const auto& problems : {rangeProblems(document.options()), rangeProblems(document.run_options())}) {
    plan->problems.insert(plan->problems.end(), problems.begin(), problems.end());
  }
  CheckResult result{.plan = plan};
  result.warnings = log.warnings();
  try {
    result.rewrites = plan->output ? std::make_shared<RewriteReport>(describeRewrites(*plan)) : nullptr;
  } catch (const Error& error) {
    // An option out of range may be the cause, and is listed already.
    if (plan->problems.empty()) {
      plan->problems.push_back(error);
    }
  }
  try {
    result.python = toQString(exportPython(document, *result.plan, baseDirectory, baseDirectory));
  } catch (const Error& error) {
    result.exportProblem = toQString(error.describe());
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
    pause_.start(document_->history().count() == 0 ? std::chrono::milliseconds(0) : typingPause);
  });
}

void CheckController::checkNow() {
  pause_.stop();
  job_.start(
      [this, document = document_->document(), base = document_->source().baseDirectory](const std::stop_token& stop) {
        return [this, result = checkDocument(document, base, stop)] { accept(result); };
      },
      [this](const Error& error) {
        accept({.plan = std::make_shared<Plan>(Plan{.problems = {error}, .outputProblem = error}),
                .exportProblem = toQString(error.describe())});
      });
}

void CheckController::accept(CheckResult result) {
  result_ = std::move(result);
  emit checked();
}

} // namespace millrace
