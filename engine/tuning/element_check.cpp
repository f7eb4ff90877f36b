#include "engine/tuning/element_check.h"

#include "engine/pipeline/run.h"
#include "engine/tensorflow/comparable_elements.h"
#include "engine/tensorflow/element_difference.h"

namespace millrace {

namespace {

constexpr std::int64_t mostComparedElements = 2000;
constexpr auto longestComparison = std::chrono::milliseconds(800);

Subject inFixedOrder(const Subject& subject) {
  std::vector<std::string> notes;
  return subject.with(withFixedOrder(subject.document, *subject.plan, notes));
}

/// The same pipeline with other random draws, which shows the parts that depend on them; nothing if it has none.
std::optional<Subject> withOtherDraws(const Subject& subject) {
  Document document = subject.document;
  for (const DatasetPtr& part : stagesOf(subject.plan->output)) {
    const auto stage = std::ranges::find(*document.mutable_stages(), part->identity().id, &proto::Stage::id);
    if (stage != document.mutable_stages()->end() && drawsInFunctions(*part)) {
      stage->set_global_seed("987654321");
    }
  }
  return document.SerializeAsString() == subject.document.SerializeAsString()
             ? std::nullopt
             : std::optional(subject.with(std::move(document)));
}

bool keepsSpec(const ElementSpec& before, const ElementSpec& after) {
  return before.structure == after.structure &&
         std::ranges::equal(before.leaves, after.leaves, [](const LeafSpec& was, const LeafSpec& is) {
           return was.kind == is.kind && was.dtype == is.dtype && was.raggedRank == is.raggedRank &&
                  was.splitsType == is.splitsType && was.shape.isCompatibleWith(is.shape) &&
                  (was.kind != LeafSpec::Kind::Tensor || was.shape.mergedWith(is.shape) == is.shape);
         });
}

class ElementSource {
public:
  explicit ElementSource(const Subject& subject) : run_(*subject.plan, *subject.environment, {.stop = subject.stop}) {}

  bool next() {
    Element element;
    parts.clear();
    const bool hasOne = run_.next(element);
    if (hasOne) {
      flattenInto(run_.dataset().spec(), element, run_, parts);
    }
    return hasOne;
  }
  void addPartsThatDiffer(const ElementSource& other, std::set<std::string>& paths) const {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts.size() != other.parts.size() || !tensorDifference(parts[i].second, other.parts[i].second).empty()) {
        paths.insert(parts[i].first);
      }
    }
  }

  std::vector<std::pair<std::string, Tensor>> parts;

private:
  Run run_;
};

} // namespace

ElementCheck checkElements(const Subject& before, const Subject& after, Fidelity fidelity) {
  // With fewer, two sets of draws may agree by chance.
  constexpr std::int64_t enoughToSeeChance = 32;
  if (!keepsSpec(before.plan->output->spec(), after.plan->output->spec())) {
    return {fmt::format("the elements would become {}", after.plan->output->spec().toString())};
  }
  const Subject original = inFixedOrder(before);
  const Subject changed = inFixedOrder(after);
  const std::optional<Subject> control = withOtherDraws(original);
  ElementSource was(original);
  ElementSource is(changed);
  const auto redrawn = control ? std::make_unique<ElementSource>(*control) : nullptr;
  ElementCheck check;
  std::set<std::string> differing;
  std::set<std::string> random;
  for (const auto deadline = std::chrono::steady_clock::now() + longestComparison;
       check.elements < mostComparedElements && (check.elements == 0 || std::chrono::steady_clock::now() < deadline);
       ++check.elements) {
    const bool hadOne = was.next();
    const bool hasOne = is.next();
    if (!hadOne || !hasOne) {
      check.reachedEnd = true;
      const bool mayDiffer = control && before.plan->output->cardinality() == unknownCardinality;
      check.difference = hadOne == hasOne || mayDiffer ? "" : "the number of elements would change";
      break;
    }
    was.addPartsThatDiffer(is, differing);
    if (redrawn) {
      redrawn->next();
      was.addPartsThatDiffer(*redrawn, random);
    }
  }
  for (const std::string& path : fidelity == Fidelity::Exact ? differing : std::set<std::string>()) {
    if (random.contains(path) || (control && check.elements < enoughToSeeChance)) {
      check.hasRandomParts = true;
    } else {
      check.difference = fmt::format("the values{} would change", path.empty() ? "" : " of part " + path);
    }
  }
  return check;
}

} // namespace millrace
