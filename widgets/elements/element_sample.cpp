#include "widgets/elements/element_sample.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/elements/tensor_image.h"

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

std::string denseText(const Tensor& tensor) {
  if (tensor.dtype() == DType::Variant) {
    return tensor.describe();
  }
  if (tensor.rank() == 0) {
    return itemText(tensor, 0);
  }
  std::vector<std::string> items;
  for (std::int64_t i = 0; i < std::min(tensor.size(), mostValuesShown); ++i) {
    items.push_back(itemText(tensor, i));
  }
  const bool isWhole = tensor.size() <= mostValuesShown;
  if (isWhole && tensor.rank() == 1) {
    return '[' + joined(items) + ']';
  }
  return fmt::format("{}: {}{}", tensor.describe(), joined(items), isWhole ? "" : ", …");
}

std::string leafText(const Tensor& tensor, const LeafSpec& leaf) {
  if (leaf.isPlainTensor()) {
    return denseText(tensor);
  }
  if (leaf.kind == LeafSpec::Kind::Dataset) {
    return leaf.toString();
  }
  const std::vector<Tensor>& parts = tensor.as<Composite>().parts;
  return leaf.kind == LeafSpec::Kind::Sparse
             ? fmt::format("sparse {}, values {}", denseText(parts.at(2)), denseText(parts.at(1)))
             : fmt::format("ragged, splits {}, values {}", denseText(parts.at(1)), denseText(parts.at(0)));
}

/// The number of rows, or 0 if the element does not look like a batch. Nothing marks one but its shapes and origins.
std::int64_t batchRowCount(const Element& element, const ElementSpec& spec) {
  if (element.components.empty()) {
    return 0;
  }
  const Tensor& first = element.components.front();
  for (std::size_t leaf = 0; leaf < spec.leaves.size(); ++leaf) {
    const Tensor& part = element.components[leaf];
    if (!spec.leaves[leaf].isPlainTensor() || part.rank() == 0 || part.dim(0) != first.dim(0)) {
      return 0;
    }
  }
  const bool hasRowOrigins = element.rowOrigins && std::ssize(*element.rowOrigins) == first.dim(0);
  const bool holdsPictures = first.dim(0) > 0 && !looksLikePixels(first) && looksLikePixels(first.row(0));
  return hasRowOrigins || holdsPictures ? first.dim(0) : 0;
}

ElementSample sampleOf(const std::vector<Tensor>& parts, const ElementSpec& spec, const Origin& origin,
                       const QStringList& leafNames) {
  ElementSample sample;
  QStringList others;
  for (int leaf = 0; leaf < std::ssize(parts); ++leaf) {
    sample.values << toQString(leafText(parts[leaf], spec.leaves[leaf]));
    if (sample.image.isNull()) {
      sample.image = thumbnailOf(parts[leaf]);
      if (!sample.image.isNull()) {
        continue;
      }
    }
    const bool isNamed = spec.structure.kind == Structure::Kind::Dict;
    others << (isNamed ? leafNames.value(leaf) + ' ' : QString()) + sample.values.back();
  }
  sample.caption = others.join(", ");
  if (origin.file != nullptr) {
    sample.fullOrigin = toQString(origin.toString());
    sample.origin = sample.fullOrigin.section('/', -1);
  }
  return sample;
}

} // namespace

void appendSamples(ElementPreview& preview, const Element& element, const ElementSpec& spec, int index, int most) {
  preview.leafNames.clear();
  for (const std::string& path : spec.leafPaths()) {
    preview.leafNames << (path.empty() ? "value" : toQString(path));
  }
  const std::int64_t rows = batchRowCount(element, spec);
  if (rows == 0) {
    preview.samples.push_back(sampleOf(element.components, spec, element.origin, preview.leafNames));
    preview.samples.back().index = QString::number(index);
  }
  for (std::int64_t row = 0; row < rows && std::ssize(preview.samples) < most; ++row) {
    std::vector<Tensor> parts = element.components;
    for (Tensor& part : parts) {
      part = part.row(row);
    }
    preview.samples.push_back(sampleOf(parts, spec, element.originOfRow(row), preview.leafNames));
    preview.samples.back().index = QString("%1 · row %2").arg(index).arg(row);
  }
}

} // namespace millrace
