find_package(ZLIB REQUIRED)

add_executable(millrace-fuzz main.cpp data_parsers.cpp pipeline_parsers.cpp targets.cpp fmt_instance.cpp)
set_source_files_properties(fmt_instance.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(millrace-fuzz PRIVATE millrace_engine ZLIB::ZLIB)
target_link_options(millrace-fuzz PRIVATE -fsanitize=fuzzer)
