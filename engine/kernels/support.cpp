#include "engine/kernels/support.h"

namespace millrace {

Value mapValues(const Value& input, const std::function<Operand(const Operand&)>& step,
                std::optional<DType> preferred) {
  if (const auto* ragged = input.as<RaggedValue>()) {
    return ragged->withFlatValues(step(ragged->flatValues));
  }
  if (const auto* sparse = input.as<SparseValue>()) {
    return std::make_shared<SparseValue>(sparse->indices, step(sparse->values), sparse->denseShape, sparse->shape);
  }
  return step(toOperand(input, preferred));
}

Value mapStrings(Call& call, std::string_view name, const std::function<Operand(const Operand&)>& step) {
  return mapValues(
      call[name],
      [&](const Operand& strings) {
        if (strings.dtype() != DType::String) {
          invalid("{} must be string, not {} {}", name, strings.dtype(), strings.shape());
        }
        return step(strings);
      },
      DType::String);
}

Operand throughFloat32(const Operand& operand, const std::function<Operand(const Operand&)>& step) {
  if (operand.dtype() != DType::Float16) {
    return step(operand);
  }
  const Operand result = step(castOperand(operand, DType::Float32));
  return result.dtype() == DType::Float32 ? castOperand(result, DType::Float16) : result;
}

} // namespace millrace
