#include "engine/stages/stages.h"

namespace millrace {

namespace {

class ZipIterator final : public Iterator {
public:
  explicit ZipIterator(const IteratorContext& context) : Iterator(context) {
    for (std::size_t i = 0; i < dataset().inputs().size(); ++i) {
      inputs_.push_back(openInput(i));
    }
  }

private:
  bool produce(Element& out) override {
    out.components.clear();
    out.origin = {};
    out.rowOrigins.reset();
    // After an error the other inputs still advance, so that they stay in step.
    std::exception_ptr failure;
    bool complete = true;
    for (std::size_t i = 0; i < inputs_.size() && complete; ++i) {
      try {
        complete = inputs_[i]->next(part_);
      } catch (const Error&) {
        checkStop(context().stop);
        failure = failure ? failure : std::current_exception();
        continue;
      }
      std::move(part_.components.begin(), part_.components.end(), std::back_inserter(out.components));
      if (out.origin.file == nullptr) {
        out.origin = part_.origin;
        out.rowOrigins = part_.rowOrigins;
      }
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
    return complete;
  }
  void transferState(StateArchive& archive) override {
    for (const IteratorPtr& input : inputs_) {
      input->transfer(archive);
    }
  }

  std::vector<IteratorPtr> inputs_;
  Element part_;
};

void graftSpecs(Structure& structure, const ElementSpec*& next) {
  if (structure.kind == Structure::Kind::Leaf) {
    structure = (next++)->structure;
    return;
  }
  for (Structure& child : structure.children) {
    graftSpecs(child, next);
  }
}

ElementSpec defineZip(StageCall& call) {
  ElementSpec zipped{call.inputStructure(), ElementSpec::tupleOf(call.inputSpecs()).leaves};
  const ElementSpec* next = call.inputSpecs().data();
  graftSpecs(zipped.structure, next);
  return zipped;
}

std::int64_t zipCardinality(const Dataset& dataset) {
  std::int64_t shortest = infiniteCardinality;
  for (const DatasetPtr& input : dataset.inputs()) {
    const std::int64_t count = input->cardinality();
    if (count == unknownCardinality) {
      return count;
    }
    if (count >= 0 && (shortest < 0 || count < shortest)) {
      shortest = count;
    }
  }
  return shortest;
}

} // namespace

StageDescriptor zipStage() {
  return {.op = "zip",
          .title = "Zip",
          .category = StageCategory::Combine,
          .help = "Pairs up the elements of several datasets, until the shortest ends.",
          .functionNames = "tf.data.Dataset.zip",
          .parameters = {{"datasets", ParameterType::Inputs, "",
                          "How to nest inputs[0], inputs[1] and so on; a tuple of all if unset."}},
          .flow = {.count = Count::Pairs, .handling = Handling::Changes, .dependsOnPosition = true},
          .rawOps = "ZipDataset",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = defineZip,
          .cardinality = zipCardinality,
          .iterate = iterateWith<ZipIterator>};
}

} // namespace millrace
