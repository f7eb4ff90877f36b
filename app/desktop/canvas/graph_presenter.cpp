#include "app/desktop/canvas/graph_presenter.h"

#include "app/desktop/canvas/inner_stages.h"
#include "app/desktop/workspace/banner_presenter.h"
#include "engine/core/text.h"
#include "engine/document/document_edits.h"
#include "engine/document/groups.h"
#include "engine/profile/rates.h"
#include "engine/runtime/op_names.h"
#include "engine/script/unfinished_code.h"
#include "engine/stages/registry.h"
#include "widgets/canvas/canvas_geometry.h"
#include "widgets/charts/shown_run.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QRegularExpression>

namespace millrace {

namespace {

QString functionSummary(std::string_view source) {
  std::string_view summary = source;
  for (const BoundName& bound : boundNamesOf(source)) {
    summary = bound.kind == BoundName::Kind::Function && bound.isTopLevel ? bound.source : summary;
  }
  return toQString(summary);
}

/// Only a plain path has a file name to show; any other expression stands as it is.
QString filesSummary(std::string_view source) {
  const QString name = toQString(plainStringIn(source).value_or("")).section('/', -1);
  return name.isEmpty() ? toQString(source) : name;
}

/// The arguments that are set, in a few words.
QString argumentsSummary(const proto::Stage& stage, const StageDescriptor& descriptor) {
  QStringList parts;
  for (const StageParameter& parameter : descriptor.parameters) {
    const proto::Argument* argument = findArgument(stage, parameter.name);
    if (argument == nullptr) {
      continue;
    }
    QString text = toQString(argument->source());
    if (parameter.type == ParameterType::Function) {
      text = functionSummary(argument->source());
    } else if (parameter.type == ParameterType::Files) {
      text = filesSummary(argument->source());
    } else {
      text = titleOfIdentifier(parameter.name).toLower() + ' ' + text;
    }
    parts << text.left(120).remove("tf.data.").simplified();
  }
  return parts.join(" · ");
}

bool wasMadeParallel(const proto::Stage& drawn, const StageProfile& stage) {
  const proto::Argument* calls = findArgument(drawn, "num_parallel_calls");
  return (stage.op == ops::map || stage.op == ops::filter) && (stage.isAutotuned || stage.parallelism > 1) &&
         (calls == nullptr || trimmed(calls->source()) == "None");
}

QString measuredSummary(const proto::Stage& drawn, const StageProfile& stage) {
  if (wasMadeParallel(drawn, stage)) {
    return "made parallel · " + counted(stage.parallelism, "thread");
  }
  const QString tuned = stage.isAutotuned ? "auto → " : "";
  QString threads = stage.parallelism > 0 ? tuned + counted(stage.parallelism, "thread") : "sequential";
  if (!stage.hasLiveParallelism && stage.fusedInto.empty() && stage.bufferCapacity > 0) {
    threads = tuned + QString("holds %1").arg(stage.bufferCapacity);
  }
  return threads +
         (stage.latency.total() > 0 ? " · p50 " + toQString(formatDuration(stage.latency.percentile(0.5))) : "");
}

/// Without the spaces within shapes.
QString compactType(const std::string& type) {
  static const QRegularExpression spaceInShape(R"((?<=[\d?]), (?=[\d?]))");
  return toQString(type).replace(spaceInShape, ",");
}

/// How many elements it gives or, if only reading them all would tell, what they are.
QString outputSummary(const Dataset& dataset) {
  if (dataset.cardinality() == unknownCardinality) {
    const QString spec = compactType(dataset.spec().toString());
    return spec.startsWith('(') ? spec.mid(1).chopped(1) : spec;
  }
  return dataset.cardinality() == infiniteCardinality ? "endless" : counted(dataset.cardinality(), "element");
}

void labelWire(CanvasWire& wire, const Dataset& dataset) {
  constexpr qsizetype mostLines = 4;
  const ElementSpec& spec = dataset.spec();
  const std::string type = spec.toString();
  wire.labels = {toQString(type), toQString(type).remove(' ')};
  for (std::size_t i = 0; i < spec.leaves.size(); ++i) {
    const QStringList lines = compactType(spec.leaves[i].toString()).replace(" [", "\n[").split('\n');
    const qsizetype left = std::ssize(spec.leaves) - i;
    if (i > 0 && wire.stackedLabel.size() + lines.size() + (left > 1 ? 1 : 0) > mostLines) {
      wire.stackedLabel << QString("and %1 more").arg(left);
      break;
    }
    wire.stackedLabel << lines;
  }
  const std::int64_t count = dataset.cardinality();
  wire.count = count == unknownCardinality    ? "× ?"
               : count == infiniteCardinality ? "× ∞"
                                              : "× " + QLocale(QLocale::English).toString(qint64{count});
}

QStringList flowOfWire(const StageProfile& source, double seconds) {
  const auto elements = static_cast<double>(source.elements);
  QStringList lines = {toQString(formatQuantity(elements / seconds)) + "/s"};
  if (source.bytes > 0) {
    lines << toQString(formatBytes(static_cast<double>(source.bytes) / elements));
  }
  return lines;
}

/// What is known about one stage, gathered in one pass so that a long pipeline needs no searching.
struct StageFacts {
  const Dataset* dataset = nullptr;
  const StageProfile* measured = nullptr;
  double heat = 0;
  bool isHot = false;
  std::vector<const ProblemEntry*> problems;
};

std::map<std::string, StageFacts> gatherFacts(const Workspace& workspace) {
  std::map<std::string, StageFacts> facts;
  for (const PlannedStage& stage : workspace.checks.result().checked->stages) {
    facts[stage.id].dataset = stage.dataset.get();
  }
  for (const ProblemEntry& problem : workspace.problems()) {
    if (!problem.isRemark) {
      facts[problem.stageId.toStdString()].problems.push_back(&problem);
    }
  }
  if (const Profile* profile = workspace.profiles.shownPart()) {
    const Verdict& verdict = shownVerdict(workspace.profiles);
    for (const StageProfile& stage : profile->stages) {
      facts[stage.id].measured = &stage;
      StageFacts& holder = facts[stage.enclosingId.empty() ? stage.id : outermostIdOf(*profile, stage.id)];
      holder.heat += stage.workShare;
      holder.isHot = holder.isHot || (stage.id == verdict.bottleneckId && !verdict.keepsUp);
    }
  }
  return facts;
}

void addHeat(CanvasNode& node, const proto::Stage& stage, const StageFacts& facts, bool isStale) {
  node.heat = facts.heat;
  node.isHot = facts.isHot;
  const QString measured = measuredSummary(stage, *facts.measured);
  // After an edit, the stage as drawn says nothing about the one that was measured.
  node.toolTip += '\n' + (isStale ? "Its share of the work was measured before the last edit." : measured);
  if (!isStale && wasMadeParallel(stage, *facts.measured)) {
    node.toolTip += "\nIt is written as sequential, but a rewrite runs it in parallel, as in TensorFlow.";
  }
  if (!isStale && !facts.measured->fusedInto.empty()) {
    node.toolTip += "\nFused with “" + toQString(facts.measured->fusedInto) + "”.";
  }
  // Where the time goes, how it is spent matters more than the arguments.
  if (facts.heat >= 0.1 && !isStale) {
    node.summary = measured;
  }
}

CanvasNode stageNode(const proto::Stage& stage, const StageFacts& facts, bool isStale) {
  const StageDescriptor* descriptor = findStage(stage.op());
  CanvasNode node{.id = toQString(stage.id()),
                  .name = toQString(stage.name()),
                  .kind = toQString(stage.op()),
                  .color = theme().faint,
                  .position = QPointF(stage.position().x(), stage.position().y()),
                  .inputPorts = stage.inputs_size(),
                  .wiredInputs = stage.inputs_size(),
                  .isBypassed = stage.bypassed()};
  if (descriptor != nullptr) {
    const InputCount count = inputCountOf(*descriptor);
    node.kind = toQString(descriptor->title);
    node.color = categoryColor(static_cast<int>(descriptor->category));
    node.summary = argumentsSummary(stage, *descriptor);
    node.inputPorts = std::max(std::clamp(node.wiredInputs + 1, count.least, count.most), node.wiredInputs);
  }
  node.toolTip = (node.name + " (" + node.kind + ")\n" + node.summary).trimmed();
  if (node.summary.isEmpty() && descriptor != nullptr) {
    node.summary = toQString(descriptor->help);
  }
  if (facts.dataset != nullptr) {
    node.figure = outputSummary(*facts.dataset);
  }
  if (node.isBypassed) {
    node.toolTip += "\nBypassed: its input passes through unchanged. B restores it.";
  } else if (facts.measured != nullptr) {
    addHeat(node, stage, facts, isStale);
  }
  if (stage.stand_in().needs_python()) {
    node.kind = "Python only";
  }
  if (!stage.source().empty()) {
    node.summary.prepend(toQString(stage.source()) + " · ");
    node.toolTip += "\nFrom " + toQString(stage.source());
  }
  for (const ProblemEntry* problem : facts.problems) {
    QString& shown = problem->isWarning ? node.warning : node.problem;
    shown = shown.isEmpty() ? problem->message.simplified() : shown;
    node.toolTip += '\n' + problem->message;
  }
  return node;
}

/// One node for the stages of a library call, which it lists when it is open. `shown` has the inputs from outside.
CanvasNode groupNode(const proto::Stage& shown, const std::vector<CanvasNode>& members) {
  CanvasNode node{.id = members.back().id,
                  .name = toQString(shown.group()),
                  .summary = toQString(shown.source()) + " · " + counted(std::ssize(members), "stage"),
                  .figure = members.back().figure,
                  .toolTip = toQString(shown.group() + "\nFrom " + shown.source()),
                  .color = members.front().color,
                  .position = members.back().position,
                  .inputPorts = shown.inputs_size(),
                  .wiredInputs = shown.inputs_size()};
  for (const CanvasNode& member : members) {
    node.inner.push_back(
        {member.name.section(" in " + node.name, 0, 0), member.kind, member.color, member.heat, {}, 0, member.id});
    node.heat = member.heat ? node.heat.value_or(0) + member.heat.value_or(0) : node.heat;
    node.isHot = node.isHot || member.isHot;
    node.problem = node.problem.isEmpty() ? member.problem : node.problem;
    node.warning = node.warning.isEmpty() ? member.warning : node.warning;
  }
  return node;
}

/// The run that is shown may have been of another output.
bool wasProfiled(const Profile& profile, const Document& document, const proto::Output& output) {
  const auto last =
      std::ranges::find_if(profile.stages.rbegin(), profile.stages.rend(), [&](const StageProfile& stage) {
        return std::ranges::count(outputsOf(document), stage.id, &proto::Output::stage) > 0;
      });
  return last != profile.stages.rend() ? last->id == output.stage() : output.stage() == document.output();
}

CanvasNode outputNode(const Workspace& workspace, const proto::Output& output, bool isFirst) {
  const bool isWired = !output.stage().empty();
  CanvasNode node{
      .id = toQString(isFirst ? std::string(trainingJobId) : outputNodeId(output.name())),
      .name = isFirst ? "Training job" : toQString(output.name()),
      .kind = "Output",
      .summary = !isWired  ? "Wire the last stage to this input."
                 : isFirst ? "Press F5 to measure how fast it is fed."
                           : "Choose it in the toolbar to measure it.",
      .toolTip = isFirst ? "Takes one element for each training step. The stage wired to it is the pipeline’s output."
                         : "A further dataset of the program, which the export builds too.",
      .position = QPointF(output.position().x(), output.position().y()),
      .inputPorts = 1,
      .wiredInputs = isWired ? 1 : 0,
      .isTrainingJob = true};
  if (const Profile* profile = workspace.profiles.shownPart();
      isWired && profile != nullptr && profile->elements > 0 &&
      wasProfiled(*profile, workspace.document.document(), output)) {
    const double rate = profile->elementsPerSecond();
    node.kind = toQString(rateUnitOf(*profile).perSecond());
    node.figure = rate >= 1e6   ? toQString(formatQuantity(rate / 1e6)) + 'M'
                  : rate >= 1e4 ? toQString(formatQuantity(rate / 1e3)) + 'k'
                                : toQString(formatQuantity(rate));
    const bool keepsUp = shownVerdict(workspace.profiles).keepsUp;
    node.isHot = profile->stepSeconds > 0 && !keepsUp;
    node.summary = node.isHot ? "needs " + toQString(formatQuantity(1 / profile->stepSeconds))
                   : keepsUp  ? "hardly waits"
                              : "with no training step";
  }
  return node;
}

} // namespace

CanvasGraph presentGraph(const Workspace& workspace, const QSet<QString>& openStages) {
  const Document& document = workspace.document.document();
  auto facts = gatherFacts(workspace);
  auto inner = presentInnerStages(document, *workspace.checks.result().plan, workspace.profiles.shownPart());
  CanvasGraph graph{.isHeatStale = workspace.profiles.isStale()};
  const std::map<std::string, std::string> folded = foldedStages(document);
  const Document shown = folded.empty() ? Document() : withGroupsFolded(document);
  std::map<std::string, std::vector<CanvasNode>> groups;
  for (const proto::Stage* stage : stagesInOrder(document)) {
    CanvasNode node = stageNode(*stage, facts[stage->id()], graph.isHeatStale);
    if (folded.contains(stage->id())) {
      groups[folded.at(stage->id())].push_back(std::move(node));
      continue;
    }
    if (const auto group = groups.find(stage->id()); group != groups.end()) {
      group->second.push_back(node);
      node = groupNode(*findDocumentStage(shown, stage->id()), group->second);
    } else if (const auto found = inner.find(stage->id()); found != inner.end()) {
      node.inner = std::move(found->second);
    }
    node.isOpen = !node.inner.empty() && openStages.contains(node.id);
    graph.addNode(std::move(node));
  }
  for (bool isFirst = true; const proto::Output& output : outputsOf(document)) {
    graph.addNode(outputNode(workspace, output, std::exchange(isFirst, false)));
  }
  std::set<std::string> labelled;
  for (const Wire& wire : wiresOf(folded.empty() ? document : shown)) {
    graph.wires.push_back({{toQString(wire.from), toQString(wire.to), wire.slot}});
    // The wires of a fork carry the same, and their labels would lie on each other.
    if (const StageFacts& source = facts[wire.from]; source.dataset != nullptr && labelled.insert(wire.from).second) {
      labelWire(graph.wires.back(), *source.dataset);
      if (source.measured != nullptr && source.measured->elements > 0 && !graph.isHeatStale) {
        graph.wires.back().flow = flowOfWire(*source.measured, workspace.profiles.shownPart()->seconds);
      }
    }
  }
  for (const proto::Note& note : document.notes()) {
    graph.notes.push_back({toQString(note.id()),
                           toQString(note.text()),
                           {QPointF(note.position().x(), note.position().y()),
                            QSizeF(note.size().x(), note.size().y()).expandedTo(leastNoteSize)}});
  }
  makeRoomForOpenNodes(graph);
  return graph;
}

} // namespace millrace
