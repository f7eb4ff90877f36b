#include "engine/function/nest.h"

#include "engine/core/text.h"
#include <numeric>

namespace millrace {

namespace {

Structure flattenDict(const Dict& dict, ListsAre lists, std::vector<Value>& leaves) {
  std::map<std::string, int> sorted;
  for (const auto& [key, value] : dict.items()) {
    if (key.as<Text>() == nullptr) {
      unsupported("the keys of a dict in an element must be strings, not {}", key.repr());
    }
    sorted.emplace(key.toText(), sorted.size());
  }
  Structure structure{.kind = Structure::Kind::Dict, .insertionOrder = std::vector<int>(sorted.size())};
  for (const auto& [key, inserted] : sorted) {
    structure.insertionOrder[inserted] = static_cast<int>(structure.keys.size());
    structure.keys.push_back(key);
    structure.children.push_back(flattenStructure(dict.items()[inserted].second, lists, leaves));
  }
  return structure;
}

Value packFrom(const Structure& structure, const Value*& leaf) {
  if (structure.kind == Structure::Kind::Leaf) {
    return *leaf++;
  }
  if (structure.kind == Structure::Kind::None) {
    return {};
  }
  std::vector<Value> children;
  children.reserve(structure.children.size());
  for (const Structure& child : structure.children) {
    children.push_back(packFrom(child, leaf));
  }
  if (structure.kind == Structure::Kind::Dict) {
    auto dict = std::make_shared<Dict>();
    for (const int index : structure.insertionOrder) {
      dict->set(structure.keys[index], children[index]);
    }
    return dict;
  }
  Value tuple = Value::tuple(std::move(children));
  tuple.as<Sequence>()->fields = structure.keys;
  // It keeps its methods through a loop or a condition.
  if (!structure.keys.empty() && structure.keys.front() == "TensorArray") {
    tuple.as<Sequence>()->recordType = "TensorArray";
  }
  return tuple;
}

void collectPerLeaf(const Value& value, const Structure& structure, std::vector<Value>& leaves) {
  if (structure.kind == Structure::Kind::Leaf) {
    leaves.push_back(value);
  }
  const auto* dict = value.as<Dict>();
  if (structure.kind == Structure::Kind::Dict && dict == nullptr) {
    value.failOnType("a dict with the keys " + joined(structure.keys));
  }
  if (structure.kind == Structure::Kind::Tuple && value.items().size() != structure.children.size()) {
    invalid("expected {} entries, one for each part of the element, but got {}", structure.children.size(),
            value.repr());
  }
  for (std::size_t i = 0; i < structure.children.size(); ++i) {
    collectPerLeaf(dict != nullptr ? dict->at(structure.keys[i]) : value.items()[i], structure.children[i], leaves);
  }
}

Operand packParts(const std::vector<Operand>& parts) {
  return emit(parts, {DType::Variant, {}}, [](KernelCall& in) { return packComposite(in.takeAll()); });
}

std::vector<Operand> unpackParts(const Operand& carrier, const std::vector<TensorSpec>& specs) {
  return emitMany({carrier}, specs, [](KernelCall& in) {
    const auto& parts = in[0].as<Composite>().parts;
    std::copy(parts.begin(), parts.end(), &in.output());
  });
}

Value leafValue(const LeafSpec& leaf, const Operand& carrier) {
  if (leaf.isPlainTensor()) {
    return carrier;
  }
  if (leaf.kind == LeafSpec::Kind::Dataset) {
    auto dataset = std::make_shared<DatasetValue>();
    dataset->handle = carrier;
    dataset->spec = *leaf.element;
    return dataset;
  }
  if (leaf.kind == LeafSpec::Kind::Sparse) {
    const std::int64_t rank = leaf.shape.rank();
    const auto parts =
        unpackParts(carrier, {{DType::Int64, {unknownDim, rank}}, {leaf.dtype, {unknownDim}}, {DType::Int64, {rank}}});
    return std::make_shared<SparseValue>(parts[0], parts[1], parts[2], leaf.shape);
  }
  std::vector<TensorSpec> specs(leaf.raggedRank + 1, {DType::Int64, {unknownDim}});
  specs[0] = {leaf.dtype, Shape{unknownDim} + leaf.shape.slice(leaf.raggedRank + 1)};
  specs[1].shape = {addDims(leaf.shape.dim(0), 1)};
  const auto parts = unpackParts(carrier, specs);
  const Shape outer =
      leaf.shape.hasRank() ? leaf.shape.slice(0, leaf.raggedRank + 1) : Shape::ofRank(leaf.raggedRank + 1);
  auto ragged = std::make_shared<RaggedValue>(parts[0], std::vector(parts.begin() + 1, parts.end()), outer);
  ragged->splitsType = leaf.splitsType;
  return ragged;
}

} // namespace

std::vector<Operand> RaggedValue::parts() const {
  std::vector<Operand> all = rowSplits;
  all.insert(all.begin(), flatValues);
  return all;
}

Structure flattenStructure(const Value& value, ListsAre lists, std::vector<Value>& leaves) {
  const NestingGuard guard;
  if (value.isNone()) {
    return {.kind = Structure::Kind::None};
  }
  if (const auto* dict = value.as<Dict>()) {
    return flattenDict(*dict, lists, leaves);
  }
  const auto* sequence = value.as<Sequence>();
  if (sequence == nullptr || (sequence->kind != Sequence::Kind::Tuple &&
                              (sequence->kind != Sequence::Kind::List || lists == ListsAre::Tensors))) {
    leaves.push_back(value);
    return {};
  }
  Structure structure{.kind = Structure::Kind::Tuple, .keys = sequence->fields};
  for (const Value& item : sequence->items) {
    structure.children.push_back(flattenStructure(item, lists, leaves));
  }
  return structure;
}

Value packStructure(const Structure& structure, const std::vector<Value>& leaves) {
  const Value* leaf = leaves.data();
  return packFrom(structure, leaf);
}

std::vector<Value> valuesPerLeaf(const Value& value, const Structure& structure) {
  const bool nested = value.as<Dict>() != nullptr || value.as<Sequence>() != nullptr;
  std::vector<Value> leaves(nested ? 0 : structure.leafCount(), value);
  if (nested) {
    collectPerLeaf(value, structure, leaves);
  }
  return leaves;
}

FlatElement flattenElement(const Value& value, ListsAre lists, const ElementSpec* hint) {
  std::vector<Value> leaves;
  FlatElement flat{.spec = {.structure = flattenStructure(value, lists, leaves)}};
  const bool hinted = hint != nullptr && hint->leaves.size() == leaves.size();
  for (const Value& leaf : leaves) {
    if (const auto* ragged = leaf.as<RaggedValue>()) {
      flat.spec.leaves.push_back({ragged->flatValues.dtype(), ragged->shape(), LeafSpec::Kind::Ragged,
                                  static_cast<int>(ragged->rowSplits.size()), ragged->splitsType});
      flat.operands.push_back(packParts(ragged->parts()));
    } else if (const auto* sparse = leaf.as<SparseValue>()) {
      flat.spec.leaves.push_back({sparse->values.dtype(), sparse->shape, LeafSpec::Kind::Sparse});
      flat.operands.push_back(packParts({sparse->indices, sparse->values, sparse->denseShape}));
    } else if (const auto* dataset = leaf.as<DatasetValue>()) {
      flat.spec.leaves.push_back(
          {.kind = LeafSpec::Kind::Dataset, .element = std::make_shared<ElementSpec>(dataset->spec)});
      flat.operands.push_back(dataset->requireHandle());
    } else {
      const Operand operand =
          toOperand(leaf, hinted ? std::optional(hint->leaves[flat.operands.size()].dtype) : std::nullopt);
      flat.spec.leaves.push_back({operand.dtype(), operand.shape()});
      flat.operands.push_back(operand);
    }
  }
  return flat;
}

Value packElement(const ElementSpec& spec, const std::vector<Operand>& operands) {
  std::vector<Value> leaves;
  for (std::size_t i = 0; i < spec.leaves.size(); ++i) {
    leaves.push_back(leafValue(spec.leaves[i], operands[i]));
  }
  return packStructure(spec.structure, leaves);
}

std::vector<TensorSpec> carrierSpecs(const ElementSpec& spec) {
  std::vector<TensorSpec> specs;
  specs.reserve(spec.leaves.size());
  for (const LeafSpec& leaf : spec.leaves) {
    specs.push_back(leaf.isPlainTensor() ? TensorSpec{leaf.dtype, leaf.shape} : TensorSpec{DType::Variant, {}});
  }
  return specs;
}

Closure traceClosure(const std::vector<ElementSpec>& parameters,
                     const std::function<FlatElement(const std::vector<Value>&)>& body) {
  GraphBuilder builder;
  const GraphBuilder::Scope scope(builder);
  const ScopedValue name(Trace::current().functionName, "");
  const ElementSpec all = ElementSpec::tupleOf(parameters);
  std::vector<Operand> operands;
  for (const TensorSpec& spec : carrierSpecs(all)) {
    operands.push_back(builder.addParameter(spec));
  }
  const Value arguments = packElement(all, operands);
  const FlatElement result = body(arguments.items());
  return builder.finish(result.operands, result.spec);
}

Value callWithElement(const Value& function, const Value& element) {
  const auto* tuple = element.as<Sequence>();
  return function.call({tuple != nullptr && tuple->fields.empty() ? tuple->items : std::vector{element}});
}

} // namespace millrace
