#pragma once

#include "engine/document/document.h"

namespace millrace {

/// The prefetch to which TensorFlow 2 gives slack, if nothing but the document's own stages follows it; else null.
/// It looks back from the end through a few kinds of stage, and with_options is not among them.
const proto::Stage* prefetchForSlack(const Document& document);

} // namespace millrace
