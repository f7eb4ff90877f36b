#include "engine/stages/stages.h"
#include "engine/stages/transforms/element_list.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

ElementSpec bindTensors(StageCall& call) {
  const FlatElement flat =
      call.call().converting("tensors", [&] { return flattenElement(call.call()["tensors"], ListsAre::Tensors); });
  call.bindElement("values", flat);
  return flat.spec;
}

class SlicesIterator final : public Iterator {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    if (row_ >= dataset().cardinality()) {
      return false;
    }
    extractRow(whole_, values_, row_++, out.components);
    out.origin = {};
    out.rowOrigins.reset();
    return true;
  }
  void transferState(StateArchive& archive) override {
    archive(row_);
    archive.require(row_ >= 0);
  }

  ElementSpec whole_ = batchedSpec(dataset().spec(), unknownDim);
  const std::vector<Tensor>& values_ = dataset().tensors("values");
  std::int64_t row_ = 0;
};

} // namespace

StageDescriptor fromTensorsStage() {
  return {.op = "from_tensors",
          .title = "One element",
          .category = StageCategory::Source,
          .help = "A dataset of one element.",
          .functionNames = "tf.data.Dataset.from_tensors",
          .parameters = {{.name = "tensors",
                          .type = ParameterType::Expression,
                          .help = "A tensor, or tuples and dicts of them.",
                          .initialText = "[1, 2, 3]"}},
          .flow = {.count = Count::Makes, .handling = Handling::Changes},
          .rawOps = "TensorDataset",
          .define = bindTensors,
          .cardinality = [](const Dataset&) -> std::int64_t { return 1; },
          .iterate = elementListStage().iterate};
}

StageDescriptor fromTensorSlicesStage() {
  return {.op = "from_tensor_slices",
          .title = "Tensor slices",
          .category = StageCategory::Source,
          .help = "One element for each row of in-memory tensors.",
          .functionNames = "tf.data.Dataset.from_tensor_slices",
          .parameters = {{.name = "tensors",
                          .type = ParameterType::Expression,
                          .help = "A tensor, or tuples and dicts of them, all with the same number of rows.",
                          .initialText = "[1, 2, 3]"}},
          .flow = {.count = Count::Makes, .handling = Handling::Changes},
          .rawOps = "TensorSliceDataset",
          .define = [](StageCall& call) { return unbatchedSpec(bindTensors(call)); },
          .cardinality =
              [](const Dataset& dataset) {
                return countRows(batchedSpec(dataset.spec(), unknownDim), dataset.tensors("values"));
              },
          .iterate = iterateWith<SlicesIterator>};
}

} // namespace millrace
