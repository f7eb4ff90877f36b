find_package(JPEG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE engine_test_sources CONFIGURE_DEPENDS engine/*.cpp)
add_executable(engine_tests ${engine_test_sources} fuzz/data_parsers.cpp fuzz/pipeline_parsers.cpp fuzz/targets.cpp)
set_target_properties(engine_tests PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# The tracer has a function called emit.
target_compile_definitions(engine_tests PRIVATE QT_NO_EMIT MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(engine_tests PRIVATE millrace_engine JPEG::JPEG Qt6::Test ZLIB::ZLIB)
foreach(source ${engine_test_sources})
  if(source MATCHES "/([a-z_]+)_test.cpp$")
    add_test(NAME engine.${CMAKE_MATCH_1} COMMAND engine_tests ${CMAKE_MATCH_1} -silent)
  endif()
endforeach()

file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmarks/*.cpp)
add_executable(benchmarks ${benchmark_sources})
set_target_properties(benchmarks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
target_link_libraries(benchmarks PRIVATE millrace_engine)

set(python ${Python3_EXECUTABLE} -B)
set(cli $<TARGET_FILE:millrace-cli>)
add_test(NAME conformance.direct COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check.py ${cli})
add_test(NAME conformance.via_document
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check.py ${cli} --via-document)
add_test(NAME conformance.tuned COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check.py ${cli} --tuned)
add_test(NAME batching COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/batching/test_rules.py)
set_tests_properties(batching PROPERTIES ENVIRONMENT MILLRACE_CLI=${cli})
add_test(NAME cli COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_commands.py)
add_test(NAME cli.interpreters COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_interpreters.py)
add_test(NAME cli.export COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_export.py)
add_test(NAME cli.limits COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_limits.py)
add_test(NAME cli.bad_data COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_bad_data.py)
add_test(NAME cli.interrupted_writes COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_interrupted_writes.py)
add_test(NAME cli.salvage COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_salvage.py)
set_tests_properties(cli cli.bad_data cli.export cli.interpreters cli.interrupted_writes cli.limits cli.salvage
  PROPERTIES ENVIRONMENT MILLRACE_CLI=${cli})
set_property(TEST cli.limits APPEND PROPERTY ENVIRONMENT MILLRACE_SANITIZE=${MILLRACE_SANITIZE})

file(GLOB tensorflow_tests CONFIGURE_DEPENDS tensorflow/test_*.py)
foreach(script ${tensorflow_tests})
  cmake_path(GET script STEM name)
  string(REPLACE "test_" "tensorflow." name ${name})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tensorflow/run.sh ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT MILLRACE_CLI=${cli} LABELS tensorflow SKIP_RETURN_CODE 77)
endforeach()

add_test(NAME layout COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/layout/test_layers.py)
add_test(NAME manual COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/manual/test_pages.py)
set_tests_properties(manual PROPERTIES ENVIRONMENT MILLRACE_CLI=${cli})

# A program outside this build cannot link an engine that was built with sanitizers.
if(NOT MILLRACE_SANITIZE)
  add_test(NAME installer COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/installer/test_install.py)
  set_tests_properties(installer PROPERTIES
    ENVIRONMENT "MILLRACE_BUILD=${PROJECT_BINARY_DIR};MILLRACE_DESKTOP=$<BOOL:${MILLRACE_DESKTOP}>")
endif()

if(MILLRACE_DESKTOP)
  add_subdirectory(desktop)
  add_subdirectory(benchmarks/desktop)
endif()
