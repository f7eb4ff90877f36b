#include "engine/document/groups.h"

#include "engine/document/outputs.h"
#include <algorithm>
#include <set>

namespace millrace {

std::map<std::string, std::string> foldedStages(const Document& document) {
  std::map<std::string, std::string> folded;
  // For each stage, what shows its readers; null stands for an output.
  std::map<std::string, std::set<const proto::Stage*>> readers;
  for (const proto::Output& output : outputsOf(document)) {
    readers[output.stage()].insert(nullptr);
  }
  const std::vector<const proto::Stage*> order = stagesInOrder(document);
  std::for_each(order.rbegin(), order.rend(), [&](const proto::Stage* stage) {
    const auto& own = readers[stage->id()];
    const proto::Stage* shown = own.size() == 1 ? *own.begin() : nullptr;
    if (shown != nullptr && !stage->group().empty() && shown->group() == stage->group() &&
        shown->source() == stage->source()) {
      folded[stage->id()] = shown->id();
    } else {
      shown = stage;
    }
    for (const std::string& input : stage->inputs()) {
      readers[input].insert(shown);
    }
  });
  return folded;
}

std::vector<const proto::Stage*> membersOfGroup(const Document& document, const std::string& id) {
  std::map<std::string, std::string> folded = foldedStages(document);
  std::vector<const proto::Stage*> members = stagesInOrder(document, id);
  std::erase_if(members, [&](const proto::Stage* stage) { return stage->id() != id && folded[stage->id()] != id; });
  return members;
}

Document withGroupsFolded(const Document& document) {
  const std::map<std::string, std::string> folded = foldedStages(document);
  std::map<std::string, std::vector<std::string>> inputs;
  for (const proto::Stage* stage : stagesInOrder(document)) {
    const std::string& shown = folded.contains(stage->id()) ? folded.at(stage->id()) : stage->id();
    std::ranges::copy_if(stage->inputs(), std::back_inserter(inputs[shown]),
                         [&](const std::string& input) { return !folded.contains(input); });
  }
  Document view = document;
  view.clear_stages();
  for (const proto::Stage& stage : document.stages()) {
    if (!folded.contains(stage.id())) {
      *(*view.add_stages() = stage).mutable_inputs() = {inputs[stage.id()].begin(), inputs[stage.id()].end()};
    }
  }
  return view;
}

std::pair<std::string, int> unfoldedInput(const Document& document, const std::string& id, int slot) {
  const std::map<std::string, std::string> folded = foldedStages(document);
  int passed = 0;
  for (const proto::Stage* member : id.empty() ? std::vector<const proto::Stage*>() : membersOfGroup(document, id)) {
    for (int own = 0; own < member->inputs_size(); ++own) {
      if (!folded.contains(member->inputs(own)) && passed++ == slot) {
        return {member->id(), own};
      }
    }
  }
  return {id, slot};
}

void ungroup(Document& document, const std::string& id) {
  const std::vector<const proto::Stage*> members = membersOfGroup(document, id);
  for (proto::Stage& stage : *document.mutable_stages()) {
    if (std::ranges::count(members, &stage) > 0) {
      stage.clear_group();
    }
  }
}

} // namespace millrace
