#include "engine/profile/tensorflow_costs.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

struct CostRow {
  /// Separated by spaces.
  std::string_view names;
  double microseconds;
  double builtinMicroseconds;
  double workFactor;
};

#include "engine/profile/tensorflow_costs.inc"
#include "engine/runtime/op_names.h"

constexpr double microsecond = 1e-6;

/// The first row stands for every name that no row has.
const CostRow& rowFor(std::span<const CostRow> rows, std::string_view name) {
  const auto found = std::ranges::find_if(
      rows, [&](const CostRow& row) { return std::ranges::count(splitText(row.names, ' '), name) > 0; });
  return found != rows.end() ? *found : rows.front();
}

bool isPlainArithmetic(const CostRow& row) { return &row == functionCosts.data(); }

const CostRow& rowOfNode(const Node& node, const Function& function) {
  const CostRow& row = rowFor(functionCosts, replacedAll(node.name, "stateless_", ""));
  const bool broadcasts = node.inputs.size() == 2 && std::ranges::any_of(node.inputs, [&](const NodeInput& input) {
                            return input.slot < 0 && function.constants[~input.slot].size() > 1 &&
                                   isFloating(function.constants[~input.slot].dtype());
                          });
  return isPlainArithmetic(row) && broadcasts ? rowFor(functionCosts, "broadcast") : row;
}

/// One call of a library function may leave several nodes, of which only the last feeds no other.
bool feedsSameCall(const Node& node, std::span<const Node> later) {
  for (const Node& next : later) {
    if (next.name != node.name || next.position.line != node.position.line ||
        next.position.column != node.position.column) {
      break;
    }
    if (std::ranges::any_of(next.inputs, [&](const NodeInput& input) {
          return input.slot >= node.firstOutput && input.slot < node.firstOutput + node.outputCount;
        })) {
      return true;
    }
  }
  return false;
}

/// The mean factor of the nodes on `line`, or of all nodes if it is null.
std::optional<double> meanFactor(const std::vector<const Function*>& functions, const LineCost* line) {
  // Lines are timed and nodes are not. Plain arithmetic seldom matters beside the decoding or parsing on its line.
  constexpr double plainWeight = 0.1;
  double sum = 0;
  double weights = 0;
  for (const Function* function : functions) {
    for (const Node& node : function->nodes) {
      if (line == nullptr ||
          (node.position.line == line->line && node.position.file != nullptr && *node.position.file == line->source)) {
        const CostRow& row = rowOfNode(node, *function);
        const double weight = isPlainArithmetic(row) ? plainWeight : 1;
        sum += weight * row.workFactor;
        weights += weight;
      }
    }
  }
  return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

} // namespace

const TensorFlowOverheads& tensorFlowOverheads() {
  static constexpr TensorFlowOverheads overheads = {
      sequentialCallMicroseconds * microsecond, parallelCallMicroseconds * microsecond,
      fusedCallMicroseconds * microsecond,      componentMicroseconds * microsecond,
      openingMicroseconds * microsecond,        handOverMicroseconds * microsecond,
      wakingHandOverMicroseconds * microsecond, interleavedHandOverMicroseconds * microsecond,
      consumerMicroseconds * microsecond};
  return overheads;
}

TensorFlowCost costOfStage(const StageDescriptor& stage, bool readsCompressed) {
  const Count count = stage.flow.count;
  const std::string_view like = stage.traits.isReader     ? "tfrecord"
                                : count == Count::Gathers ? "batch"
                                : count == Count::Expands ? "flat_map"
                                : count == Count::Splits  ? "unbatch"
                                                          : "take";
  const CostRow& own = rowFor(stageCosts, readsCompressed && stage.op == ops::tfrecord ? "compressed" : stage.op);
  const CostRow& row = &own != stageCosts.data() ? own : rowFor(stageCosts, like);
  return {row.microseconds * microsecond, row.builtinMicroseconds * microsecond, row.workFactor};
}

TensorFlowCost costOfOps(const Function& function) {
  double microseconds = 0;
  double builtinMicroseconds = 0;
  for (std::span<const Node> rest = function.nodes; !rest.empty(); rest = rest.subspan(1)) {
    const CostRow& row = rowOfNode(rest.front(), function);
    if (isPlainArithmetic(row) || !feedsSameCall(rest.front(), rest.subspan(1))) {
      microseconds += row.microseconds;
      builtinMicroseconds += row.builtinMicroseconds;
    }
    const int moreOutputs = std::max(rest.front().outputCount - 1, 0);
    microseconds += outputMicroseconds * moreOutputs;
    builtinMicroseconds += builtinOutputMicroseconds * moreOutputs;
  }
  return {microseconds * microsecond, builtinMicroseconds * microsecond};
}

double workFactorOf(const std::vector<const Function*>& functions, const std::vector<LineCost>& lines) {
  const double overall = meanFactor(functions, nullptr).value_or(1);
  double factor = overall;
  for (const LineCost& line : lines) {
    factor += line.share * (meanFactor(functions, &line).value_or(overall) - overall);
  }
  return factor;
}

} // namespace millrace
