cmake_minimum_required(VERSION 3.25)
project(Millrace VERSION 0.1.0 LANGUAGES CXX)

option(MILLRACE_DESKTOP "Build the desktop app" ON)
option(MILLRACE_TESTS "Build the tests" ON)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Parsing headers is most of the cost of compiling and linting, so sources are compiled in groups.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile sources in groups")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8)

# Designated initializers leave the other fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(MILLRACE_SANITIZE)
  add_compile_options(-fsanitize=${MILLRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MILLRACE_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

include(cmake/EmbedText.cmake)

add_subdirectory(proto)
add_subdirectory(engine)
add_subdirectory(app/cli)
if(MILLRACE_DESKTOP)
  add_subdirectory(widgets)
  add_subdirectory(app/desktop)
endif()
if(MILLRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
