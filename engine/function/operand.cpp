#include "engine/function/operand.h"

#include "engine/core/strings_builder.h"
#include "engine/core/tensor_ops.h"
#include "engine/function/nest.h"
#include "engine/function/scalar_program.h"

namespace millrace {

namespace {

constexpr std::int64_t mostKnownItems = 16;

/// The scalars of nested Python lists.
class LiteralScan {
public:
  /// False if a tensor is among them.
  bool scan(const Value& value, int depth) {
    if (const auto* sequence = value.as<Sequence>()) {
      if (depth == shape.rank() && leaves.empty()) {
        shape.append(std::ssize(sequence->items));
      }
      if (depth >= shape.rank() || shape[depth] != std::ssize(sequence->items)) {
        return isUneven(value);
      }
      return std::all_of(value.items().begin(), value.items().end(),
                         [&](const Value& item) { return scan(item, depth + 1); });
    }
    if (value.as<Symbol>() != nullptr) {
      return false;
    }
    if (value.as<RaggedValue>() != nullptr || value.as<SparseValue>() != nullptr) {
      unsupported("a {} is not supported here; make it dense first", value.typeName());
    }
    if (!value.isNumber() && value.as<Text>() == nullptr) {
      value.failOnType("a value that converts to a tensor");
    }
    if (leaves.size() == limits::scriptItems) {
      fail(ErrorCode::ResourceExhausted, "nested lists are past the limit of {} items in all", limits::scriptItems);
    }
    leaves.push_back(&value);
    return depth == shape.rank() || isUneven(value);
  }

