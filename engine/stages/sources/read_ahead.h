#pragma once

#include "engine/io/input_stream.h"
#include "engine/runtime/iterator.h"

namespace millrace {

/// Lets the pool fill the next block of a stream that is costly to read, such as a compressed one, while the reader
/// works through the last. Gives `source` back where the run allows no helpers. The context must outlive the result.
std::unique_ptr<InputStream> readingAhead(std::unique_ptr<InputStream> source, const IteratorContext& context);

} // namespace millrace
