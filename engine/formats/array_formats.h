#pragma once

#include "engine/core/tensor.h"

namespace millrace {

struct WavSound {
  /// int16 [frames, channels].
  Tensor samples;
  std::int32_t sampleRate = 0;
};

/// 16-bit PCM, the only kind that TensorFlow reads.
WavSound decodeWav(std::string_view bytes);

/// The contents of a NumPy .npy file.
Tensor decodeNpy(std::string_view bytes);

/// TensorFlow's TensorProto, as `tf.io.serialize_tensor` writes it.
std::string encodeTensorProto(const Tensor& tensor);
Tensor decodeTensorProto(std::string_view bytes);

/// Copies `bytes` into a tensor, after checking that they are exactly enough.
Tensor tensorFromBytes(DType dtype, const Shape& shape, std::string_view bytes);
void swapByteOrder(Tensor& tensor);

} // namespace millrace
