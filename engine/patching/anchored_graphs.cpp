#include "engine/patching/anchored_graphs.h"

#include "engine/core/error.h"
#include "engine/runtime/op_names.h"
#include <map>

namespace millrace {

AnchoredGraphs::AnchoredGraphs(const Document& before, const Document& after) : before_(before), after_(after) {
  for (const proto::Stage& stage : before.stages()) {
    if (findDocumentStage(after, stage.id()) != nullptr) {
      anchors_.insert(stage.id());
    }
  }
  for (auto wrong = misplaced(); !wrong.empty(); wrong = misplaced()) {
    std::map<std::tuple<std::size_t, bool, bool>, std::string> byMerit;
    for (const proto::Stage& stage : before.stages()) {
      if (stage.inputs_size() == 1 && anchors_.erase(stage.id()) > 0) {
        byMerit.try_emplace({misplaced().size(), !wrong.contains(stage.id()), stage.op() != ops::map}, stage.id());
        anchors_.insert(stage.id());
      }
    }
    if (byMerit.empty()) {
      unsupported("it wires the datasets in another way");
    }
    anchors_.erase(byMerit.begin()->second);
  }
}

std::vector<AnchoredGraphs::Chain> AnchoredGraphs::chainsIn(const Document& document) const {
  std::vector<Chain> chains;
  for (const Wire& wire : wiresOf(document)) {
    if (isAnchor(wire.to) || isOutputNode(wire.to)) {
      Chain& chain = chains.emplace_back(wire.from, wire);
      while (!isAnchor(chain.from)) {
        const proto::Stage* stage = *chain.stages.insert(chain.stages.begin(), findDocumentStage(document, chain.from));
        if (stage->inputs_size() != 1) {
          unsupported("it adds or removes a source, or a stage that joins datasets");
        }
        chain.from = stage->inputs(0);
      }
    }
  }
  return chains;
}

std::multiset<std::string> AnchoredGraphs::misplaced() const {
  const std::vector<Chain> old = chainsIn(before_);
  std::multiset<std::string> ids;
  for (const Chain& chain : chainsIn(after_)) {
    if (std::ranges::none_of(old, [&](const Chain& other) {
          return other.from == chain.from && other.end.to == chain.end.to && other.end.slot == chain.end.slot;
        })) {
      ids.insert(chain.end.to);
    }
  }
  return ids;
}

} // namespace millrace
