#pragma once

#include "engine/function/listing.h"

namespace millrace {

/// Its first dimension is unknown to TensorFlow, but adds up to the same for every element, as that of
/// `tf.pad(x, [[0, 100 - tf.size(x)]])` does.
bool isPaddedToOneLength(const Term& term);

} // namespace millrace
