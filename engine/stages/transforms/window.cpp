#include "engine/stages/stages.h"
#include "engine/stages/transforms/element_list.h"

namespace millrace {

namespace {

std::int64_t windowSpan(const Dataset& dataset) {
  return addDims(multiplyDims(dataset.integer("size") - 1, dataset.integer("stride")), 1);
}
std::int64_t windowShift(const Dataset& dataset) { return dataset.integerOr("shift", dataset.integer("size")); }

class WindowIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    while (std::ssize(buffer_) < span_ && input().next(out)) {
      if (toSkip_ > 0) {
        --toSkip_;
      } else {
        buffer_.push_back(std::move(out));
      }
    }
    if (buffer_.empty() || (dataset().flag("drop_remainder") && std::ssize(buffer_) < span_)) {
      return false;
    }
    out = {.origin = buffer_.front().origin};
    for (std::size_t leaf = 0; leaf < sites_.size(); ++leaf) {
      std::vector<Tensor> values;
      for (std::size_t i = 0; i < buffer_.size(); i += stride_) {
        values.push_back(buffer_[i].components[leaf]);
      }
      out.components.push_back(makeElementList(*context().run, sites_[leaf], std::move(values)));
    }
    const std::int64_t dropped = std::min(shift_, std::ssize(buffer_));
    buffer_.erase(buffer_.begin(), buffer_.begin() + dropped);
    toSkip_ = shift_ - dropped;
    return true;
  }
  void transferFields(StateArchive& archive) override {
    archive.transferFitting(buffer_, dataset().input().spec());
    archive.transferUnbounded(toSkip_);
  }

  const std::int64_t span_ = windowSpan(dataset());
  const std::int64_t shift_ = windowShift(dataset());
  const std::int64_t stride_ = dataset().integer("stride");
  const std::vector<std::int64_t> sites_ = dataset().tensor("sites").integers();
  std::deque<Element> buffer_;
  std::int64_t toSkip_ = 0;
};

ElementSpec defineWindow(StageCall& stage) {
  ElementSpec windows = stage.input();
  std::vector<std::int64_t> sites;
  for (LeafSpec& leaf : windows.leaves) {
    const ElementSpec member{.leaves = {leaf}};
    sites.push_back(addElementListSite(member));
    leaf = datasetLeaf(member);
  }
  stage.bind("sites", {Tensor::vector(sites)});
  return windows;
}

std::int64_t windowCardinality(const Dataset& dataset) {
  const std::int64_t count = inputCardinality(dataset);
  const std::int64_t least = dataset.flag("drop_remainder") ? windowSpan(dataset) : 1;
  return count < 0 ? count : count < least ? 0 : (count - least) / windowShift(dataset) + 1;
}

} // namespace

StageDescriptor windowStage() {
  return {.op = "window",
          .title = "Window",
          .category = StageCategory::GroupAndOrder,
          .help = "Groups consecutive elements into small datasets.",
          .parameters = {inputParameter(),
                         {"size", ParameterType::Integer, "", "Elements per window.", 1, "8"},
                         {"shift", ParameterType::Integer, "None",
                          "How far each window starts after the last; the size if unset.", 1},
                         {"stride", ParameterType::Integer, "1", "The step between a window's elements.", 1},
                         dropRemainderParameter()},
          .flow = {.count = Count::Groups, .handling = Handling::Changes, .dependsOnPosition = true},
          .rawOps = "WindowDataset",
          .traits = {.passesShardSearch = true},
          .define = defineWindow,
          .cardinality = windowCardinality,
          .iterate = iterateWith<WindowIterator>};
}

} // namespace millrace
