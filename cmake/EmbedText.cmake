# millrace_embed_text(TARGET FILE VARIABLE) lets TARGET's sources include "embedded/STEM.h", where STEM is FILE's name
# without its extension. That header defines `std::string_view millrace::VARIABLE` as FILE's text.
function(millrace_embed_text target file variable)
  cmake_path(GET file STEM stem)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${stem}.h @ONLY CONTENT [[
#pragma once

#include <string_view>

namespace millrace {
constexpr std::string_view @variable@ = R"millrace(@text@)millrace";
}
]])
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
