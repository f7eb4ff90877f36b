#include "engine/script/numpy_arrays.h"

#include "engine/core/tensor_ops.h"
#include "engine/script/operators.h"
#include <numeric>

namespace millrace {

struct ArrayMemory {
  Tensor values;
  std::vector<std::weak_ptr<Symbol>> arrays;
  /// NumPy may have copied where one of them was made.
  bool mayBeCopied = false;
  std::int64_t itemsRewritten = 0;
};

struct ArrayView {
  /// This view's part of anything that has the memory's shape.
  Tensor of(const Tensor& whole) const { return parent ? toNumpyArray(pick(numpyValue(parent->of(whole)))) : whole; }

  std::shared_ptr<ArrayMemory> memory;
  std::shared_ptr<ArrayView> parent;
  std::function<Value(const Value&)> pick;
  bool isContiguous = true;
  int depth = 0;
};

namespace {

/// Each write copies the whole memory, so a long loop of small writes is left to real Python.
constexpr std::int64_t mostItemsRewritten = 200'000'000 / limits::divisor;

const std::shared_ptr<ArrayView>& viewOf(const Value& array) {
  const auto symbol = array.share<Symbol>();
  if (!symbol->view) {
    symbol->view = std::make_shared<ArrayView>(
        ArrayView{std::make_shared<ArrayMemory>(ArrayMemory{toNumpyArray(array), {symbol}})});
  }
  return symbol->view;
}

bool picksByArray(const Value& index) {
  return index.typeName() == "list" || (index.as<Symbol>() != nullptr && index.as<Symbol>()->shape.rank() > 0);
}

Value pickedItems(const Value& array, const Value& index) {
  if (!picksByArray(index)) {
    return asNumpy(invoke("Tensor.__getitem__", {array, index}));
  }
  return asNumpy(invoke(toOperand(index).dtype() == DType::Bool ? "tf.boolean_mask" : "tf.gather", {array, index}));
}

Value wholeArrayIndex() { return Value::record("slice", {{"start", {}}, {"stop", {}}, {"step", {}}}); }

} // namespace

DType commonArrayType(DType a, DType b) {
  if (a == b || a == DType::Bool || b == DType::Bool || std::max(a, b) > DType::Float64 ||
      (isFloating(a) == isFloating(b) && isUnsigned(a) == isUnsigned(b))) {
    return std::max(a, b);
  }
  const DType later = std::max(a, b);
  const DType earlier = std::min(a, b);
  if (isFloating(later)) {
    const std::int64_t size = itemSize(earlier);
    return std::max(later, size == 1 ? DType::Float16 : size == 2 ? DType::Float32 : DType::Float64);
  }
  const std::int64_t size = itemSize(later);
  return std::max(earlier, size == 1   ? DType::Int16
                           : size == 2 ? DType::Int32
                           : size == 4 ? DType::Int64
                                       : DType::Float64);
}

Value arrayView(const Value& array, ViewKind kind, const std::function<Value(const Value&)>& pick) {
  Value result = pick(array);
  if (!isNumpy(array) || !isNumpy(result) || result.as<Symbol>()->shape.isScalar()) {
    return result;
  }
  const std::shared_ptr<ArrayView>& parent = viewOf(array);
  ArrayMemory& memory = *parent->memory;
  const bool isDeep = parent->depth >= limits::scriptNesting;
  memory.mayBeCopied = memory.mayBeCopied || isDeep || (kind == ViewKind::Reshaped && !parent->isContiguous);
  result.as<Symbol>()->view =
      std::make_shared<ArrayView>(ArrayView{parent->memory, isDeep ? nullptr : parent, pick,
                                            parent->isContiguous && kind != ViewKind::Strided, parent->depth + 1});
  if (memory.arrays.size() == memory.arrays.capacity()) {
    std::erase_if(memory.arrays, [](const auto& other) { return other.expired(); });
    memory.arrays.reserve(2 * memory.arrays.size() + 8);
  }
  memory.arrays.push_back(result.share<Symbol>());
  return result;
}

Value arrayItem(const Value& array, const Value& index) {
  if (picksByArray(index)) {
    return pickedItems(array, index);
  }
  const bool takesRows = index.isNumber() || (index.isRecord("slice") && index.field("step").isNone());
  return arrayView(array, takesRows ? ViewKind::Rows : ViewKind::Strided,
                   [index](const Value& whole) { return pickedItems(whole, index); });
}

void setArrayItems(const Value& array, const Value& index, const Value& value) {
  const std::shared_ptr<ArrayView> view = viewOf(array);
  ArrayMemory& memory = *view->memory;
  const Tensor given = toNumpyArray(value);
  if (memory.mayBeCopied || std::max(memory.values.dtype(), given.dtype()) > DType::Float64) {
    unsupported("changing this NumPy array in place is not supported");
  }
  std::erase_if(memory.arrays, [](const auto& other) { return other.expired(); });
  constexpr std::int64_t itemsPerView = 1000;
  if (memory.itemsRewritten > mostItemsRewritten) {
    unsupported("so many changes to one NumPy array are not supported");
  }
  memory.itemsRewritten += memory.values.size() + itemsPerView * std::ssize(memory.arrays);

  Tensor places(DType::Int64, memory.values.shape());
  std::iota(places.data<std::int64_t>(), places.data<std::int64_t>() + places.size(), 0);
  places = toNumpyArray(pickedItems(numpyValue(view->of(places)), index));
  const Tensor written = toNumpyArray(
      invoke("tf.broadcast_to", {Operand(castTensor(given, memory.values.dtype())), shapeValue(places.shape())}));
  Tensor changed(memory.values.dtype(), memory.values.shape());
  changed.copyFrom(0, memory.values, 0, changed.size());
  for (std::int64_t i = 0; i < places.size(); ++i) {
    changed.copyFrom(places.data<std::int64_t>()[i], written, i, 1);
  }
  memory.values = changed;
  for (const Value& other : viewsSharedWith(*array.as<Symbol>())) {
    if (auto* symbol = other.as<Symbol>()) {
      symbol->constant = symbol->view->of(changed);
      symbol->recipe = nullptr;
    }
  }
}

void updateArray(std::string_view operation, const Value& array, const Value& value) {
  const Value result = binaryOperator(operation, array, value);
  if (!isNumpy(result)) {
    unsupported("changing a NumPy array in place by a tensor is not supported");
  }
  const Symbol& before = *array.as<Symbol>();
  const Symbol& after = *result.as<Symbol>();
  if (after.shape != before.shape || isFloating(after.dtype) != isFloating(before.dtype) ||
      isUnsigned(after.dtype) != isUnsigned(before.dtype)) {
    invalid("{}= gives {} {}, which does not fit into an array of {} {}", operation, after.dtype, after.shape,
            before.dtype, before.shape);
  }
  setArrayItems(array, wholeArrayIndex(), result);
}

std::vector<Value> viewsSharedWith(const Symbol& array) {
  std::vector<Value> views;
  for (std::size_t i = 0; array.view && i < array.view->memory->arrays.size(); ++i) {
    if (auto other = array.view->memory->arrays[i].lock()) {
      views.emplace_back(std::move(other));
    }
  }
  return views;
}

} // namespace millrace
