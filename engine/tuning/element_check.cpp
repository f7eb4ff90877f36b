#include "engine/tuning/element_check.h"

#include "engine/core/philox.h"
#include "engine/kernels/pinned_draws.h"
#include "engine/pipeline/run.h"
#include "engine/runtime/dataset_graph.h"
#include "engine/tensorflow/comparable_elements.h"
#include "engine/tensorflow/element_difference.h"
#include <ctime>

namespace millrace {

namespace {

constexpr std::int64_t mostComparedElements = 2000;
/// Of the process's CPU time, so that a busy machine compares no less.
constexpr double comparisonSeconds = 1.6;
/// With a pinned draw, a filter may pass nothing and a loop may never end.
constexpr std::int64_t longestPinnedElementMilliseconds = 15'000;

using Parts = std::vector<std::pair<std::string, Tensor>>;

/// Seeds whose first draw is very low, low, high and very high, so that both sides of a random condition are seen.
std::vector<std::int64_t> spreadSeeds() {
  std::vector<std::int64_t> seeds;
  std::int64_t seed = 1;
  for (const float least : {0.01F, 0.35F, 0.6F, 0.97F}) {
    const auto fits = [&](float draw) { return draw >= least && draw < least + 0.02F; };
    while (!fits(PhiloxStream(seed, 0).uniformFloat())) {
      ++seed;
    }
    seeds.push_back(seed);
  }
  return seeds;
}

/// A stage that is read along two paths draws for each.
std::int64_t drawsUpTo(const Dataset& stage) {
  std::int64_t count = 0;
  for (const StageArgument& argument : stage.arguments()) {
    count += argument.function ? std::ssize(argument.function->statefulOps) : 0;
  }
  for (const DatasetPtr& input : stage.inputs()) {
    count += drawsUpTo(*input);
  }
  return count;
}
std::int64_t drawsOf(const Subject& subject) { return drawsUpTo(*subject.plan->output); }

bool keepsSpec(const ElementSpec& before, const ElementSpec& after) {
  return before.structure == after.structure &&
         std::ranges::equal(before.leaves, after.leaves, [](const LeafSpec& was, const LeafSpec& is) {
           return was.kind == is.kind && was.dtype == is.dtype && was.raggedRank == is.raggedRank &&
                  was.splitsType == is.splitsType && was.shape.isCompatibleWith(is.shape) &&
                  (was.kind != LeafSpec::Kind::Tensor || was.shape.mergedWith(is.shape) == is.shape);
         });
}

/// Zeros and empty strings do not count, since padding depends on which rows share a batch.
std::uint64_t withValuesOf(const Tensor& tensor, std::uint64_t key) {
  const std::hash<std::string_view> hash;
  if (tensor.dtype() == DType::String) {
    for (const std::string_view text : tensor.texts()) {
      key = text.empty() ? key : mixKeys(key, hash(text));
    }
    return key;
  }
  for (const char byte : std::string_view(tensor.raw(), tensor.rawSize())) {
    key = byte == 0 ? key : (key ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  }
  return key;
}

/// How many epochs an endless stage that works ahead has begun when its pass is cut short depends on timing. So does
/// the order of the next pass, in TensorFlow too.
bool hasFixedLaterPasses(const Subject& subject) {
  return std::ranges::none_of(stagesOf(subject.plan->output), [](const DatasetPtr& stage) {
    return stage->descriptor().flow.buffering == Buffering::Ahead && stage->cardinality() == infiniteCardinality;
  });
}

/// The passes of one version, with nothing left to chance.
class PinnedPasses {
public:
  PinnedPasses(const Subject& subject, std::int64_t seed)
      : environment_(subject.environment), run_(pinnedPlan(subject, seed), *environment_, {.stop = subject.stop}),
        isBatched_(givesBatches(*subject.plan->output)), stop_(subject.stop) {}

  /// False at the end, and at an error.
  bool next() {
    Element element;
    parts.clear();
    try {
      if (!run_.next(element)) {
        return false;
      }
      flattenInto(run_.dataset().spec(), element, run_, parts);
      return true;
    } catch (const Error& error) {
      checkStop(stop_);
      if (error.code == ErrorCode::DeadlineExceeded) {
        throw;
      }
      failure = error.detail();
      return false;
    }
  }
  void startAgain() { run_.startNextPass(); }

  void noteExamples() {
    const bool hasRows = isBatched_ && std::ranges::all_of(run_.dataset().spec().leaves, &LeafSpec::isPlainTensor) &&
                         std::ranges::all_of(parts, [&](const auto& part) {
                           return part.second.rank() > 0 && part.second.dim(0) == parts.front().second.dim(0);
                         });
    for (std::int64_t row = 0; row < (hasRows ? parts.front().second.dim(0) : isBatched_ ? 0 : 1); ++row) {
      std::uint64_t key = 0;
      for (const auto& [path, part] : parts) {
        key = withValuesOf(hasRows ? part.row(row) : part, mixKeys(key, 1));
      }
      examples.insert(key);
    }
  }

  Parts parts;
  std::multiset<std::uint64_t> examples;
  std::string failure;

private:
  static Plan pinnedPlan(const Subject& subject, std::int64_t seed) {
    std::vector<std::string> notes;
    const Document ordered = withFixedOrder(subject.document, *subject.plan, notes);
    const PinnedDraws pinned(seed);
    Plan plan = *subject.with(ordered).plan;
    plan.runOptions.set_timeout_in_ms(drawsOf(subject) > 0 ? longestPinnedElementMilliseconds : 0);
    return plan;
  }

  std::shared_ptr<Environment> environment_;
  Run run_;
  bool isBatched_;
  std::stop_token stop_;
};

std::string partsDifference(const Parts& was, const Parts& is, Fidelity fidelity, int imageRank) {
  if (was.size() != is.size()) {
    return "the values would change";
  }
  for (std::size_t i = 0; i < was.size(); ++i) {
    const auto& [path, part] = was[i];
    const bool mayDiffer = fidelity == Fidelity::Values && part.rank() >= imageRank;
    if (mayDiffer ? part.shape() != is[i].second.shape() : !tensorDifference(part, is[i].second).empty()) {
      return fmt::format("the values{} would change", path.empty() ? "" : " of part " + path);
    }
  }
  return "";
}

class Comparison {
public:
  Comparison(const Subject& before, const Subject& after, Fidelity fidelity, std::int64_t seed)
      : was_(before, seed), is_(after, seed), fidelity_(fidelity),
        imageRank_(givesBatches(*before.plan->output) ? 3 : 2),
        dropsRemainder_(std::ranges::any_of(stagesOf(before.plan->output),
                                            [](const DatasetPtr& stage) { return stage->flag("drop_remainder"); })),
        hasFixedLaterPasses_(hasFixedLaterPasses(before)) {}

  ElementCheck run(double seconds) {
    ElementCheck first = comparePass(seconds);
    if (first.difference.empty() && first.reachedEnd && was_.failure.empty() && hasFixedLaterPasses_) {
      was_.startAgain();
      is_.startAgain();
      const std::string later = comparePass(seconds / 2).difference;
      first.difference = later.empty() ? "" : later + " in the second pass";
    }
    return first;
  }

private:
  ElementCheck comparePass(double seconds) {
    const auto deadline = static_cast<double>(std::clock()) + seconds * CLOCKS_PER_SEC;
    ElementCheck check;
    for (; check.difference.empty() && check.elements < mostComparedElements &&
           (check.elements == 0 || static_cast<double>(std::clock()) < deadline);
         ++check.elements) {
      const bool hadOne = was_.next();
      const bool hasOne = is_.next();
      if (!hadOne || !hasOne) {
        check.reachedEnd = true;
        check.difference = endDifference(hadOne == hasOne);
        break;
      }
      if (fidelity_ == Fidelity::Order) {
        was_.noteExamples();
        is_.noteExamples();
      } else {
        check.difference = partsDifference(was_.parts, is_.parts, fidelity_, imageRank_);
      }
    }
    return check;
  }

  std::string endDifference(bool endTogether) const {
    if (was_.failure.empty() != is_.failure.empty()) {
      return is_.failure.empty() ? "it would hide this error: " + was_.failure : "it would fail: " + is_.failure;
    }
    // The examples that fall into a dropped remainder change with the order.
    return !endTogether                                        ? "the number of elements would change"
           : was_.examples != is_.examples && !dropsRemainder_ ? "it would give other examples"
                                                               : "";
  }

  PinnedPasses was_;
  PinnedPasses is_;
  Fidelity fidelity_;
  int imageRank_;
  bool dropsRemainder_;
  bool hasFixedLaterPasses_;
};

ElementCheck checkOutput(const Subject& before, const Subject& after, Fidelity fidelity) {
  if (!keepsSpec(before.plan->output->spec(), after.plan->output->spec())) {
    return {fmt::format("the elements would become {}", after.plan->output->spec().toString())};
  }
  // Pinned draws are all alike, so they cannot show that one which was shared is now made twice.
  const std::int64_t draws = drawsOf(before);
  if (fidelity != Fidelity::Values && drawsOf(after) > draws) {
    return {"a random value would be drawn more than once"};
  }
  std::vector<std::int64_t> seeds = spreadSeeds();
  seeds.resize(draws > 0 ? seeds.size() : 1);
  ElementCheck best;
  for (const std::int64_t seed : seeds) {
    ElementCheck check;
    try {
      check = Comparison(before, after, fidelity, seed).run(comparisonSeconds / static_cast<double>(seeds.size()));
    } catch (const Error& error) {
      if (error.code != ErrorCode::DeadlineExceeded) {
        throw;
      }
    }
    if (!check.difference.empty()) {
      return check;
    }
    best = check.elements >= best.elements ? check : best;
  }
  best.hasRandomParts = draws > 0;
  if (best.elements == 0 && draws > 0) {
    best.difference = "it could not be checked, since no element comes out with fixed draws";
  }
  return best;
}

} // namespace

ElementCheck checkElements(const Subject& before, const Subject& after, Fidelity fidelity) {
  ElementCheck check = checkOutput(before, after, fidelity);
  for (const std::string& id : before.branchesChangedIn(after)) {
    if (!check.difference.empty()) {
      break;
    }
    const Subject was = before.branchAt(id);
    const std::string difference = checkOutput(was, after.branchAt(id), fidelity).difference;
    if (!difference.empty()) {
      check.difference = fmt::format("{}, in the branch that ends in {}", difference,
                                     quoted(*findDocumentStage(was.document, was.document.output())));
    }
  }
  return check;
}

} // namespace millrace
