#include "engine/stages/stages.h"
#include "engine/stages/transforms/batch_builder.h"
#include "engine/stages/transforms/drought.h"
#include "engine/stages/transforms/rows.h"

namespace millrace {

namespace {

class UnbatchIterator : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

protected:
  bool produce(Element& out) override {
    while (row_ >= rowCount_) {
      row_ = rowCount_ = 0;
      if (drought_.hasFailed() || !input().next(batch_)) {
        return false;
      }
      rowCount_ = countRows(batchSpec_, batch_.components);
      if (rowCount_ > 0) {
        drought_.noteElement();
      } else {
        drought_.noteDrop(context(), Drought::Kind::Empty);
      }
    }
    extractRow(batchSpec_, batch_.components, row_, out.components);
    out.origin = batch_.originOfRow(row_++);
    out.rowOrigins.reset();
    return true;
  }
  void transferFields(StateArchive& archive) override {
    archive(row_, rowCount_);
    if (row_ < rowCount_) {
      archive.transferFitting(batch_, batchSpec_);
      archive.require(row_ >= 0 && rowCount_ == countRows(batchSpec_, batch_.components));
    }
  }

private:
  const ElementSpec& batchSpec_ = dataset().input().spec();
  Element batch_;
  std::int64_t row_ = 0;
  std::int64_t rowCount_ = 0;
  Drought drought_;
};

class RebatchIterator final : public UnbatchIterator {
public:
  using UnbatchIterator::UnbatchIterator;

private:
  bool produce(Element& out) override {
    const std::int64_t size = sizes_[batches_++ % sizes_.size()];
    builder_.start(size);
    while (builder_.rows() < size && UnbatchIterator::produce(out)) {
      builder_.add(out.components, out.origin);
    }
    if (builder_.rows() == 0 || (builder_.rows() < size && dataset().flag("drop_remainder"))) {
      return false;
    }
    builder_.finish(out);
    return true;
  }
  void transferFields(StateArchive& archive) override {
    UnbatchIterator::transferFields(archive);
    archive(batches_);
  }

  const std::vector<std::int64_t> sizes_ = dataset().tensor("batch_size").integers();
  BatchBuilder builder_{dataset().spec()};
  std::size_t batches_ = 0;
};

std::int64_t unbatchCardinality(const Dataset& dataset) {
  const std::int64_t count = inputCardinality(dataset);
  std::int64_t rows = unknownDim;
  for (const LeafSpec& leaf : dataset.input().spec().leaves) {
    rows = std::max(rows, leaf.shape.dim(0));
  }
  std::int64_t total = 0;
  return count < 0 ? count : rows < 0 || __builtin_mul_overflow(count, rows, &total) ? unknownCardinality : total;
}

ElementSpec defineRebatch(StageCall& stage) {
  const std::vector<std::int64_t> sizes = stage.call().integers("batch_size");
  const auto [smallest, largest] = std::minmax_element(sizes.begin(), sizes.end());
  if (sizes.empty() || *smallest < 1) {
    refuseArgument("batch_size", "must be one or more numbers of at least 1");
  }
  stage.bind("batch_size", {Tensor::vector(sizes)});
  const ElementSpec row = unbatchedSpec(stage.input());
  const std::int64_t before = stage.input().leaves.empty() ? unknownDim : stage.input().leaves.front().shape.dim(0);
  const bool alwaysFull = stage.known("drop_remainder") > 0 || (before > 0 && before % *smallest == 0);
  return batchedSpec(row, alwaysFull && *smallest == *largest ? *smallest : unknownDim);
}

} // namespace

StageDescriptor unbatchStage() {
  return {.op = "unbatch",
          .title = "Unbatch",
          .category = StageCategory::GroupAndOrder,
          .help = "Splits each element into its rows.",
          .parameters = {inputParameter()},
          .flow = {.count = Count::Splits, .handling = Handling::Changes, .canFail = true},
          .rawOps = "UnbatchDataset",
          .traits = {.passesShardSearch = true, .version1Transformation = "unbatch"},
          .define = [](StageCall& call) { return unbatchedSpec(call.input()); },
          .cardinality = unbatchCardinality,
          .iterate = iterateWith<UnbatchIterator>};
}

StageDescriptor rebatchStage() {
  return {
      .op = "rebatch",
      .title = "Rebatch",
      .category = StageCategory::GroupAndOrder,
      .help = "Regroups the rows of batches into batches of another size.",
      .parameters = {inputParameter(),
                     {.name = "batch_size",
                      .type = ParameterType::Expression,
                      .help = "A size, or a list of sizes to use in turn.",
                      .initialText = "32"},
                     dropRemainderParameter()},
      .flow = {.count = Count::Regathers, .handling = Handling::Changes, .dependsOnPosition = true, .canFail = true},
      .rawOps = "RebatchDataset RebatchDatasetV2",
      .traits = {.passesShardSearch = true, .isAfterVersion1 = true},
      .define = defineRebatch,
      .iterate = iterateWith<RebatchIterator>};
}

} // namespace millrace
