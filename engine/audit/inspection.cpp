#include "engine/audit/inspection.h"

#include "engine/core/text.h"
#include "engine/function/listing.h"
#include "engine/runtime/op_names.h"

namespace millrace {

Inspection::Inspection(const Plan& checked, const Environment& environment, const AuditRequest& asked)
    : MistakeSearch(checked, environment, asked.graph), request(asked), quiet(environment.quiet()),
      sampler(checked, environment, asked.seconds, asked.graph.stop) {
  std::vector<InspectedOutput> named;
  for (const auto& [name, id] : plan.outputs) {
    if (const PlannedStage* stage = plan.findStage(id); stage != nullptr && stage->dataset) {
      named.push_back(
          {name.empty() ? "train" : name, stage->dataset, isHeldOutName(name), selectionOf(stage->dataset)});
    }
  }
  // A script's variables also hold the steps on the way to its outputs, and looks at them.
  const auto isOnTheWay = [&](const InspectedOutput& output) {
    return &output != named.data() && std::ranges::any_of(named, [&](const InspectedOutput& other) {
      return other.dataset == output.dataset ? &other < &output && !output.isHeldOut
                                             : std::ranges::count(stagesOf(other.dataset), output.dataset) > 0;
    });
  };
  for (const InspectedOutput& output : named) {
    const bool isLook = !output.isHeldOut && training() != nullptr &&
                        std::ranges::count(stagesOf(output.dataset), training()->dataset) > 0;
    if (!isOnTheWay(output) && !isLook) {
      outputs.push_back(output);
    }
  }
}

const InspectedOutput* Inspection::training() const {
  const auto trained = std::ranges::find(outputs, false, &InspectedOutput::isHeldOut);
  return trained != outputs.end() ? &*trained : nullptr;
}

std::vector<DatasetPtr> Inspection::trainingStages() const {
  return training() != nullptr ? stagesOf(training()->dataset) : std::vector<DatasetPtr>();
}

bool Inspection::canRead(const DatasetPtr& dataset, bool placesOnly) const {
  const auto isStandIn = [&](const Dataset& stage) { return plan.standIns.contains(stage.identity().id); };
  const auto holdsStandIn = [&](const DatasetPtr& stage) { return anyStageOf(stage, isStandIn); };
  return std::ranges::all_of(stagesOf(dataset), [&](const DatasetPtr& stage) {
    const bool keepsPlaces =
        isOp(*stage, ops::map) ||
        (!isStandIn(*stage) && (flowOf(*stage).handling == Handling::Passes || selectionOf(stage) != stage));
    return (placesOnly && keepsPlaces) || !holdsStandIn(stage);
  });
}

std::optional<std::int64_t> Inspection::countOf(const DatasetPtr& dataset) {
  if (dataset->cardinality() >= 0) {
    return dataset->cardinality();
  }
  if (neverEnds(*dataset) || !canRead(dataset, true)) {
    return std::nullopt;
  }
  DatasetPtr counted = dataset;
  while (counted->inputs().size() == 1 && flowOf(*counted).count == Count::Keeps) {
    counted = counted->inputs().front();
  }
  const Sample sample = sampler.read(counted, request.seconds / 10);
  return sample.isWhole ? std::optional(std::ssize(sample.sizes)) : std::nullopt;
}

void Inspection::readGiven(InspectedOutput& output, double seconds) {
  constexpr double mostShuffledBytes = 64 << 20;
  std::set<const StageSite*> late;
  for (DatasetPtr stage = output.dataset; stage != output.selection; stage = stage->inputs().front()) {
    late.insert(&stage->site());
  }
  std::map<const StageSite*, std::int64_t> buffers;
  for (const DatasetPtr& stage : stagesOf(output.dataset)) {
    if (isOp(*stage, ops::shuffle)) {
      const auto fitting =
          static_cast<std::int64_t>(mostShuffledBytes / std::max(sizes.elementBytes(stage).value_or(1), 1.0));
      const std::int64_t buffer = stage->integer("buffer_size");
      if ((buffer < 0 || buffer > fitting) && sizes.count(stage).value_or(1e18) > static_cast<double>(fitting)) {
        buffers[&stage->site()] = std::max<std::int64_t>(fitting, 1);
      }
    }
  }
  output.hasOwnOrder = buffers.empty();
  output.given = sampler.read(output.dataset, seconds, [&](const DatasetPtr& stage) {
    if (late.contains(&stage->site()) && (repeats(*stage) || isOp(*stage, ops::cache))) {
      return stage->inputs().front();
    }
    const auto buffer = buffers.find(&stage->site());
    return buffer != buffers.end() ? stage->withArgument("buffer_size", Tensor::scalar(buffer->second))
                                   : calls.watched(stage);
  });
  const std::size_t rows = output.given.rows.size();
  if (!output.given.failure.empty()) {
    report.notes.push_back(fmt::format("{} was read only up to an error: {}", output.name, output.given.failure));
  } else if (!output.given.isWhole) {
    report.notes.push_back(
        fmt::format("the values of {} were {}", output.name,
                    rows == 0 ? "not judged, as none came within the time and the memory"
                              : "judged on its first " + formatQuantity(static_cast<double>(rows)) + " rows"));
  }
}

void Inspection::readOutputs() {
  const double share = request.seconds / static_cast<double>(std::max<std::size_t>(outputs.size(), 1));
  for (std::size_t pass = 0; pass < 2 && outputs.size() > 1; ++pass) {
    for (InspectedOutput& output : outputs) {
      if (canRead(output.selection, true) && (pass == 0 || output.selected[0].isWhole)) {
        output.selected.at(pass) = sampler.read(output.selection, share * (pass == 0 ? 0.3 : 0.1));
      }
    }
  }
  for (InspectedOutput& output : outputs) {
    if (canRead(output.dataset)) {
      readGiven(output, share * 0.4);
    } else {
      report.notes.push_back(
          fmt::format("the values of {} were not judged, as only Python can make them", output.name));
    }
  }
}

Finding& Inspection::found(std::string kind, const Dataset& stage, std::string text, std::string evidence) {
  const auto same = std::ranges::find_if(report.findings, [&](const Finding& other) {
    return other.mistake.kind == kind && other.mistake.stageId == stage.identity().id;
  });
  // A remark must not hide a finding.
  if (same != report.findings.end() && !same->isRemark) {
    spare_ = {};
    return spare_;
  }
  Finding& finding = same != report.findings.end() ? *same : report.findings.emplace_back();
  return finding = {about(stage, {.kind = std::move(kind), .text = std::move(text)}), std::move(evidence),
                    sourceOf(stage.identity().id)};
}

std::string Inspection::sourceOf(const std::string& stageId) const {
  const PlannedStage* stage = plan.findStage(stageId);
  return stage != nullptr ? stage->source : "";
}

void Inspection::attempt(const std::string& subject, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    checkStop(request.graph.stop);
    report.notes.push_back(fmt::format("{} was not judged: {}", subject, error.message));
  }
}

