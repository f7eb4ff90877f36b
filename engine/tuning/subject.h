#pragma once

#include "engine/checks/stage_graph.h"
#include "engine/pipeline/plan.h"
#include "engine/profile/profile.h"
#include "engine/runtime/stage_facts.h"
#include "engine/tuning/advice.h"

namespace millrace {

struct Phase;

/// A pipeline that is being improved, with what has been learnt about it. Use it on one thread.
class Subject {
public:
  /// Fails if the pipeline cannot run, where `usesStandIns` lets one with a stage that only Python can run do so.
  Subject(Document pipeline, const std::filesystem::path& baseDirectory, std::stop_token stopToken,
          bool usesStandIns = false);
  /// Another version of the same pipeline.
  Subject with(Document changed) const;
  /// The same for a rewrite. Fails if it would change what no short comparison shows: a cardinality, the seeded orders
  /// of later passes, or what its functions do with other files and flags.
  Subject rewrittenAs(Document changed) const;
  /// The first two of those, for a version whose stages may have other ids.
  void requireSameCounts(const Subject& after) const;
  /// The id of each other output, and of the last stage of each loose branch, that `changed` builds in another way.
  std::vector<std::string> branchesChangedIn(const Subject& changed) const;
  /// The same document, with that branch as its first output.
  Subject branchAt(const std::string& id) const;

  /// The stages that feed the training job, sources first.
  std::vector<const proto::Stage*> stages() const { return stagesInOrder(document, document.output()); }
  /// Those of them that, with all before them, take `leastShare` of TensorFlow's time or more. Only there can a change
  /// pay.
  std::vector<const proto::Stage*> costlyStages() const;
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
  /// Whether a stage that passes the test reads it, at any distance, in any branch.
  bool leadsTo(const proto::Stage& stage, const Test& test) const {
    return graph_->findReader(datasetOf(stage), test) != nullptr;
  }
  /// Whether the stage may give its elements in another order, and every branch still gets the same examples.
  bool mayReorder(const proto::Stage& stage) const { return graph_->orderDependentAfter(datasetOf(stage)) == nullptr; }
  /// Whether elements that are never asked for may be computed there: they are not if a later stage ends early, and one
  /// of them could fail.
  bool mayWorkAhead(const proto::Stage& stage) const;
  /// Whether the training job may get other values for the stage's arguments, from files, the environment or a draw.
  bool hasVaryingArguments(const proto::Stage& stage) const;
  /// Whether all its elements have one shape, whatever their spec says.
  bool hasOneShape(const proto::Stage& stage) const;
  /// Whether it gives records of a fixed length.
  bool hasOneLength(const proto::Stage& stage) const;
  /// The listing of a map's or a filter's function, with the user's words for its constants.
  const Listing& listingOf(const proto::Stage& stage) const;
  bool isRandom(const proto::Stage& stage) const;
  /// Whether its draws follow from a seed, its own or the global one.
  bool hasSeededDraws(const proto::Stage& map) const;
  /// With only the global seed, a draw depends on how many come before it in its function, so that cannot be rewritten.
  bool usesGlobalSeed(const proto::Stage& map) const;
  /// What it does to a map's elements to call it on other elements, or in another order. Fails with Unimplemented if
  /// one seed may keep its draws in step with others, as for an image and its mask.
  Fidelity fidelityOfReordering(const proto::Stage& map) const;

  /// Found when first asked for.
  const Diagnostics& mistakes() const;
  /// A short run on the built-in engine, made when first asked for.
  const Profile& profile() const;
  /// For a version whose stages do the same work. It keeps the noise of a second run out of a comparison.
  void shareProfileOf(const Subject& other);
  /// Versions that run, from their start, as its first epoch and its later ones do. Without a cache, that is itself.
  const std::vector<Phase>& phases() const;

  Document document;
  std::shared_ptr<Environment> environment;
  std::stop_token stop;
  std::shared_ptr<const Plan> plan;
  double leastShare = 0;
  /// Its changes are to be written into the user's files, where any name may stand for a flag.
  bool isForCode = false;

private:
  std::string lastStageOf(const std::string& branch) const;
  /// Whether the values and shapes that its function was traced with are the same in each run.
  bool isSettled(const proto::Stage& stage) const;
  void requireGeneralFunctions(const Document& changed) const;

  std::shared_ptr<const StageGraph> graph_;
  mutable std::shared_ptr<const Profile> profile_;
  mutable std::optional<Diagnostics> mistakes_;
  mutable std::optional<std::set<std::string>> varying_;
  mutable std::map<std::string, Listing> listings_;
  mutable std::shared_ptr<std::vector<Phase>> phases_;
};

struct Phase {
  /// Of all the elements of a training run.
  double share;
  Subject subject;
};

inline std::string quoted(const proto::Stage& stage) { return "“" + stage.name() + "”"; }

} // namespace millrace
