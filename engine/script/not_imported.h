#pragma once

#include <string_view>

namespace millrace {

/// Stands for a value that import or capture has no source for. It marks its stage, and export refuses it.
constexpr std::string_view notImportedName = "not_imported";

} // namespace millrace
