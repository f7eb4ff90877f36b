#include "engine/profile/comparison.h"

#include "engine/core/text.h"
#include "engine/options/option_fields.h"
#include "engine/profile/rates.h"
#include "engine/profile/throughput_model.h"
#include <cmath>
#include <numeric>

namespace millrace {

namespace {

constexpr double leastNoise = 0.05;

/// A run's steady part, whole and in slices of equal length.
class SlicedRun {
public:
  explicit SlicedRun(const Profile& profile) : whole(steadyPartOf(profile)) {
    const std::int64_t count =
        std::min({std::int64_t{8}, whole.elements / 4,
                  static_cast<std::int64_t>(whole.seconds / profile.recording.sampleInterval() / 2)});
    for (std::int64_t i = 0; i < count; ++i) {
      const double length = whole.seconds / static_cast<double>(count);
      slices_.push_back(profileWithin(profile, whole.startSeconds + length * static_cast<double>(i),
                                      whole.startSeconds + length * static_cast<double>(i + 1)));
    }
  }

  /// The square of the standard error.
  double variance(const std::function<double(const Profile&)>& figure) const {
    // A run too short to slice is taken to be uncertain by a tenth.
    if (slices_.size() < 2) {
      return std::pow(0.1 * figure(whole), 2);
    }
    double squares = 0;
    for (const Profile& slice : slices_) {
      squares += std::pow(figure(slice) - figure(whole), 2);
    }
    return squares / static_cast<double>(slices_.size() * (slices_.size() - 1));
  }

