#include "widgets/elements/waveform.h"

#include "engine/core/error.h"
#include "engine/formats/array_formats.h"
#include "widgets/common/theme.h"
#include <cmath>

namespace millrace {

Waveform waveformOf(const Tensor& tensor) {
  if (tensor.dtype() == DType::String && tensor.rank() == 0 && tensor.text().starts_with("RIFF")) {
    try {
      return waveformOf(decodeWav(tensor.text()).samples);
    } catch (const Error&) {
      // The bytes only began like a sound, and are shown as bytes.
      return {};
    }
  }
  constexpr std::int64_t fewestSamples = 128;
  const bool isSignal = (isFloating(tensor.dtype()) || tensor.dtype() == DType::Int16) &&
                        (tensor.rank() == 1 || (tensor.rank() == 2 && tensor.dim(1) <= 2)) &&
                        tensor.size() >= fewestSamples;
  if (!isSignal) {
    return {};
  }
  constexpr float none = std::numeric_limits<float>::max();
  Waveform waveform(std::min<std::int64_t>(tensor.size(), 256), {none, -none});
  float peak = std::numeric_limits<float>::min();
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const auto number = static_cast<float>(tensor.numberAt(i));
    const float value = std::isfinite(number) ? number : 0;
    auto& [low, high] = waveform[i * std::ssize(waveform) / tensor.size()];
    low = std::min(low, value);
    high = std::max(high, value);
    peak = std::max(peak, std::abs(value));
  }
  for (auto& [low, high] : waveform) {
    low /= peak;
    high /= peak;
  }
  return waveform;
}

void paintWaveform(QPainter& painter, const QRectF& box, const Waveform& waveform) {
  QPolygonF outline(2 * std::ssize(waveform));
  for (qsizetype i = 0; i < std::ssize(waveform); ++i) {
    const double x = box.left() + box.width() * static_cast<double>(i) / static_cast<double>(waveform.size() - 1);
    outline[i] = {x, box.center().y() - waveform[i].second * box.height() / 2};
    outline[outline.size() - 1 - i] = {x, box.center().y() - waveform[i].first * box.height() / 2};
  }
  painter.setPen(theme().border);
  painter.drawLine(QLineF(box.left(), box.center().y(), box.right(), box.center().y()));
  painter.setPen(theme().teal);
  painter.setBrush(theme().teal);
  painter.drawPolygon(outline);
}

} // namespace millrace
