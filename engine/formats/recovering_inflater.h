#pragma once

#include "engine/formats/compression.h"

namespace millrace {

/// Like `decompressing`, but it reports a fault and goes on at the next deflate block or GZIP member that it can find.
/// What follows a fault may be wrong in places, so this suits only data with checksums of its own.
std::unique_ptr<InputStream> inflatingPastDamage(std::unique_ptr<InputStream> source, Compression compression,
                                                 std::string_view path, std::function<void(std::string)> onFault,
                                                 std::function<void()> onBlock);

} // namespace millrace
