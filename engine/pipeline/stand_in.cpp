#include "engine/pipeline/stand_in.h"

#include "engine/runtime/op_names.h"
#include "engine/stages/stage_call.h"
#include <chrono>

namespace millrace {

namespace {

/// It counts as random, since Python may give anything, and so no rewrite takes it for a constant.
Operand opaque(const Operand& value, const Shape& shape, double seconds) {
  return emit(
      {value}, {value.dtype(), shape},
      [seconds](KernelCall& in) {
        // It works and does not sleep, because a profile counts only work.
        const auto start = std::chrono::steady_clock::now();
        while (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() < seconds) {
          checkStop(*in.evaluation().stop);
        }
        return in[0];
      },
      Purity::Random);
}

} // namespace

Value standInFor(const proto::Stage& stage, const std::vector<Value>& inputs, const ElementMaker& makeElement) {
  const double seconds = std::clamp(stage.stand_in().seconds(), 0.0, 1.0);
  const auto passAll = [](const Value& dataset, double cost) {
    return addStage(ops::filter, {dataset, Value::function([cost](const Arguments&) -> Value {
                                    return opaque(Tensor::scalar(true), {}, cost);
                                  })});
  };
  if (stage.op() == ops::filter && !inputs.empty()) {
    return passAll(inputs.front(), seconds);
  }
  const Value element = Value::function([&](const Arguments&) {
    return makeElement("like", Value::function([cost = seconds](const Arguments& given) mutable -> Value {
                         if (given.positional.size() != 2) {
                           invalid("like takes a value and a shape");
                         }
                         return opaque(toOperand(given.positional[0]), toShape(given.positional[1]),
                                       std::exchange(cost, 0));
                       }));
  });
  constexpr std::int64_t enoughToProfile = 100'000;
  const Value source = inputs.empty() ? addStage(ops::range, {0, enoughToProfile}) : inputs.front();
  return addStage(ops::map, {stage.op() == ops::map ? source : passAll(source, 0), element});
}

} // namespace millrace
