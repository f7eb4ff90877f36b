find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(millrace-cli commands.cpp main.cpp profile_commands.cpp profile_table.cpp records_commands.cpp service_command.cpp verify_command.cpp workers_command.cpp)
target_compile_definitions(millrace-cli PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace-cli PRIVATE millrace_engine CLI11::CLI11 nlohmann_json::nlohmann_json)
