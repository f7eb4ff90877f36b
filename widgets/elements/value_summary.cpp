#include "widgets/elements/value_summary.h"

#include <cmath>

namespace millrace {

namespace {

constexpr double mostBins = 32;

template <class Visit> void visitValues(const std::vector<Tensor>& tensors, const std::stop_token& stop, Visit visit) {
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() == DType::Variant || tensor.dtype() == DType::Complex64 || stop.stop_requested()) {
      continue;
    }
    const bool isText = tensor.dtype() == DType::String;
    for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
      visit(isText ? static_cast<double>(tensor.texts()[i].size()) : tensor.numberAt(i));
    }
  }
}

} // namespace

ValueSummary summarizeValues(const std::vector<Tensor>& tensors, const std::stop_token& stop) {
  ValueSummary summary{.isOfLengths = !tensors.empty() && tensors.front().dtype() == DType::String};
  std::int64_t finite = 0;
  double sum = 0;
  visitValues(tensors, stop, [&](double value) {
    ++summary.count;
    if (std::isfinite(value)) {
      summary.least = finite == 0 || value < summary.least ? value : summary.least;
      summary.most = finite == 0 || value > summary.most ? value : summary.most;
      sum += value;
      ++finite;
    }
  });
  summary.nonFinite = summary.count - finite;
  if (finite == 0) {
    return summary;
  }
  summary.mean = sum / static_cast<double>(finite);
  const double range = summary.most - summary.least;
  // Intervals of whole numbers must be equally many wide, or the histogram shows a comb.
  const double width = isFloating(tensors.front().dtype()) ? range / mostBins : std::ceil((range + 1) / mostBins);
  const double last = width > 0 && std::isfinite(width) ? std::min(mostBins - 1, std::floor(range / width)) : 0;
  summary.bins.resize(static_cast<std::size_t>(last) + 1);
  double squares = 0;
  visitValues(tensors, stop, [&](double value) {
    if (std::isfinite(value)) {
      squares += (value - summary.mean) * (value - summary.mean);
      const double bin = (value - summary.least) / width;
      ++summary.bins[static_cast<std::size_t>(bin < last ? bin : last)];
    }
  });
  summary.deviation = std::sqrt(squares / static_cast<double>(finite));
  return summary;
}

} // namespace millrace
