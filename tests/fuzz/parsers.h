#pragma once

#include "engine/core/error.h"
#include <string>
#include <vector>

namespace millrace {

/// Throws std::logic_error if the error stands for a fault of ours.
void requireOrdinary(const Error& error);

void fuzzScript(std::string_view bytes);
void fuzzDocument(std::string_view bytes);
/// The body of a saved profile, which gets its header and checksum here, or a whole capture.
void fuzzProfile(std::string_view bytes);
/// The first byte chooses a pipeline, and the rest is its saved state.
void fuzzCheckpoint(std::string_view bytes);
/// The first byte chooses the compression, whether the rest is stored as it is or gets right checksums and is then
/// compressed, and the block size.
void fuzzRecords(std::string_view bytes);
void fuzzExample(std::string_view bytes);
/// The first byte chooses the dialect and the columns.
void fuzzCsv(std::string_view bytes);
/// WAV, .npy, JPEG, BMP, GIF and TensorProto.
void fuzzArrays(std::string_view bytes);

std::vector<std::string> documentSeeds();
std::vector<std::string> checkpointSeeds();

} // namespace millrace
