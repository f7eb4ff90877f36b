#include "engine/stages/stages.h"

namespace millrace {

namespace {

class ConcatenateIterator final : public Iterator {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    if (current_->next(out)) {
      return true;
    }
    if (std::exchange(isOnSecond_, true)) {
      return false;
    }
    // Opened only now, as in TensorFlow, which decides the pass that a shared shuffle is on.
    current_ = openInput(1);
    return current_->next(out);
  }
  void transferState(StateArchive& archive) override {
    archive(isOnSecond_);
    transferInput(archive, current_, isOnSecond_ ? 1 : 0);
    archive.require(current_ != nullptr);
  }

  IteratorPtr current_ = openInput(0);
  bool isOnSecond_ = false;
};

std::int64_t concatenateCardinality(const Dataset& dataset) {
  const std::int64_t first = dataset.inputs()[0]->cardinality();
  const std::int64_t second = dataset.inputs()[1]->cardinality();
  return first == infiniteCardinality || second == infiniteCardinality ? infiniteCardinality
         : first < 0 || second < 0 || first > INT64_MAX - second       ? unknownCardinality
                                                                       : first + second;
}

} // namespace

ElementSpec commonSpec(std::span<const ElementSpec> specs) {
  ElementSpec common = specs.front();
  for (const ElementSpec& spec : specs) {
    const auto relaxed = common.relaxedWith(spec);
    if (!relaxed) {
      invalid("the inputs must have the same types, but one gives {} and another {}", specs.front().toString(),
              spec.toString());
    }
    common = *relaxed;
  }
  return common;
}

StageDescriptor concatenateStage() {
  return {.op = "concatenate",
          .title = "Concatenate",
          .category = StageCategory::Combine,
          .help = "Reads one dataset, then another.",
          .parameters = {inputParameter(), {"dataset", ParameterType::Input, "", "The dataset to read second."}},
          .flow = {.count = Count::Chains, .handling = Handling::Passes},
          .rawOps = "ConcatenateDataset",
          .traits = {.passesShardSearch = true},
          .define = [](StageCall& call) { return commonSpec(call.inputSpecs()); },
          .cardinality = concatenateCardinality,
          .iterate = iterateWith<ConcatenateIterator>};
}

} // namespace millrace
