#pragma once

#include "engine/pipeline/run.h"

namespace millrace {

constexpr int checkpointFormatVersion = 2;

/// The content of a checkpoint file for a run that has given `position` elements.
std::string encodeCheckpoint(Run& run, std::int64_t position, Iterator* pass = nullptr);
/// Moves a new run to the saved position, and gives it. Fails, naming `fileName`, if the bytes are damaged, from a
/// newer version, of another pipeline, or older than a change to a function or a data file; the run must then be
/// discarded.
std::int64_t applyCheckpoint(Run& run, std::string_view bytes, const std::string& fileName, Iterator* pass = nullptr);

} // namespace millrace
