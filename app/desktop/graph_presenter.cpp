#include "app/desktop/graph_presenter.h"

#include "engine/core/text.h"
#include "engine/pipeline/document_edits.h"
#include "engine/stages/registry.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include <QRegularExpression>

namespace millrace {

namespace {

QString functionSummary(const QString& source) {
  static const QRegularExpression definition(R"(^def\s+(\w+\s*\([^)]*\)))", QRegularExpression::MultilineOption);
  QString summary = source;
  for (const QRegularExpressionMatch& match : definition.globalMatch(source)) {
    summary = match.captured(1);
  }
  return summary;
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
      text = functionSummary(text);
    } else if (parameter.type == ParameterType::Files) {
      // Only a plain path has a file name to show; any other expression stands as it is.
      static const QRegularExpression plainPath(R"(^["'](?:[^"']*/)?([^"'/]+)["']$)");
      text = text.trimmed().replace(plainPath, "\\1");
    } else {
      text = titleOfIdentifier(parameter.name).toLower() + ' ' + text;
    }
    parts << text.left(120).remove("tf.data.").simplified();
  }
  return parts.join(" · ");
}

QString measuredSummary(const StageProfile& stage) {
  QString threads = stage.parallelism > 0 ? counted(stage.parallelism, "thread") : "sequential";
  if (stage.parallelism <= 1 && stage.bufferCapacity > 1) {
    threads = QString("holds %1").arg(stage.bufferCapacity);
  }
  return threads +
         (stage.latency.total() > 0 ? " · p50 " + toQString(formatDuration(stage.latency.percentile(0.5))) : "");
}

/// How many elements it gives or, if only reading them all would tell, what they are.
QString outputSummary(const Dataset& dataset) {
  if (dataset.cardinality() == unknownCardinality) {
    QString spec = toQString(dataset.spec().toString()).replace(QRegularExpression(R"((?<=[\d?]), (?=[\d?]))"), ",");
    return spec.startsWith('(') ? spec.mid(1).chopped(1) : spec;
  }
  return dataset.cardinality() == infiniteCardinality ? "endless" : counted(dataset.cardinality(), "element");
}

QStringList wireLabels(const ElementSpec& spec) {
  const QString full = toQString(spec.toString());
  QStringList types;
  for (const LeafSpec& leaf : spec.leaves) {
    types << toQString(leaf.kind == LeafSpec::Kind::Dataset ? "dataset" : dtypeName(leaf.dtype));
  }
  return {full, QString(full).remove(' '), types.join(", "), counted(types.size(), "tensor")};
}

void addHeat(CanvasNode& node, const std::string& id, const Workspace& workspace) {
  const Profile* profile = workspace.profiles.profile();
  const StageProfile* measured = profile != nullptr ? profile->findStage(id) : nullptr;
  if (measured == nullptr) {
    return;
  }
  double heat = 0;
  for (const StageProfile& stage : profile->stages) {
    if (stage.id == id || stage.enclosingId == id) {
      heat += stage.workShare;
      node.isHot = node.isHot || (stage.id == profile->verdict.bottleneckId && !profile->verdict.keepsUp);
    }
  }
  node.heat = heat;
  node.toolTip += '\n' + measuredSummary(*measured);
  // Where the time goes, how it is spent matters more than the arguments.
  if (heat >= 0.1 && !workspace.profiles.isStale()) {
    node.summary = measuredSummary(*measured);
  }
}

CanvasNode stageNode(const proto::Stage& stage, const Workspace& workspace) {
  const StageDescriptor* descriptor = findStage(stage.op());
  CanvasNode node{.id = toQString(stage.id()),
                  .name = toQString(stage.name()),
                  .kind = toQString(stage.op()),
                  .color = theme().faint,
                  .position = QPointF(stage.position().x(), stage.position().y()),
                  .inputPorts = stage.inputs_size(),
                  .wiredInputs = stage.inputs_size()};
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
  if (const PlannedStage* planned = workspace.checks.result().plan->findStage(stage.id());
      planned != nullptr && planned->dataset) {
    node.figure = outputSummary(*planned->dataset);
  }
  addHeat(node, stage.id(), workspace);
  if (const ProblemEntry* problem = workspace.problemOf(node.id)) {
    node.problem = problem->message.simplified();
    node.toolTip += '\n' + problem->message;
  }
  return node;
}

CanvasNode trainingJobNode(const Workspace& workspace) {
  const Document& document = workspace.document.document();
  const bool isWired = !document.output().empty();
  CanvasNode node{.id = toQString(trainingJobId),
                  .name = "Training job",
                  .kind = "elements/s",
                  .summary = isWired ? "Press F5 to measure how fast it is fed." : "Wire the last stage to this input.",
                  .toolTip =
                      "Takes one element for each training step. The stage wired to it is the pipeline’s output.",
                  .position = QPointF(document.output_position().x(), document.output_position().y()),
                  .inputPorts = 1,
                  .wiredInputs = isWired ? 1 : 0,
                  .isTrainingJob = true};
  if (const Profile* profile = workspace.profiles.profile(); isWired && profile != nullptr && profile->elements > 0) {
    const double rate = profile->elementsPerSecond();
    node.figure = rate >= 1e6   ? toQString(formatQuantity(rate / 1e6)) + 'M'
                  : rate >= 1e4 ? toQString(formatQuantity(rate / 1e3)) + 'k'
                                : toQString(formatQuantity(rate));
    node.isHot = profile->stepSeconds > 0 && !profile->verdict.keepsUp;
    node.summary = node.isHot                 ? "needs " + toQString(formatQuantity(1 / profile->stepSeconds))
                   : profile->verdict.keepsUp ? "hardly waits"
                                              : "with no training step";
  }
  return node;
}

} // namespace

CanvasGraph presentGraph(const Workspace& workspace) {
  const Document& document = workspace.document.document();
  CanvasGraph graph{.isHeatStale = workspace.profiles.isStale()};
  for (const proto::Stage* stage : stagesInOrder(document)) {
    graph.nodes.push_back(stageNode(*stage, workspace));
  }
  graph.nodes.push_back(trainingJobNode(workspace));
  for (const Wire& wire : wiresOf(document)) {
    const PlannedStage* from = workspace.checks.result().plan->findStage(wire.from);
    graph.wires.push_back({{toQString(wire.from), toQString(wire.to), wire.slot},
                           from != nullptr && from->dataset ? wireLabels(from->dataset->spec()) : QStringList()});
  }
  return graph;
}

} // namespace millrace
