#include "engine/stages/stages.h"
#include <cmath>

namespace millrace {

namespace {

class ChoosingIterator final : public Iterator {
public:
  explicit ChoosingIterator(const IteratorContext& context) : Iterator(context) {
    for (std::size_t i = 0; i + 1 < dataset().inputs().size(); ++i) {
      inputs_.push_back(openInput(i));
    }
  }

private:
  bool produce(Element& out) override {
    while (std::any_of(inputs_.begin(), inputs_.end(), [](const IteratorPtr& input) { return input != nullptr; }) &&
           choices_->next(out)) {
      const std::int64_t choice = out.components.front().integer();
      if (choice < 0 || choice >= std::ssize(inputs_)) {
        invalid("the choice {} is out of range for {} datasets", choice, inputs_.size());
      }
      if (inputs_[choice] && inputs_[choice]->next(out)) {
        return true;
      }
      if (dataset().flag("stop_on_empty_dataset")) {
        return false;
      }
      inputs_[choice] = nullptr;
    }
    return false;
  }
  void transferState(StateArchive& archive) override {
    choices_->transfer(archive);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      transferInput(archive, inputs_[i], i);
    }
  }

  IteratorPtr choices_ = open(dataset().inputs().back());
  std::vector<IteratorPtr> inputs_;
};

ElementSpec defineChoose(StageCall& call) {
  if (!ElementSpec::single(DType::Int64).relaxedWith(call.inputSpecs().back())) {
    refuseArgument("choice_dataset",
                   fmt::format("must give int64 scalars, not {}", call.inputSpecs().back().toString()));
  }
  return commonSpec(std::span(call.inputSpecs()).first(call.inputSpecs().size() - 1));
}

/// TensorFlow calls it endless if any input is, although the choices or an exhausted input can end it.
std::int64_t chooseCardinality(const Dataset& dataset) {
  const auto isEndless = [](const DatasetPtr& input) { return input->cardinality() == infiniteCardinality; };
  return std::any_of(dataset.inputs().begin(), dataset.inputs().end() - 1, isEndless) ? infiniteCardinality
                                                                                      : unknownCardinality;
}

/// Running totals of the weights, rounded as TensorFlow's multinomial rounds them.
std::vector<double> cumulativeWeights(const std::vector<float>& weights) {
  const double largest = std::log(*std::max_element(weights.begin(), weights.end()));
  std::vector<double> totals;
  totals.reserve(weights.size());
  for (const float weight : weights) {
    totals.push_back((totals.empty() ? 0 : totals.back()) + std::exp(double{std::log(weight)} - largest));
  }
  return totals;
}

Value expandSample(Call& call) {
  const std::vector<Value> all = call.converting("datasets", [&] { return call["datasets"].items(); });
  if (call["weights"].as<DatasetValue>() != nullptr) {
    unsupported("weights given as a dataset are not supported");
  }
  const Operand given = call.has("weights") ? call.tensor("weights", DType::Float32)
                                            : Operand(Tensor::vector(std::vector<float>(all.size(), 1)));
  if (given.constant() == nullptr || given.constant()->size() != std::ssize(all)) {
    refuseArgument("weights", fmt::format("must be {} constant numbers, one for each dataset", all.size()));
  }
  std::vector<Value> datasets;
  std::vector<float> weights;
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    if (const auto weight = static_cast<float>(given.constant()->numberAt(i)); weight > 0) {
      datasets.push_back(all[i]);
      weights.push_back(weight);
    }
  }
  if (datasets.empty()) {
    invalid("at least one dataset with a weight above 0 is needed");
  }
  call.accept({"seed", "stop_on_empty_dataset", "rerandomize_each_iteration"});
  if (datasets.size() == 1) {
    return datasets.front();
  }

  const Value pick = Value::function([totals = cumulativeWeights(weights)](const Arguments& seed) -> Value {
    return emit({toOperand(seed.positional[0])}, {DType::Int64, {}}, [totals](KernelCall& in) {
      const double target =
          PhiloxStream::stateless(in[0].integerAt(0), in[0].integerAt(1)).uniformDouble() * totals.back();
      return Tensor::scalar<std::int64_t>(std::upper_bound(totals.begin(), totals.end(), target) - totals.begin());
    });
  });
  const Value choices = addStage(
      "map", {addStage("batch", {addStage("random", {call["seed"], call["rerandomize_each_iteration"]}), 2}), pick});
  return addStage("choose_from_datasets", {Value::list(datasets), choices, call["stop_on_empty_dataset"]});
}

} // namespace

StageDescriptor chooseFromDatasetsStage() {
  return {
      .op = "choose_from_datasets",
      .title = "Choose",
      .category = StageCategory::Combine,
      .help = "Takes each element from the input that the last input names.",
      .functionNames = "tf.data.Dataset.choose_from_datasets tf.data.experimental.choose_from_datasets",
      .parameters = {{"datasets", ParameterType::Inputs, "",
                      "The datasets to choose among; all inputs but the last if unset."},
                     {"choice_dataset", ParameterType::Input, "", "Gives the position of the dataset to read next."},
                     {"stop_on_empty_dataset", ParameterType::Flag, "True", "End when a chosen dataset is exhausted."}},
      .flow = {.count = Count::Chooses,
               .handling = Handling::Passes,
               .order = Order::Mixes,
               .dependsOnPosition = true,
               .canFail = true},
      .rawOps = "DirectedInterleaveDataset",
      .traits = {.takesName = false},
      .define = defineChoose,
      .cardinality = chooseCardinality,
      .iterate = iterateWith<ChoosingIterator>};
}

StageDescriptor sampleFromDatasetsStage() {
  return {
      .op = "sample_from_datasets",
      .title = "Sample",
      .category = StageCategory::Combine,
      .help = "Takes each element from an input chosen at random.",
      .functionNames = "tf.data.Dataset.sample_from_datasets tf.data.experimental.sample_from_datasets",
      .parameters = {{"datasets", ParameterType::Inputs, "", "The datasets to choose among; all inputs if unset."},
                     {"weights", ParameterType::Expression, "None", "How likely each dataset is; equal if unset."},
                     seedParameter(),
                     {"stop_on_empty_dataset", ParameterType::Flag, "False", "End when a chosen dataset is exhausted."},
                     rerandomizeParameter()},
      .flow = {.count = Count::Chooses,
               .handling = Handling::Passes,
               .order = Order::Shuffles,
               .dependsOnPosition = true,
               .draws = true},
      .traits = {.takesName = false},
      .expand = expandSample};
}

} // namespace millrace
