find_package(CLI11 REQUIRED)

add_executable(millrace-cli commands.cpp main.cpp profile_table.cpp records_commands.cpp)
target_compile_definitions(millrace-cli PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace-cli PRIVATE millrace_engine CLI11::CLI11)
