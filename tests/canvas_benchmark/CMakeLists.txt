find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)

add_executable(canvas_benchmark main.cpp)
set_target_properties(canvas_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(canvas_benchmark PRIVATE millrace_desktop Qt6::Test)
