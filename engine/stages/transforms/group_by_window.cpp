#include "engine/runtime/spec_check.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/element_list.h"

namespace millrace {

namespace {

class GroupByWindowIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  struct Group {
    std::int64_t missing = 0;
    std::vector<Tensor> values;
  };

  bool produce(Element& out) override {
    while (!current_ || !current_->next(out)) {
      current_ = nullptr;
      const auto full = fillAnyGroup(out);
      if (full == groups_.end()) {
        return false;
      }
      auto node = groups_.extract(full);
      Element call{.components = {Tensor::scalar(node.key()), makeElementList(*context().run, dataset().integer("site"),
                                                                              std::move(node.mapped().values))}};
      reduce_.transform(call, calls_++);
      current_ = open(Dataset::fromTensor(call.components.front()));
    }
    return true;
  }

  /// At the end of the input, the group with the least key.
  std::map<std::int64_t, Group>::iterator fillAnyGroup(Element& element) {
    while (input().next(element)) {
      const std::int64_t key = key_.inspect(element, calls_++).integer();
      auto group = groups_.find(key);
      if (group == groups_.end()) {
        const std::int64_t size = size_.inspect({.components = {Tensor::scalar(key)}}, calls_++).integer();
        if (size < 1) {
          invalid("the window size must be at least 1, not {}", size);
        }
        group = groups_.emplace(key, Group{size}).first;
      }
      std::move(element.components.begin(), element.components.end(), std::back_inserter(group->second.values));
      if (--group->second.missing == 0) {
        return group;
      }
    }
    return groups_.begin();
  }

  void transferFields(StateArchive& archive) override {
    std::vector<std::uint64_t> keys;
    keys.reserve(groups_.size());
    for (const auto& [key, group] : groups_) {
      keys.push_back(key);
    }
    archive(keys, calls_);
    for (const std::uint64_t key : keys) {
      Group& group = groups_[static_cast<std::int64_t>(key)];
      archive.transferUnbounded(group.missing);
      archive(group.values);
      archive.require(!archive.isRestoring() ||
                      (group.missing > 0 && areElementsOf(dataset().input().spec(), group.values)));
    }
    transferOpened(archive, current_);
  }

  FunctionCaller key_{context(), "key_func"};
  FunctionCaller size_{context(), "window_size_func"};
  FunctionCaller reduce_{context(), "reduce_func"};
  std::map<std::int64_t, Group> groups_;
  IteratorPtr current_;
  std::int64_t calls_ = 0;
};

ElementSpec defineGroupByWindow(StageCall& stage) {
  Call& call = stage.call();
  if (call.has("window_size") == call.has("window_size_func")) {
    invalid("give either window_size or window_size_func");
  }
  const ElementSpec key = ElementSpec::single(DType::Int64);
  stage.bindScalarFunction("key_func", DType::Int64);
  stage.bindClosure("window_size_func", traceClosure({key}, [&](const std::vector<Value>& values) {
                      return flattenElement(toOperand(call.has("window_size")
                                                          ? call["window_size"]
                                                          : call["window_size_func"].call({values})),
                                            ListsAre::Tuples);
                    }));
  stage.bind("site", {Tensor::scalar(addElementListSite(stage.input()))});
  const Closure reduce =
      traceClosure({key, {.leaves = {datasetLeaf(stage.input())}}}, [&](const std::vector<Value>& values) {
        return flattenElement(call["reduce_func"].call({values}), ListsAre::Tuples);
      });
  return requireDatasetResult(stage.bindClosure("reduce_func", reduce), "reduce_func");
}

} // namespace

StageDescriptor groupByWindowStage() {
  return {
      .op = "group_by_window",
      .title = "Group by key",
      .category = StageCategory::GroupAndOrder,
      .help = "Collects elements by key, and turns each full group into elements.",
      .parameters = {inputParameter(),
                     functionParameter("key_func", "Takes the parts of an element and returns an int64 key.",
                                       "lambda *element: 0"),
                     functionParameter("reduce_func", "Takes a key and its group as a dataset, and returns a dataset.",
                                       "lambda key, group: group.batch(32)"),
                     {"window_size", ParameterType::Integer, "None", "Elements per group.", 1, "32"},
                     {"window_size_func", ParameterType::Function, "None",
                      "Takes a key and returns its group's size."}},
      .flow = {.count = Count::Groups,
               .handling = Handling::Changes,
               .order = Order::Mixes,
               .buffering = Buffering::Some,
               .dependsOnPosition = true,
               .canFail = true},
      .rawOps = "GroupByWindowDataset",
      .traits = {.version1Transformation = "group_by_window"},
      .define = defineGroupByWindow,
      .iterate = iterateWith<GroupByWindowIterator>};
}

} // namespace millrace
