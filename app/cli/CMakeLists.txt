find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(millrace-cli ${cli_sources})
target_compile_definitions(millrace-cli PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace-cli PRIVATE millrace_engine CLI11::CLI11 nlohmann_json::nlohmann_json)
