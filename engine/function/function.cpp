#include "engine/function/function.h"

namespace millrace {

void throwCancelled() { fail(ErrorCode::Cancelled, "the run was stopped"); }

std::vector<Tensor> KernelCall::takeRange(std::size_t first, std::size_t count) {
  std::vector<Tensor> tensors;
  tensors.reserve(count);
  for (std::size_t i = first; i < first + count; ++i) {
    tensors.push_back(take(i));
  }
  return tensors;
}

void Evaluator::run(Evaluation& evaluation) {
  for (std::size_t i = 0; i < captured_.size(); ++i) {
    slots_[function_.captureSlots[i]] = captured_[i];
  }
  NodeObserver* const observer = std::exchange(evaluation.observer, nullptr);
  for (const Node& node : function_.nodes) {
    KernelCall call(node.inputs, slots_.data(), function_.constants.data(), slots_.data() + node.firstOutput,
                    evaluation);
    try {
      node.kernel(call);
    } catch (Error& error) {
      if (error.position.file == nullptr && !node.name.empty() && error.code != ErrorCode::Cancelled) {
        error.message = fmt::format("{}: {}", node.name, error.message);
      }
      error.locate(node.position);
      throw;
    }
    if (observer != nullptr) {
      observer->afterNode(node);
    }
    // Freeing early lets the next kernel reuse memory that is still in cache.
    for (const NodeInput& input : node.inputs) {
      if (input.isLastUse && slots_[input.slot].owner()) {
        slots_[input.slot].setScalar(false);
      }
    }
  }
}

void Evaluator::transform(std::vector<Tensor>& values, Evaluation& evaluation) {
  std::move(values.begin(), values.end(), slots_.begin());
  run(evaluation);
  values.resize(function_.results.size());
  KernelCall results(function_.results, slots_.data(), function_.constants.data(), nullptr, evaluation);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (function_.results[i].isLastUse) {
      values[i] = std::move(slots_[function_.results[i].slot]);
    } else {
      values[i] = results[i];
    }
  }
}

const Tensor& Evaluator::inspect(const std::vector<Tensor>& arguments, Evaluation& evaluation) {
  std::copy(arguments.begin(), arguments.end(), slots_.begin());
  run(evaluation);
  const int slot = function_.results.front().slot;
  return slot < 0 ? function_.constants[~slot] : slots_[slot];
}

} // namespace millrace
