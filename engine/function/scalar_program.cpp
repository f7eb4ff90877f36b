#include "engine/function/scalar_program.h"

namespace millrace {

namespace {

std::uint64_t wordOf(const Tensor& scalar) {
  std::uint64_t word = 0;
  std::memcpy(&word, scalar.raw(), sizeof word);
  return word;
}

bool holdsSingleNumbers(const ElementSpec& spec) {
  return std::ranges::all_of(spec.leaves, [](const LeafSpec& leaf) {
    return leaf.kind == LeafSpec::Kind::Tensor && leaf.shape.isScalar() && leaf.dtype < DType::String;
  });
}

} // namespace

void ScalarKernel::operator()(KernelCall& in) const {
  const std::uint64_t result = step(wordOf(in[0]), wordOf(in[in.size() - 1]));
  in.output().setUnsetScalar(resultType);
  std::memcpy(in.output().raw(), &result, sizeof result);
}

std::optional<ScalarProgram> ScalarProgram::of(const Function& function, const ElementSpec& input) {
  if (!holdsSingleNumbers(input) || !holdsSingleNumbers(function.resultSpec) || !function.captureSlots.empty()) {
    return std::nullopt;
  }
  ScalarProgram program;
  program.argumentCount_ = static_cast<int>(input.leaves.size());
  program.slotCount_ = function.slotCount;
  program.words_.resize(function.slotCount);
  std::ranges::transform(function.constants, std::back_inserter(program.words_), wordOf);
  const auto wordFor = [&](const NodeInput& from) {
    return from.slot < 0 ? function.slotCount + ~from.slot : from.slot;
  };
  for (const Node& node : function.nodes) {
    const auto* kernel = node.kernel.target<ScalarKernel>();
    if (kernel == nullptr) {
      return std::nullopt;
    }
    const int left = wordFor(node.inputs.front());
    program.steps_.push_back({kernel->step, left, wordFor(node.inputs.back()), node.firstOutput,
                              !program.steps_.empty() && program.steps_.back().result == left});
  }
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    program.results_.emplace_back(wordFor(function.results[i]), function.resultSpec.leaves[i].dtype);
  }
  return program;
}

bool ScalarProgram::suitsRuns() const {
  // Only a right operand makes a step fail: a divisor of zero, or a negative exponent of an integer.
  try {
    for (const Step& step : steps_) {
      for (const std::uint64_t right : {std::uint64_t{0}, ~std::uint64_t{0}}) {
        step.apply(1, step.right < slotCount_ ? right : words_[step.right]);
      }
    }
  } catch (const Error&) {
    return false;
  }
  return argumentCount_ == 1 && results_.size() == 1;
}

std::span<const std::uint64_t> ScalarProgram::runEach(std::span<const std::uint64_t> arguments) {
  const std::size_t count = arguments.size();
  columns_.resize(words_.size());
  for (std::size_t word = 0; word < words_.size(); ++word) {
    columns_[word].resize(std::max(count, columns_[word].size()), words_[word]);
  }
  std::ranges::copy(arguments, columns_.front().begin());
  for (const Step& step : steps_) {
    std::transform(columns_[step.left].data(), columns_[step.left].data() + count, columns_[step.right].data(),
                   columns_[step.result].data(), step.apply);
  }
  return std::span(columns_[results_.front().first]).first(count);
}

} // namespace millrace
