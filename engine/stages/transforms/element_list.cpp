#include "engine/stages/transforms/element_list.h"

#include "engine/runtime/spec_check.h"
#include "engine/stages/stage_call.h"

namespace millrace {

namespace {

class ElementListIterator final : public Iterator {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    if (index_ >= dataset().cardinality()) {
      return false;
    }
    const std::int64_t width = std::ssize(dataset().spec().leaves);
    const auto first = values_.begin() + width * index_++;
    out = {.components = {first, first + width}};
    return true;
  }
  void transferState(StateArchive& archive) override {
    archive(index_);
    archive.require(index_ >= 0);
  }

  const std::vector<Tensor>& values_ = dataset().tensors("values");
  std::int64_t index_ = 0;
};

} // namespace

const StageDescriptor& elementListStage() {
  static const StageDescriptor stage = {.op = "element_list",
                                        .category = StageCategory::Source,
                                        .flow = {.count = Count::Makes, .handling = Handling::Changes},
                                        .cardinality =
                                            [](const Dataset& dataset) {
                                              return std::ssize(dataset.tensors("values")) /
                                                     std::max<std::int64_t>(std::ssize(dataset.spec().leaves), 1);
                                            },
                                        .iterate = iterateWith<ElementListIterator>};
  return stage;
}

std::int64_t addElementListSite(const ElementSpec& spec) {
  const auto site = PipelineTrace::current().addSite(elementListStage(), spec);
  site->arguments = {{.name = "values"}};
  site->couldMake = [spec](const std::vector<DatasetPtr>& inputs, const std::vector<StageArgument>& arguments) {
    return inputs.empty() && areElementsOf(spec, arguments.front().values);
  };
  return site->ordinal;
}

Tensor makeElementList(const RunContext& run, std::int64_t site, std::vector<Tensor> values) {
  return Tensor::variant(std::make_shared<Dataset>(run.sites().sites.at(site), std::vector<DatasetPtr>(),
                                                   std::vector<StageArgument>{{"values", std::move(values)}}));
}

LeafSpec datasetLeaf(const ElementSpec& spec) {
  return {.kind = LeafSpec::Kind::Dataset, .element = std::make_shared<ElementSpec>(spec)};
}

} // namespace millrace
