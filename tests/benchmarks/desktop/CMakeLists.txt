find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)

foreach(benchmark canvas_benchmark timeline_benchmark)
  add_executable(${benchmark} ${benchmark}.cpp)
  set_target_properties(${benchmark} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${benchmark} PRIVATE millrace_desktop Qt6::Test)
endforeach()
