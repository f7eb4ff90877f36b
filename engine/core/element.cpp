#include "engine/core/element.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

std::string describeStructure(const Structure& structure, const LeafSpec*& leaf) {
  if (structure.kind == Structure::Kind::Leaf) {
    return (leaf++)->toString();
  }
  if (structure.kind == Structure::Kind::None) {
    return "None";
  }
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < structure.children.size(); ++i) {
    parts.push_back((structure.keys.empty() ? "" : structure.keys[i] + ": ") +
                    describeStructure(structure.children[i], leaf));
  }
  return structure.kind == Structure::Kind::Dict ? "{" + joined(parts) + "}" : "(" + joined(parts) + ")";
}

void collectLeafPaths(const Structure& structure, const std::string& path, std::vector<std::string>& paths) {
  if (structure.kind == Structure::Kind::Leaf) {
    paths.push_back(path);
  }
  for (std::size_t i = 0; i < structure.children.size(); ++i) {
    const std::string key = structure.keys.empty() ? std::to_string(i) : structure.keys[i];
    collectLeafPaths(structure.children[i], path.empty() ? key : fmt::format("{}.{}", path, key), paths);
  }
}

bool leafFits(const LeafSpec& leaf, const Tensor& tensor) {
  if (leaf.isPlainTensor()) {
    return tensor.dtype() == leaf.dtype && leaf.shape.isCompatibleWith(tensor.shape());
  }
  if (tensor.dtype() != DType::Variant || leaf.kind == LeafSpec::Kind::Dataset) {
    return tensor.dtype() == DType::Variant;
  }
  const auto& parts = tensor.as<Composite>().parts;
  if (leaf.kind == LeafSpec::Kind::Sparse) {
    return parts[1].dtype() == leaf.dtype && leaf.shape.isCompatibleWith(Shape(parts[2].integers()));
  }
  return parts[0].dtype() == leaf.dtype && std::ssize(parts) == leaf.raggedRank + 1;
}

} // namespace

Structure Structure::tupleOf(std::vector<Structure> items) {
  return {.kind = Kind::Tuple, .children = std::move(items)};
}

int Structure::leafCount() const {
  int count = kind == Kind::Leaf ? 1 : 0;
  for (const Structure& child : children) {
    count += child.leafCount();
  }
  return count;
}

std::string_view LeafSpec::className() const {
  static constexpr std::array<std::string_view, 4> names = {"Tensor", "SparseTensor", "RaggedTensor", "Dataset"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string LeafSpec::toString() const {
  if (kind == Kind::Dataset) {
    return "dataset of " + element->toString();
  }
  const std::string prefix = kind == Kind::Sparse ? "sparse " : kind == Kind::Ragged ? "ragged " : "";
  return shape.isScalar() ? fmt::format("{}{}", prefix, dtype) : fmt::format("{}{} {}", prefix, dtype, shape);
}

ElementSpec ElementSpec::single(DType dtype, const Shape& shape) {
  return {.leaves = {{.dtype = dtype, .shape = shape}}};
}

ElementSpec ElementSpec::tupleOf(const std::vector<ElementSpec>& items) {
  ElementSpec result{.structure = Structure::tupleOf({})};
  for (const ElementSpec& item : items) {
    result.structure.children.push_back(item.structure);
    result.leaves.insert(result.leaves.end(), item.leaves.begin(), item.leaves.end());
  }
  return result;
}

ElementSpec ElementSpec::child(std::size_t index) const {
  auto first = leaves.begin();
  for (std::size_t i = 0; i < index; ++i) {
    first += structure.children[i].leafCount();
  }
  return {structure.children[index], {first, first + structure.children[index].leafCount()}};
}

std::optional<ElementSpec> ElementSpec::relaxedWith(const ElementSpec& other) const {
  if (structure != other.structure) {
    return std::nullopt;
  }
  ElementSpec result = *this;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    LeafSpec& leaf = result.leaves[i];
    const LeafSpec& rival = other.leaves[i];
    if (leaf.kind != rival.kind || leaf.dtype != rival.dtype || leaf.raggedRank != rival.raggedRank) {
      return std::nullopt;
    }
    leaf.shape = leaf.shape.relaxedWith(rival.shape);
    if (leaf.element) {
      const auto inner = leaf.element->relaxedWith(*rival.element);
      if (!inner) {
        return std::nullopt;
      }
      leaf.element = std::make_shared<ElementSpec>(*inner);
    }
  }
  return result;
}

bool ElementSpec::fits(const Element& value) const {
  return std::equal(leaves.begin(), leaves.end(), value.components.begin(), value.components.end(), leafFits);
}

std::string ElementSpec::toString() const {
  const LeafSpec* leaf = leaves.data();
  return describeStructure(structure, leaf);
}

std::vector<std::string> ElementSpec::leafPaths() const {
  std::vector<std::string> paths;
  collectLeafPaths(structure, "", paths);
  return paths;
}

} // namespace millrace
