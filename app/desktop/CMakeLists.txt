find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(millrace_desktop STATIC ${sources})
set_target_properties(millrace_desktop PROPERTIES AUTOMOC ON)
target_link_libraries(millrace_desktop PUBLIC millrace_widgets)

# Programs find the examples at ../share/millrace/examples, in the build tree as when installed.
set(examples ${PROJECT_SOURCE_DIR}/resources/examples)
file(GLOB example_files CONFIGURE_DEPENDS RELATIVE ${examples}
  ${examples}/*.millrace ${examples}/CREDITS ${examples}/data/*)
foreach(name ${example_files})
  configure_file(${examples}/${name} ${PROJECT_BINARY_DIR}/share/millrace/examples/${name} COPYONLY)
endforeach()

add_executable(millrace main.cpp)
target_link_libraries(millrace PRIVATE millrace_desktop)
target_compile_definitions(millrace PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
