#include "engine/tuning/subject.h"

#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/function/listing.h"
#include "engine/profile/profiler.h"
#include "engine/stages/transforms/element_wise.h"

namespace millrace {

namespace {
constexpr double shortestProfileSeconds = 0.6;
constexpr double longestProfileSeconds = 40;
constexpr std::int64_t enoughElements = 4;
} // namespace

Subject::Subject(Document pipeline, const std::filesystem::path& baseDirectory, std::stop_token stopToken)
    : document(std::move(pipeline)), environment(std::make_shared<Environment>(baseDirectory)),
      stop(std::move(stopToken)), plan(std::make_shared<const Plan>(planDocument(document, *environment, stop))) {
  plan->requireOutput();
}

bool Subject::is(const proto::Stage* stage, std::string_view op) const {
  return stage != nullptr && stage->op() == op && !stage->bypassed() && plan->findStage(stage->id())->dataset &&
         isOp(datasetOf(*stage), op);
}

bool Subject::is(const proto::Stage* stage, const Test& test) const {
  return stage != nullptr && is(stage, stage->op()) && test(datasetOf(*stage));
}

const proto::Stage* Subject::before(const proto::Stage& stage) const {
  const proto::Stage* input = stage.inputs_size() == 1 ? findDocumentStage(document, stage.inputs(0)) : nullptr;
  return input != nullptr && after(*input) == &stage ? input : nullptr;
}

const proto::Stage* Subject::after(const proto::Stage& stage) const {
  std::vector<Wire> wires = wiresOf(document);
  std::erase_if(wires, [&](const Wire& wire) { return wire.from != stage.id(); });
  return wires.size() == 1 ? findDocumentStage(document, wires.front().to) : nullptr;
}

bool Subject::leadsTo(const proto::Stage& stage, const Test& test) const {
  return std::ranges::any_of(stagesOf(plan->output), [&](const DatasetPtr& later) {
    return test(*later) && std::ranges::any_of(stagesOf(later), [&](const DatasetPtr& earlier) {
             return earlier != later && earlier->identity().id == stage.id();
           });
  });
}

const Listing& Subject::listingOf(const proto::Stage& stage) const {
  return *elementFunction(datasetOf(stage)).listing;
}
bool Subject::isRandom(const proto::Stage& stage) const {
  return !elementFunction(datasetOf(stage)).statefulOps.empty();
}

Fidelity Subject::fidelityOfReordering(const proto::Stage& map) const {
  const auto hasSeed = [](const TermPtr& term) {
    const TermPtr seed = term->is(Term::Kind::Call) ? argumentOf(*term, "seed") : nullptr;
    return seed && !seed->value.isNone();
  };
  // Draws without a seed differ from run to run anyway.
  const Listing& listing = listingOf(map);
  const bool mayBeSeeded = plan->globalSeed || !map.global_seed().empty() || !listing.refusal.empty() ||
                           std::ranges::any_of(termsOf(listing), hasSeed);
  return isRandom(map) && mayBeSeeded ? Fidelity::Values : Fidelity::Exact;
}

const Profile& Subject::profile() const {
  // Filling a large shuffle buffer can take longer than a short run.
  for (double seconds = shortestProfileSeconds; !profile_; seconds *= 4) {
    const auto whole = profileToEnd(plan, environment, {.seconds = seconds}, stop);
    if (whole->elements >= enoughElements || whole->runSeconds() < seconds || (whole->elements > 0 && seconds > 2)) {
      profile_ = std::make_shared<const Profile>(steadyPartOf(*whole));
    } else if (4 * seconds > longestProfileSeconds) {
      fail(ErrorCode::DeadlineExceeded,
           "the pipeline gives no element in {}, which is too slow to try changes on; start with a smaller shuffle "
           "buffer or batch",
           formatDuration(seconds));
    }
  }
  return *profile_;
}

} // namespace millrace
