#pragma once

#include <memory>

struct jpeg_decompress_struct;

namespace millrace {

/// Thrown through libjpeg at data that breaks the standard. Decode again without the takeover, so that libjpeg
/// recovers in the way that TensorFlow's users know.
struct IrregularJpegScan {};

/// Huffman decoding is most of a JPEG's cost. This replaces libjpeg's with a faster one that gives the same
/// coefficients, if the image is one complete sequential scan and the library is the release whose jpegint.h we were
/// built with; otherwise it gives null. Call it just after `jpeg_start_decompress`, and keep the result while reading.
std::shared_ptr<void> takeOverHuffmanDecoding(jpeg_decompress_struct& info);

} // namespace millrace
