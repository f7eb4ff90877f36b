#include "app/desktop/workspace/pipeline_change.h"

#include "engine/core/text.h"
#include "engine/export/export_python.h"
#include "engine/script/not_imported.h"
#include "widgets/common/plain_text.h"

namespace millrace {

namespace {

std::vector<std::string> exportedLines(const Document& document, const std::filesystem::path& baseDirectory,
                                       const std::stop_token& stop) {
  Environment environment(baseDirectory);
  // A stage that cannot be exported still has its place in the listing.
  Document shown = document;
  for (proto::Stage& stage : *shown.mutable_stages()) {
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      argument.set_source(replacedAll(argument.source(), notImportedName, "only_in_the_program"));
    }
  }
  return linesOf(listPython(shown, planDocument(shown, environment, stop), baseDirectory).text);
}

std::vector<std::string> orderOfIds(const Document& document) {
  std::vector<std::string> ids;
  for (const proto::Stage* stage : stagesInOrder(document, document.output())) {
    ids.push_back(stage->id());
  }
  return ids;
}

/// The fewest stages whose moves explain the other order.
std::set<std::string> movedStageIds(const Document& before, const Document& after) {
  std::set<std::string> ids;
  for (const DiffLine& line : diffLines(orderOfIds(before), orderOfIds(after), 0)) {
    ids.insert(line.text);
  }
  return ids;
}

/// How the stage differs from its other version, in a few words; empty if its arguments are the same.
std::string argumentDifference(const proto::Stage& stage, const proto::Stage& other, bool isAfter) {
  std::set<std::string> names;
  for (const proto::Stage* version : {&stage, &other}) {
    for (const proto::Argument& argument : version->arguments()) {
      names.insert(argument.name());
    }
  }
  for (const std::string& name : names) {
    const auto sourceIn = [&](const proto::Stage& version) {
      const proto::Argument* argument = findArgument(version, name);
      return argument != nullptr ? argument->source() : "default";
    };
    if (sourceIn(stage) == sourceIn(other)) {
      continue;
    }
    if (name.ends_with("_func") || name == "predicate") {
      return isAfter ? "new function" : "old function";
    }
    if (name == "num_parallel_calls" || name == "num_parallel_reads") {
      if (findArgument(stage, name) == nullptr || findArgument(other, name) == nullptr) {
        return findArgument(stage, name) == nullptr ? "sequential" : "parallel";
      }
    }
    return titleOfIdentifier(name).toLower().toStdString() + ' ' +
           replacedAll(sourceIn(stage), "tf.data.AUTOTUNE", "auto");
  }
  return {};
}

/// Makes one stage of those from `first` up to `last`, so that the ones that change fit on a line.
void foldStages(std::vector<RewrittenStage>& graph, int first, int last) {
  if (last - first < 2) {
    return;
  }
  RewrittenStage& folded = graph[first];
  folded.name += "…";
  folded.op = fmt::format("{} stages", last - first);
  for (int index = first + 1; index < last; ++index) {
    std::ranges::copy_if(graph[index].inputs, std::back_inserter(folded.inputs),
                         [&](int input) { return input < first; });
  }
  graph.erase(graph.begin() + first + 1, graph.begin() + last);
  for (RewrittenStage& stage : graph) {
    for (int& input : stage.inputs) {
      input = input >= last ? input - (last - first - 1) : std::min(input, first);
    }
  }
}

/// Folds the stages at either end that are the same in both graphs.
void foldUnchangedEnds(std::vector<RewrittenStage>& before, std::vector<RewrittenStage>& after) {
  const auto isSame = [](const RewrittenStage& left, const RewrittenStage& right) {
    return left.stageIds == right.stageIds && left.op == right.op && left.detail.empty() && right.detail.empty();
  };
  const auto start =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end(), isSame).first - before.begin();
  const auto end =
      std::mismatch(before.rbegin(), before.rend() - start, after.rbegin(), after.rend() - start, isSame).first -
      before.rbegin();
  constexpr std::size_t mostOnALine = 6;
  if (std::max(before.size(), after.size()) <= mostOnALine ||
      (start + end == std::ssize(before) && start + end == std::ssize(after))) {
    return;
  }
  // A change of one stage leaves room for its neighbours.
  const int context = std::max(std::ssize(before), std::ssize(after)) - start - end == 1 ? 1 : 0;
  for (std::vector<RewrittenStage>* graph : {&before, &after}) {
    foldStages(*graph, static_cast<int>(std::ssize(*graph) - end) + context, static_cast<int>(graph->size()));
    foldStages(*graph, 0, static_cast<int>(start) - context);
  }
}

