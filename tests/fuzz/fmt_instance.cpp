#include <fmt/format.h>

// Clang 18 and later mangle this name differently from the GCC that built the system's libfmt.
template void fmt::detail::vformat_to<char>(fmt::detail::buffer<char>&, fmt::string_view, fmt::format_args,
                                            fmt::detail::locale_ref);
