#pragma once

#include "engine/pipeline/plan.h"
#include "engine/profile/profile.h"
#include "engine/runtime/stage_facts.h"
#include "engine/tuning/advice.h"

namespace millrace {

/// A pipeline that is being improved, with what has been learnt about it. Use it on one thread.
class Subject {
public:
  /// Fails if the pipeline cannot run.
  Subject(Document pipeline, const std::filesystem::path& baseDirectory, std::stop_token stopToken);
  /// Another version of the same pipeline.
  Subject with(Document changed) const { return {std::move(changed), environment->baseDirectory(), stop}; }

  /// The stages that feed the training job, sources first.
  std::vector<const proto::Stage*> stages() const { return stagesInOrder(document, document.output()); }
  const Dataset& datasetOf(const proto::Stage& stage) const { return *plan->findStage(stage.id())->dataset; }
  /// Whether the stage is just that op, and not bypassed.
  bool is(const proto::Stage* stage, std::string_view op) const;
  using Test = std::function<bool(const Dataset&)>;
  /// Whether the stage is not bypassed, is not made of others, and passes the test.
  bool is(const proto::Stage* stage, const Test& test) const;
  /// The stage's one input, if nothing else reads that; else null.
  const proto::Stage* before(const proto::Stage& stage) const;
  /// The one stage that reads it; else null.
  const proto::Stage* after(const proto::Stage& stage) const;
  /// Whether a stage that passes the test reads it, at any distance, on the way to the training job.
  bool leadsTo(const proto::Stage& stage, const Test& test) const;
  /// The listing of a map's or a filter's function.
  const Listing& listingOf(const proto::Stage& stage) const;
  bool isRandom(const proto::Stage& stage) const;
  /// What it does to a map's elements to call it on other elements, or in another order.
  Fidelity fidelityOfReordering(const proto::Stage& map) const;

  /// A short run on the built-in engine, made when first asked for.
  const Profile& profile() const;
  /// For a version whose stages do the same work. It keeps the noise of a second run out of a comparison.
  void shareProfileOf(const Subject& other) {
    other.profile();
    profile_ = other.profile_;
  }

  Document document;
  std::shared_ptr<Environment> environment;
  std::stop_token stop;
  std::shared_ptr<const Plan> plan;

private:
  mutable std::shared_ptr<const Profile> profile_;
};

inline std::string quoted(const proto::Stage& stage) { return "“" + stage.name() + "”"; }

} // namespace millrace