RewriteReport markedGraph(const Document& document, const Document& other, const std::set<std::string>& moved,
                          bool isAfter) {
  const std::vector<std::string> ids = orderOfIds(document);
  RewriteReport report;
  RewriteChange marks;
  for (const std::string& id : ids) {
    const proto::Stage& stage = *findDocumentStage(document, id);
    const proto::Stage* counterpart = findDocumentStage(other, id);
    RewrittenStage shown{.name = stage.name(), .op = stage.op(), .stageIds = {id}};
    for (const std::string& input : stage.inputs()) {
      shown.inputs.push_back(static_cast<int>(std::ranges::find(ids, input) - ids.begin()));
    }
    if (counterpart != nullptr) {
      shown.detail = argumentDifference(stage, *counterpart, isAfter);
      if (shown.detail.empty() && moved.contains(id)) {
        shown.detail = isAfter ? "moved" : "moves";
      }
    } else if (isAfter) {
      shown.detail = "added";
      shown.stageIds.clear();
    } else {
      shown.detail = "removed";
    }
    if (!shown.detail.empty() || counterpart->op() != stage.op()) {
      marks.stageIds.push_back(id);
    }
    report.graph.push_back(std::move(shown));
  }
  report.passes.push_back({.changes = {marks}});
  return report;
}

} // namespace

PipelineChange describeChange(const Document& before, const Document& after, const std::filesystem::path& baseDirectory,
                              const std::stop_token& stop) {
  const std::set<std::string> moved = movedStageIds(before, after);
  PipelineChange change{
      markedGraph(before, after, moved, false), markedGraph(after, before, moved, true),
      diffLines(exportedLines(before, baseDirectory, stop), exportedLines(after, baseDirectory, stop), 2)};
  foldUnchangedEnds(change.before.graph, change.after.graph);
  return change;
}

void adoptPipeline(Document& document, const Document& original, Document changed) {
  // Stages take each other's places, so it is each place that follows the user's move.
  const auto follow = [&](proto::Point& point) {
    const auto isHere = [&](const proto::Point& place) { return place.x() == point.x() && place.y() == point.y(); };
    const auto holder = std::ranges::find_if(original.stages(), isHere, &proto::Stage::position);
    if (holder != original.stages().end()) {
      point = findDocumentStage(document, holder->id())->position();
    } else if (isHere(original.output_position())) {
      point = document.output_position();
    }
    for (int i = 0; i < original.other_outputs_size() && holder == original.stages().end(); ++i) {
      if (isHere(original.other_outputs(i).position())) {
        point = document.other_outputs(i).position();
        break;
      }
    }
  };
  for (proto::Stage& stage : *changed.mutable_stages()) {
    follow(*stage.mutable_position());
    if (const proto::Stage* own = findDocumentStage(document, stage.id())) {
      stage.set_comment(own->comment());
    }
  }
  follow(*changed.mutable_output_position());
  for (proto::Output& output : *changed.mutable_other_outputs()) {
    follow(*output.mutable_position());
  }
  changed.set_description(document.description());
  changed.mutable_notes()->Swap(document.mutable_notes());
  changed.clear_simulation();
  if (document.has_simulation()) {
    *changed.mutable_simulation() = document.simulation();
  }
  document = std::move(changed);
}

} // namespace millrace
