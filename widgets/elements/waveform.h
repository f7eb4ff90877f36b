#pragma once

#include "engine/core/tensor.h"
#include <QPainter>

namespace millrace {

/// The lowest and highest value in each short stretch of a signal, scaled to lie within -1 and 1.
using Waveform = std::vector<std::pair<float, float>>;

/// Empty unless the tensor is a WAV file, or a long run of floats or 16-bit integers, shaped [samples] or [samples, 1
/// or 2].
Waveform waveformOf(const Tensor& tensor);
void paintWaveform(QPainter& painter, const QRectF& box, const Waveform& waveform);

} // namespace millrace