  Shape shape;
  std::vector<const Value*> leaves;

private:
  static bool isUneven(const Value& value) {
    invalid("a list whose rows differ in length is not a tensor (at {}); use tf.ragged.constant",
            value.repr().substr(0, 40));
  }
};

DType naturalType(const std::vector<const Value*>& leaves) {
  DType dtype = leaves.empty() ? DType::Float32 : DType::Bool;
  for (const Value* leaf : leaves) {
    if ((leaf->as<Text>() != nullptr) != (leaves.front()->as<Text>() != nullptr)) {
      invalid("a list that mixes strings and numbers is not a tensor; use a tuple");
    }
    const auto* integer = leaf->get<std::int64_t>();
    dtype = std::max(dtype, integer != nullptr ? (std::in_range<std::int32_t>(*integer) ? DType::Int32 : DType::Int64)
                            : leaf->get<double>() != nullptr ? DType::Float32
                            : leaf->isNumber()               ? DType::Bool
                                                             : DType::String);
  }
  return dtype;
}

bool convertsQuietly(DType from, DType to) {
  return isFloating(to) || to == DType::Complex64 ? isInteger(from) || isFloating(from)
                                                  : isInteger(to) && isInteger(from);
}

Tensor literalTensor(const LiteralScan& literal, std::optional<DType> preferred) {
  const DType natural = naturalType(literal.leaves);
  const DType dtype =
      preferred && (literal.leaves.empty() || convertsQuietly(natural, *preferred)) ? *preferred : natural;
  if (dtype == DType::String) {
    StringsBuilder strings;
    for (const Value* leaf : literal.leaves) {
      Trace::current().notePossiblePath(*leaf->as<Text>());
      strings.add(leaf->as<Text>()->text);
    }
    return strings.finish(literal.shape);
  }
  Tensor wide(isFloating(natural) ? DType::Float64 : DType::Int64, literal.shape);
  for (std::size_t i = 0; i < literal.leaves.size(); ++i) {
    if (isFloating(natural)) {
      wide.data<double>()[i] = literal.leaves[i]->toNumber();
    } else {
      wide.data<std::int64_t>()[i] = literal.leaves[i]->toInteger();
    }
  }
  return castTensor(wide, dtype);
}

std::optional<DType> firstTensorType(const std::vector<Value>& values, bool countNumpy) {
  const NestingGuard guard(values.size());
  for (const Value& value : values) {
    if (const auto* symbol = value.as<Symbol>(); symbol != nullptr && (countNumpy || !symbol->isNumpy)) {
      return symbol->dtype;
    }
    if (const auto* sequence = value.as<Sequence>()) {
      if (const auto dtype = firstTensorType(sequence->items, countNumpy)) {
        return dtype;
      }
    }
  }
  return std::nullopt;
}

} // namespace

std::string Symbol::repr() const {
  if (!constant || dtype >= DType::Variant || dtype == DType::Complex64 || constant->size() > 64) {
    return fmt::format("a tensor ({} {})", dtype, shape);
  }
  const std::string values = pythonValue(*constant, isNumpy ? Text::Kind::Str : Text::Kind::Bytes).repr();
  return isNumpy ? values : fmt::format("tf.Tensor({}, shape={}, dtype={})", values, shapeValue(shape).repr(), dtype);
}

Operand::Operand(Tensor constant) : symbol_(std::make_shared<Symbol>()) {
  symbol_->dtype = constant.dtype();
  symbol_->shape = constant.shape();
  symbol_->constant = std::move(constant);
}

KnownItems Operand::knownItems() const {
  const std::int64_t count = shape().count();
  if (!isInteger(dtype()) || rank() > 1 || count < 0 || count > mostKnownItems) {
    return {};
  }
  KnownItems items = symbol_->knownItems;
  items.resize(count);
  for (std::int64_t i = 0; constant() != nullptr && i < count; ++i) {
    items[i] = constant()->integerAt(i);
  }
  return items;
}

Operand Operand::withKnownItems(const KnownItems& items) const {
  if (constant() != nullptr || !isInteger(dtype()) || rank() > 1 || std::ssize(items) != shape().count()) {
    return *this;
  }
  std::vector<std::int64_t> values;
  for (const auto& item : items) {
    if (item) {
      values.push_back(*item);
    }
  }
  if (values.size() == items.size()) {
    return integersTensor(values, dtype()).reshaped(shape());
  }
  symbol_->knownItems = items;
  return *this;
}

Shape Operand::asShape() const {
  if (shape().count() != 0 && !isInteger(dtype())) {
    invalid("a shape must hold integers, not {}", dtype());
  }
  if (rank() > 1) {
    invalid("a shape must be a vector, not a tensor of shape {}", shape());
  }
  Shape result = Shape::ofRank(shape().count());
  const KnownItems items = knownItems();
  for (std::size_t i = 0; i < items.size(); ++i) {
    result[static_cast<int>(i)] = std::max(items[i].value_or(unknownDim), unknownDim);
  }
  return result;
}

Operand toOperand(const Value& value, std::optional<DType> preferred) {
  if (auto symbol = value.share<Symbol>()) {
    if (!symbol->isNumpy) {
      return Operand(std::move(symbol));
    }
    return preferred && convertsQuietly(symbol->dtype, *preferred) ? castTensor(*symbol->constant, *preferred)
                                                                   : *symbol->constant;
  }
  const NestingGuard guard;
  if (LiteralScan literal; !firstTensorType({value}, true) && literal.scan(value, 0)) {
    return literalTensor(literal, preferred);
  }
  return stackOperands(toMatchingOperands(value.items(), preferred), 0);
}

std::vector<Operand> toMatchingOperands(const std::vector<Value>& values, std::optional<DType> preferred) {
  std::optional<DType> dtype = firstTensorType(values, false);
  if (!dtype) {
    dtype = preferred ? preferred : firstTensorType(values, true);
  }
  std::vector<Operand> operands;
  for (const Value& value : values) {
    operands.push_back(toOperand(value, dtype));
    dtype = dtype.value_or(operands.back().dtype());
    if (operands.back().dtype() != operands.front().dtype()) {
      invalid("the types must match, but got {} {} and {} {}; convert one with tf.cast", operands.front().dtype(),
              operands.front().shape(), operands.back().dtype(), operands.back().shape());
    }
  }
  return operands;
}

Operand castOperand(const Operand& operand, DType dtype) {
  if (operand.dtype() == dtype) {
    return operand;
  }
  if (operand.dtype() >= DType::String || dtype >= DType::String) {
    invalid("cannot cast {} to {}; use {}", operand.dtype(), dtype,
            dtype == DType::String ? "tf.strings.as_string" : "tf.strings.to_number");
  }
  const bool isOneReal = operand.shape().isScalar() && operand.dtype() != DType::Complex64 && dtype != DType::Complex64;
  const Kernel kernel = isOneReal ? Kernel(ScalarKernel{castingStep(operand.dtype(), dtype), dtype})
                                  : [dtype](KernelCall& in) { in.output() = castTensor(in[0], dtype); };
  return emitMany({operand}, {{dtype, operand.shape()}}, kernel).front().withKnownItems(operand.knownItems());
}

Operand stackOperands(const std::vector<Operand>& operands, std::int64_t axis) {
  if (operands.empty()) {
    return Tensor(DType::Float32, {0});
  }
  Shape shape = Shape::unknown();
  KnownItems items;
  for (const Operand& operand : operands) {
    if (!shape.isCompatibleWith(operand.shape())) {
      invalid("cannot stack shapes {} and {}", shape, operand.shape());
    }
    shape = shape.mergedWith(operand.shape());
    const KnownItems known = operand.knownItems();
    items.push_back(known.empty() ? std::nullopt : known.front());
  }
  return emit(operands, {operands.front().dtype(), shape.withInserted(axis, std::ssize(operands))},
              [axis](KernelCall& in) {
                const Shape each = in[0].shape();
                std::vector<Tensor> parts = in.takeAll();
                for (Tensor& part : parts) {
                  if (part.shape() != each) {
                    invalid("cannot stack shapes {} and {}", each, part.shape());
                  }
                  part = Tensor(std::move(part)).reshaped(each.withInserted(axis, 1));
                }
                return concatTensors(parts, axis);
              })
      .withKnownItems(items);
}

std::vector<Value> toValues(const std::vector<Operand>& operands) { return {operands.begin(), operands.end()}; }

Value pythonValue(const Tensor& tensor, Text::Kind textKind) {
  if (tensor.rank() > 0) {
    std::vector<Value> rows;
    requireItemCount(std::max(tensor.size(), tensor.dim(0)));
    for (std::int64_t i = 0; i < tensor.dim(0); ++i) {
      rows.push_back(pythonValue(tensor.row(i), textKind));
    }
    return Value::list(std::move(rows));
  }
  if (tensor.dtype() == DType::String) {
    return std::make_shared<Text>(std::string(tensor.text()), textKind);
  }
  if (tensor.dtype() == DType::Bool) {
    return tensor.integer() != 0;
  }
  return isInteger(tensor.dtype()) ? Value(tensor.integer()) : Value(tensor.number());
}

Value numpyValue(Tensor tensor) {
  const Operand array(std::move(tensor));
  array.symbol().isNumpy = true;
  return array;
}

Value shapeValue(const Shape& shape) {
  std::vector<Value> dims;
  for (const std::int64_t dim : shape) {
    dims.push_back(dim < 0 ? Value() : Value(dim));
  }
  return std::make_shared<Sequence>(shape.hasRank() ? Sequence::Kind::Shape : Sequence::Kind::UnknownShape,
                                    std::move(dims));
}

Shape toShape(const Value& value) {
  const auto* sequence = value.as<Sequence>();
  if (value.isNone() || (sequence != nullptr && sequence->kind == Sequence::Kind::UnknownShape)) {
    return Shape::unknown();
  }
  if (sequence == nullptr) {
    return toOperand(value).asShape();
  }
  Shape shape;
  for (const Value& dim : sequence->items) {
    shape.append(dim.isNone()
                     ? unknownDim
                     : std::max(dim.as<Symbol>() != nullptr ? toOperand(dim).asDim() : dim.toInteger(), unknownDim));
  }
  return shape;
}

} // namespace millrace