  Profile whole;

private:
  std::vector<Profile> slices_;
};

using Figure = std::function<double(const Profile&)>;

Difference differenceOf(const SlicedRun& before, const Figure& inBefore, const SlicedRun& after,
                        const Figure& inAfter) {
  return {inBefore(before.whole), inAfter(after.whole),
          std::max(2 * std::sqrt(before.variance(inBefore) + after.variance(inAfter)),
                   leastNoise * inBefore(before.whole))};
}

Figure workOf(const StageProfile* stage) {
  return [id = stage != nullptr ? stage->id : ""](const Profile& profile) {
    const StageProfile* found = profile.findStage(id);
    return found != nullptr ? found->workSeconds / static_cast<double>(std::max<std::int64_t>(profile.elements, 1)) : 0;
  };
}

const StageProfile* counterpartOf(const StageProfile& stage, const Profile& other, const StageMatches& matches) {
  if (const auto match = matches.find(stage.id); match != matches.end()) {
    return other.findStage(match->second);
  }
  // A script's ids are only positions, which shift when a stage is added.
  const StageProfile* sameId = stage.id.starts_with('#') ? nullptr : other.findStage(stage.id);
  const auto sameName = std::ranges::find(other.stages, stage.name, &StageProfile::name);
  return sameId != nullptr ? sameId : sameName != other.stages.end() ? &*sameName : nullptr;
}

StageDifference compareStage(const SlicedRun& before, const StageProfile* old, const SlicedRun& after,
                             const StageProfile* now) {
  const StageProfile none;
  const StageProfile& was = old != nullptr ? *old : none;
  const StageProfile& is = now != nullptr ? *now : none;
  const StageProfile& named = now != nullptr ? is : was;
  return {named.id,
          named.name,
          old != nullptr,
          now != nullptr,
          differenceOf(before, workOf(old), after, workOf(now)),
          {was.latency.percentile(0.5), is.latency.percentile(0.5)},
          {static_cast<double>(was.peakBytes), static_cast<double>(is.peakBytes)}};
}

double bytesPerElement(const Profile& profile) {
  return profile.stages.empty() ? 0
                                : static_cast<double>(profile.stages.back().bytes) /
                                      static_cast<double>(std::max<std::int64_t>(profile.stages.back().elements, 1));
}

std::vector<std::string> caveatsFor(const Profile& before, const Profile& after) {
  std::vector<std::string> caveats;
  if (before.engineName() != after.engineName()) {
    caveats.push_back(fmt::format("The engines differ: {} in the baseline, and {} in this run.", before.engineName(),
                                  after.engineName()));
  }
  if (before.cores != after.cores) {
    caveats.push_back(fmt::format("The baseline ran on {} cores and this run on {}.", before.cores, after.cores));
  }
  if (before.stepSeconds != after.stepSeconds) {
    caveats.push_back(fmt::format("The training step was {} and is {}.", formatDuration(before.stepSeconds),
                                  formatDuration(after.stepSeconds)));
  }
  if (before.storage != after.storage) {
    caveats.emplace_back("The simulated storage differs.");
  }
  if (const double was = bytesPerElement(before), is = bytesPerElement(after);
      !before.tensorflow && !after.tensorflow && std::abs(is - was) > 0.25 * std::max(was, is)) {
    caveats.push_back(fmt::format("An element was {} and is {}, so the rates count different things.", formatBytes(was),
                                  formatBytes(is)));
  }
  return caveats;
}

std::string headlineFor(const Difference& rate, const RateUnit& unit) {
  if (rate.before <= 0 || rate.after <= 0) {
    return "One of the runs gave no elements, so they cannot be compared.";
  }
  const std::string rates = fmt::format("{} against {}", unit.brief(rate.after), formatQuantity(rate.before));
  const double noise = 100 * rate.noise / rate.before;
  if (rate.isWithinNoise()) {
    return fmt::format("The difference of {:+.0f}% is within the noise of ±{:.0f}%: {}.", 100 * *rate.change(), noise,
                       rates);
  }
  return fmt::format("{:.2f}× as fast as the baseline ({:+.0f}%, with noise of ±{:.0f}%): {}.",
                     rate.after / rate.before, 100 * *rate.change(), noise, rates);
}

void describeStageChanges(const proto::Stage& before, const proto::Stage& after, const StageMatches& matches,
                          std::vector<std::string>& changes) {
  const std::string name = "“" + after.name() + "”";
  if (before.name() != after.name()) {
    changes.push_back(fmt::format("“{}” is now called {}.", before.name(), name));
  }
  if (before.bypassed() != after.bypassed()) {
    changes.push_back(name + (after.bypassed() ? " is bypassed." : " is no longer bypassed."));
  }
  if (!std::ranges::equal(before.inputs(), after.inputs(), {}, {},
                          [&](const std::string& id) { return matches.at(id); })) {
    changes.push_back(name + " has another input.");
  }
  std::set<std::string> arguments;
  for (const proto::Stage* stage : {&before, &after}) {
    for (const proto::Argument& argument : stage->arguments()) {
      arguments.insert(argument.name());
    }
  }
  for (const std::string& argument : arguments) {
    const auto sourceIn = [&](const proto::Stage& stage) {
      return findArgument(stage, argument) != nullptr ? withoutOrigins(findArgument(stage, argument)->source())
                                                      : "unset";
    };
    const std::string was = sourceIn(before);
    const std::string is = sourceIn(after);
    if (was != is) {
      changes.push_back((was + is).size() > 80 || (was + is).find('\n') != std::string::npos
                            ? fmt::format("{}: {} was edited.", name, argument)
                            : fmt::format("{}: {} was {} and is {}.", name, argument, was, is));
    }
  }
}

void describeOptionChanges(const google::protobuf::Message& before, const google::protobuf::Message& after,
                           std::vector<std::string>& changes) {
  std::map<std::string, FieldPath> settings;
  for (const auto* options : {&before, &after}) {
    for (const FieldPath& path : settingsOf(*options)) {
      settings[settingName(path)] = path;
    }
  }
  for (const auto& [name, path] : settings) {
    const std::string was = settingText(before, path);
    if (const std::string is = settingText(after, path); was != is) {
      changes.push_back(
          fmt::format("The option {} was {} and is {}.", name, was.empty() ? "unset" : was, is.empty() ? "unset" : is));
    }
  }
}

} // namespace

Comparison compareProfiles(const Profile& baseline, const Profile& current, const StageMatches& matches) {
  const SlicedRun before(baseline);
  const SlicedRun after(current);
  Comparison result{differenceOf(before, &Profile::elementsPerSecond, after, &Profile::elementsPerSecond)};
  std::set<const StageProfile*> matched;
  for (const StageProfile& stage : after.whole.stages) {
    result.stages.push_back(
        compareStage(before, *matched.insert(counterpartOf(stage, before.whole, matches)).first, after, &stage));
  }
  for (const StageProfile& stage : before.whole.stages) {
    if (!matched.contains(&stage)) {
      result.stages.push_back(compareStage(before, &stage, after, nullptr));
    }
  }
  result.headline = headlineFor(result.elementsPerSecond, rateUnitOf(current));
  result.caveats = caveatsFor(before.whole, after.whole);
  result.isAcrossEngines = baseline.tensorflow.has_value() != current.tensorflow.has_value();
  if (result.isAcrossEngines) {
    result.baselineTitle = baseline.tensorflow ? "TensorFlow" : "Built-in";
    result.currentTitle = current.tensorflow ? "TensorFlow" : "Built-in";
  }
  return result;
}

std::vector<std::string> describeChanges(const Document& before, const Document& after) {
  std::vector<std::string> changes;
  const StageMatches matches = matchStages(before, after);
  for (const proto::Stage& stage : after.stages()) {
    const proto::Stage* old = findDocumentStage(before, matches.at(stage.id()));
    if (old == nullptr) {
      changes.push_back(fmt::format("“{}” ({}) was added.", stage.name(), stage.op()));
    } else {
      describeStageChanges(*old, stage, matches, changes);
    }
  }
  for (const proto::Stage& stage : before.stages()) {
    if (std::ranges::count(matches, stage.id(), &StageMatches::value_type::second) == 0) {
      changes.push_back(fmt::format("“{}” ({}) was removed.", stage.name(), stage.op()));
    }
  }
  if (before.output() != (after.output().empty() ? "" : matches.at(after.output()))) {
    changes.emplace_back("Another stage feeds the training job.");
  }
  if (before.definitions() != after.definitions()) {
    changes.emplace_back("The definitions were edited.");
  }
  describeOptionChanges(before.options(), after.options(), changes);
  describeOptionChanges(before.run_options(), after.run_options(), changes);
  return changes;
}

} // namespace millrace
