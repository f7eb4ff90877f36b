#include "engine/core/tensor_ops.h"
#include "engine/stages/stages.h"
#include "engine/stages/transforms/number_runs.h"

namespace millrace {

namespace {

std::int64_t rangeCardinality(const Dataset& dataset) {
  const std::int64_t step = dataset.integer("step");
  if (step == 0) {
    refuseArgument("step", "must not be 0");
  }
  const std::int64_t stop = dataset.integer("stop");
  if (stop == (step > 0 ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<std::int64_t>::min())) {
    return infiniteCardinality;
  }
  const auto distance = __extension__ static_cast<__int128>(stop) - dataset.integer("start");
  const auto count = (distance + step - (step > 0 ? 1 : -1)) / step;
  return count < 0                                          ? 0
         : count > std::numeric_limits<std::int64_t>::max() ? infiniteCardinality
                                                            : static_cast<std::int64_t>(count);
}

class RangeIterator final : public Iterator, public NumberRuns {
public:
  using Iterator::Iterator;

private:
  bool produce(Element& out) override {
    if (index_ == dataset().cardinality()) {
      return false;
    }
    Tensor& value = out.resetToSingle();
    value.setScalar(static_cast<std::int64_t>(start_ + step_ * index_++));
    if (dtype_ != DType::Int64) {
      value = castTensor(value, dtype_);
    }
    return true;
  }
  bool canGiveRuns() override { return dtype_ == DType::Int64; }
  std::span<std::uint64_t> nextRun(std::span<std::uint64_t> words) override {
    if (const std::int64_t left = dataset().cardinality() - index_; left >= 0 && left < std::ssize(words)) {
      words = words.first(left);
    }
    timeRunOfElements(*this, [&] {
      std::ranges::generate(words, [value = start_ + step_ * index_, step = step_]() mutable {
        return std::exchange(value, value + step);
      });
      return std::ssize(words);
    });
    index_ += std::ssize(words);
    return words;
  }
  void transferState(StateArchive& archive) override { archive(index_); }

  std::uint64_t start_ = dataset().integer("start");
  std::uint64_t step_ = dataset().integer("step");
  DType dtype_ = dataset().spec().leaves.front().dtype;
  std::int64_t index_ = 0;
};

Value endlessRange(const Value& start, const Value& step, const Value& dtype) {
  const bool descends = step.isNumber() && step.toInteger() < 0;
  return addStage(
      "range", {start, descends ? std::numeric_limits<std::int64_t>::min() : std::numeric_limits<std::int64_t>::max(),
                step, dtype});
}

} // namespace

StageDescriptor rangeStage() {
  return {.op = "range",
          .title = "Range",
          .category = StageCategory::Source,
          .help = "Counts from start up to, but not including, stop.",
          .functionNames = "tf.data.Dataset.range",
          .parameters = {{.name = "start",
                          .type = ParameterType::Integer,
                          .defaultText = "0",
                          .help = "The first number.",
                          .isPositionalOnly = true},
                         {.name = "stop",
                          .type = ParameterType::Integer,
                          .help = "The number to stop before.",
                          .initialText = "1000"},
                         {.name = "step",
                          .type = ParameterType::Integer,
                          .defaultText = "1",
                          .help = "Added each time.",
                          .isPositionalOnly = true},
                         {"output_type", ParameterType::Expression, "tf.int64", "The type of the numbers."}},
          .flow = {.count = Count::Makes, .handling = Handling::Changes},
          .rawOps = "RangeDataset",
          .define =
              [](StageCall& call) {
                return ElementSpec::single(numberTensor(0, call.call().dtype("output_type")).dtype());
              },
          .cardinality = rangeCardinality,
          .iterate = iterateWith<RangeIterator>};
}

StageDescriptor counterStage() {
  return {.op = "counter",
          .title = "Counter",
          .category = StageCategory::Source,
          .help = "Counts for ever.",
          .functionNames = "tf.data.Dataset.counter tf.data.experimental.Counter",
          .parameters = {{"start", ParameterType::Integer, "0", "The first number."},
                         {"step", ParameterType::Integer, "1", "Added each time."},
                         {"dtype", ParameterType::Expression, "tf.int64", "The type of the numbers."}},
          .flow = {.count = Count::Makes, .handling = Handling::Changes},
          .expand = [](Call& call) { return endlessRange(call["start"], call["step"], call["dtype"]); }};
}

StageDescriptor enumerateStage() {
  return {
      .op = "enumerate",
      .title = "Enumerate",
      .category = StageCategory::Transform,
      .help = "Pairs each element with its position.",
      .parameters = {inputParameter(), {"start", ParameterType::Integer, "0", "The position of the first element."}},
      .flow = {.count = Count::Keeps, .handling = Handling::Changes, .dependsOnPosition = true},
      .expand = [](Call& call) {
        return addStage("zip", {Value::tuple({endlessRange(call["start"], 1, DType::Int64), call["self"]})});
      }};
}

} // namespace millrace
