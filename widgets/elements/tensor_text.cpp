#include "widgets/elements/tensor_text.h"

#include "engine/core/text.h"

namespace millrace {

namespace {

constexpr std::int64_t mostValuesShown = 12;
constexpr std::size_t mostCharactersShown = 200;

std::string itemText(const Tensor& tensor, std::int64_t index) {
  switch (tensor.dtype()) {
  case DType::String: {
    const std::string_view text = tensor.texts()[index];
    const bool isText = isValidUtf8(text);
    const std::string start = pythonQuoted(text.substr(0, isText ? mostCharactersShown : 24), !isText);
    return isText && text.size() <= mostCharactersShown
               ? start
               : fmt::format("{}… ({})", start, formatBytes(static_cast<double>(text.size())));
  }
  case DType::Bool:
    return tensor.integerAt(index) != 0 ? "True" : "False";
  case DType::UInt64:
    return std::to_string(tensor.data<std::uint64_t>()[index]);
  case DType::Complex64:
    return fmt::format("{:.4g}{:+.4g}j", tensor.data<Complex>()[index].real(), tensor.data<Complex>()[index].imag());
  default:
    return isInteger(tensor.dtype()) ? std::to_string(tensor.integerAt(index))
                                     : fmt::format("{:.5g}", tensor.numberAt(index));
  }
}

/// Writes nested lists, until it has used up its allowance of items.
class ListWriter {
public:
  template <class Item> std::string list(std::int64_t first, std::int64_t last, Item item) {
    std::vector<std::string> items;
    for (std::int64_t i = first; i < last; ++i) {
      if (allowance_ <= 0) {
        items.emplace_back("…");
        break;
      }
      items.push_back(item(i));
      --allowance_;
    }
    return '[' + joined(items) + ']';
  }
  std::string dense(const Tensor& tensor) {
    if (tensor.rank() == 0) {
      return itemText(tensor, 0);
    }
    return list(0, tensor.dim(0), [&](std::int64_t i) { return dense(tensor.row(i)); });
  }
  /// Item `index` at a level of a ragged tensor: a row of the splits `parts[level]`, or past those a value.
  std::string ragged(const std::vector<Tensor>& parts, std::size_t level, std::int64_t index) {
    if (level == parts.size()) {
      return dense(parts.front().row(index));
    }
    return list(parts[level].integerAt(index), parts[level].integerAt(index + 1),
                [&](std::int64_t i) { return ragged(parts, level + 1, i); });
  }

private:
  std::int64_t allowance_ = mostValuesShown * 2;
};

std::string denseText(const Tensor& tensor) {
  if (tensor.dtype() == DType::Variant) {
    return tensor.describe();
  }
  return (tensor.size() > mostValuesShown ? tensor.describe() + ": " : "") + ListWriter().dense(tensor);
}

/// The positions, among a ragged or sparse part's values, of those in the row.
std::pair<std::int64_t, std::int64_t> valueRange(const ElementPart& part) {
  const std::vector<Tensor>& parts = part.tensor.as<Composite>().parts;
  if (!part.row) {
    return {0, parts.front().dim(0)};
  }
  std::int64_t first = 0;
  std::int64_t last = 0;
  if (part.leaf.kind == LeafSpec::Kind::Sparse) {
    for (std::int64_t i = 0; i < parts.front().dim(0); ++i) {
      const std::int64_t row = parts.front().integerAt(i * parts.front().dim(1));
      first += row < *part.row ? 1 : 0;
      last += row <= *part.row ? 1 : 0;
    }
    return {first, last};
  }
  first = *part.row;
  last = first + 1;
  for (std::size_t level = 1; level < parts.size(); ++level) {
    first = parts[level].integerAt(first);
    last = parts[level].integerAt(last);
  }
  return {first, last};
}

std::string sparseText(const ElementPart& part) {
  const std::vector<Tensor>& parts = part.tensor.as<Composite>().parts;
  const auto coordinates = [&](const Tensor& all) { return denseText(all.rows(part.row ? 1 : 0, all.dim(0))); };
  const auto [first, last] = valueRange(part);
  const std::string entries = ListWriter().list(
      first, last, [&](std::int64_t i) { return coordinates(parts[0].row(i)) + ": " + itemText(parts[1], i); });
  return fmt::format("sparse {} {{{}}}", coordinates(parts[2]), entries.substr(1, entries.size() - 2));
}

std::string nestedDatasetText(const ElementPart& part, Run& run) {
  constexpr std::size_t mostElements = 8;
  std::vector<std::string> items;
  try {
    const IteratorPtr iterator = run.openNested(part.tensor);
    for (Element element; items.size() <= mostElements && iterator->next(element);) {
      std::vector<std::string> texts;
      for (std::size_t i = 0; i < element.components.size(); ++i) {
        texts.push_back(ElementPart{element.components[i], part.leaf.element->leaves[i]}.text(run));
      }
      items.push_back(items.size() == mostElements ? "…"
                      : texts.size() == 1          ? texts.front()
                                                   : '(' + joined(texts) + ')');
    }
  } catch (const Error& error) {
    if (error.code == ErrorCode::Cancelled) {
      throw;
    }
    items.push_back("failed: " + error.detail());
  }
  return "dataset [" + joined(items) + ']';
}

} // namespace

std::optional<std::int64_t> ElementPart::rowCount() const {
  if (leaf.isPlainTensor() || leaf.kind == LeafSpec::Kind::Dataset) {
    return tensor.rank() > 0 ? std::optional(tensor.dim(0)) : std::nullopt;
  }
  const std::vector<Tensor>& parts = tensor.as<Composite>().parts;
  if (leaf.kind == LeafSpec::Kind::Ragged) {
    return parts.at(1).size() - 1;
  }
  return parts.at(2).size() > 0 ? std::optional(parts[2].integerAt(0)) : std::nullopt;
}

Tensor ElementPart::values() const {
  if (leaf.isPlainTensor() || leaf.kind == LeafSpec::Kind::Dataset) {
    return row ? tensor.row(*row) : tensor;
  }
  const auto [first, last] = valueRange(*this);
  return tensor.as<Composite>().parts.at(leaf.kind == LeafSpec::Kind::Sparse ? 1 : 0).rows(first, last);
}

std::string ElementPart::text(Run& run) const {
  if (leaf.isPlainTensor()) {
    return denseText(values());
  }
  if (leaf.kind == LeafSpec::Kind::Dataset) {
    return tensor.rank() == 0 ? nestedDatasetText(*this, run) : leaf.toString();
  }
  if (leaf.kind == LeafSpec::Kind::Sparse) {
    return sparseText(*this);
  }
  const std::vector<Tensor>& parts = tensor.as<Composite>().parts;
  ListWriter writer;
  const auto rowText = [&](std::int64_t i) { return writer.ragged(parts, 1, i); };
  return row ? rowText(*row) : "ragged " + writer.list(0, *rowCount(), rowText);
}

} // namespace millrace