DatasetPtr selectionOf(DatasetPtr stage) {
  const auto keepsExamples = [](const Dataset& one) {
    const Count count = flowOf(one).count;
    return one.inputs().size() == 1 && (count == Count::Keeps || count == Count::Repeats || count == Count::Splits ||
                                        count == Count::Regathers || isBatching(one));
  };
  while (keepsExamples(*stage)) {
    stage = stage->inputs().front();
  }
  return stage;
}

std::set<DatasetPtr> sourcesOf(const DatasetPtr& dataset) {
  std::set<DatasetPtr> sources;
  for (const DatasetPtr& stage : stagesOf(dataset)) {
    if (stage->inputs().empty() && !neverEnds(*stage) && stage->cardinality() < (std::int64_t{1} << 40)) {
      sources.insert(stage);
    }
  }
  return sources;
}

bool shareSource(const DatasetPtr& first, const DatasetPtr& second) {
  const std::set<DatasetPtr> sources = sourcesOf(first);
  return std::ranges::any_of(sourcesOf(second), [&](const DatasetPtr& source) { return sources.contains(source); });
}

bool anyStageOf(const DatasetPtr& dataset, const StageGraph::Test& test) {
  return std::ranges::any_of(stagesOf(dataset), [&](const DatasetPtr& stage) { return test(*stage); });
}

std::vector<TermPtr> callsOf(const Dataset& stage) {
  const Listing* listing =
      isOp(stage, ops::map) && stage.has("map_func") ? stage.function("map_func").listing.get() : nullptr;
  std::vector<TermPtr> terms = listing != nullptr && listing->result ? termsOf(*listing) : std::vector<TermPtr>();
  std::erase_if(terms, [](const TermPtr& term) { return !term->is(Term::Kind::Call); });
  return terms;
}

std::string shareText(std::size_t part, std::size_t whole) {
  return fmt::format("{} of {}", formatQuantity(static_cast<double>(part)), formatQuantity(static_cast<double>(whole)));
}

std::vector<std::string> examplesAmong(const Sample& sample, const std::function<bool(const SampledRow&)>& test) {
  std::vector<std::string> examples;
  for (auto row = sample.rows.begin(); row != sample.rows.end() && examples.size() < 3; ++row) {
    if (test(*row) && !row->describe().empty()) {
      examples.push_back(row->describe());
    }
  }
  return examples;
}

} // namespace millrace
