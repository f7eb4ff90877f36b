#include "engine/stages/transforms/rows.h"

#include "engine/core/tensor_ops.h"

namespace millrace {

namespace {

std::int64_t leafRowCount(const LeafSpec& leaf, const Tensor& tensor) {
  if (leaf.isPlainTensor()) {
    if (tensor.rank() == 0) {
      invalid("a scalar ({}) has no rows to split", tensor.dtype());
    }
    return tensor.dim(0);
  }
  const auto& parts = tensor.as<Composite>().parts;
  return leaf.kind == LeafSpec::Kind::Sparse ? parts[2].integerAt(0) : parts[1].size() - 1;
}

Tensor raggedRow(const std::vector<Tensor>& parts, std::int64_t row) {
  std::vector<Tensor> result(1);
  std::int64_t first = parts[1].integerAt(row);
  std::int64_t last = parts[1].integerAt(row + 1);
  for (std::size_t level = 2; level < parts.size(); ++level) {
    std::vector<std::int64_t> splits = parts[level].rows(first, last + 1).integers();
    first = splits.front();
    last = splits.back();
    for (std::int64_t& split : splits) {
      split -= first;
    }
    result.push_back(Tensor::vector(splits));
  }
  result[0] = parts[0].rows(first, last);
  return result.size() == 1 ? result[0] : packComposite(std::move(result));
}

Tensor sparseRow(const std::vector<Tensor>& parts, std::int64_t row) {
  const std::int64_t rank = parts[2].size();
  std::vector<std::int64_t> entries;
  for (std::int64_t i = 0; i < parts[1].size(); ++i) {
    if (parts[0].data<std::int64_t>()[i * rank] == row) {
      entries.push_back(i);
    }
  }
  return packComposite({sliceTensor(gatherTensor(parts[0], 0, entries), {0, 1}, {std::ssize(entries), rank - 1}),
                        gatherTensor(parts[1], 0, entries), parts[2].rows(1, rank)});
}

Tensor joinSparseRows(const std::vector<Tensor>& rows) {
  std::vector<std::int64_t> indices;
  std::vector<Tensor> values;
  std::vector<std::int64_t> shape(rows.front().as<Composite>().parts[2].size() + 1);
  const std::int64_t rank = std::ssize(shape) - 1;
  for (const Tensor& row : rows) {
    const auto& parts = row.as<Composite>().parts;
    if (parts[2].size() != rank) {
      invalid("cannot batch sparse tensors of rank {} and {}", rank, parts[2].size());
    }
    for (std::int64_t i = 0; i < parts[1].size(); ++i) {
      indices.push_back(shape[0]);
      indices.insert(indices.end(), parts[0].data<std::int64_t>() + i * rank,
                     parts[0].data<std::int64_t>() + (i + 1) * rank);
    }
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      shape[axis + 1] = std::max(shape[axis + 1], parts[2].integerAt(axis));
    }
    values.push_back(parts[1]);
    ++shape[0];
  }
  return packComposite({Tensor::vector(indices).reshaped({std::ssize(indices) / (rank + 1), rank + 1}),
                        concatTensors(values, 0), Tensor::vector(shape)});
}

Tensor joinRaggedRows(int levels, const std::vector<Tensor>& rows) {
  std::vector<std::vector<std::int64_t>> splits(levels, {0});
  const auto addRow = [&](int level, std::int64_t length) { splits[level].push_back(splits[level].back() + length); };
  std::vector<Tensor> values;
  for (const Tensor& row : rows) {
    if (row.dtype() != DType::Variant) {
      for (int level = 0; level < levels; ++level) {
        for (std::int64_t i = row.shape().count(0, level); i > 0; --i) {
          addRow(level, row.dim(level));
        }
      }
      values.push_back(row.reshaped(Shape{row.shape().count(0, levels)} + row.shape().slice(levels)));
      continue;
    }
    const auto& parts = row.as<Composite>().parts;
    addRow(0, parts[1].size() - 1);
    for (int level = 1; level < levels; ++level) {
      const auto inner = parts[level].values<std::int64_t>();
      for (std::size_t i = 1; i < inner.size(); ++i) {
        addRow(level, inner[i] - inner[i - 1]);
      }
    }
    values.push_back(parts[0]);
  }
  std::vector<Tensor> parts = {concatTensors(values, 0)};
  for (const auto& level : splits) {
    parts.push_back(Tensor::vector(level));
  }
  return packComposite(std::move(parts));
}

} // namespace

ElementSpec unbatchedSpec(const ElementSpec& spec) {
  ElementSpec result = spec;
  for (LeafSpec& leaf : result.leaves) {
    if (leaf.shape.isScalar()) {
      invalid("every part must have a first dimension to split, but the element is {}", spec.toString());
    }
    leaf.shape = leaf.shape.slice(1);
    if (leaf.kind == LeafSpec::Kind::Ragged && leaf.raggedRank-- == 0) {
      leaf = {leaf.dtype, leaf.shape};
    }
  }
  return result;
}

ElementSpec batchedSpec(const ElementSpec& spec, std::int64_t batchSize) {
  ElementSpec result = spec;
  for (LeafSpec& leaf : result.leaves) {
    if (leaf.kind == LeafSpec::Kind::Dataset) {
      unsupported("datasets cannot be batched; use flat_map to batch each window");
    }
    leaf.shape = leaf.shape.withInserted(0, batchSize);
    leaf.raggedRank += leaf.kind == LeafSpec::Kind::Ragged ? 1 : 0;
  }
  return result;
}

std::int64_t countRows(const ElementSpec& spec, std::span<const Tensor> components) {
  if (components.empty()) {
    invalid("an element with no tensors has no rows");
  }
  const std::int64_t count = leafRowCount(spec.leaves[0], components[0]);
  for (std::size_t i = 1; i < components.size(); ++i) {
    if (const std::int64_t other = leafRowCount(spec.leaves[i], components[i]); other != count) {
      invalid("all parts must have the same number of rows, but {} has {} and {} has {}", spec.leafPaths()[0], count,
              spec.leafPaths()[i], other);
    }
  }
  return count;
}

void extractRow(const ElementSpec& spec, std::span<const Tensor> components, std::int64_t row,
                std::vector<Tensor>& out) {
  out.resize(components.size());
  for (std::size_t i = 0; i < components.size(); ++i) {
    if (spec.leaves[i].isPlainTensor()) {
      out[i] = components[i].row(row);
    } else {
      out[i] = (spec.leaves[i].kind == LeafSpec::Kind::Sparse ? sparseRow
                                                              : raggedRow)(components[i].as<Composite>().parts, row);
    }
  }
}

Tensor joinCompositeRows(const LeafSpec& batched, const std::vector<Tensor>& rows) {
  return batched.kind == LeafSpec::Kind::Sparse ? joinSparseRows(rows) : joinRaggedRows(batched.raggedRank, rows);
}

} // namespace millrace
