find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)

add_executable(timeline_benchmark main.cpp)
set_target_properties(timeline_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(timeline_benchmark PRIVATE millrace_desktop Qt6::Test)
