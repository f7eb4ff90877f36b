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
    program.steps_.push_back(
        {kernel->step, wordFor(node.inputs.front()), wordFor(node.inputs.back()), node.firstOutput});
  }
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    program.results_.emplace_back(wordFor(function.results[i]), function.resultSpec.leaves[i].dtype);
  }
  return program;
}

} // namespace millrace
