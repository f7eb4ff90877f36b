# The engine behind a C interface, and around it the Python package, in build/python.
find_package(nlohmann_json REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/millrace)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(millrace_library MODULE c_interface.cpp)
set_target_properties(millrace_library PROPERTIES
  OUTPUT_NAME millrace LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
target_link_libraries(millrace_library PRIVATE millrace_engine nlohmann_json::nlohmann_json)
target_link_options(millrace_library PRIVATE LINKER:--version-script=${exports})

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python ${PROJECT_SOURCE_DIR}/python/millrace/*.py)
foreach(module ${modules} millrace/py.typed millrace_capture.py)
  set(copy ${PROJECT_BINARY_DIR}/python/${module})
  add_custom_command(
    OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/python/${module} ${copy}
    DEPENDS ${PROJECT_SOURCE_DIR}/python/${module})
  list(APPEND copies ${copy})
endforeach()
add_custom_target(python_package ALL DEPENDS millrace_library ${copies})
