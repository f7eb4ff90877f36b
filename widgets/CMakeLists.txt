find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(millrace_widgets STATIC ${sources})
target_link_libraries(millrace_widgets
  PUBLIC millrace_engine Qt6::Widgets
  PRIVATE Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)

# One group per folder, so that qcustomplot.h is parsed only once.
set_target_properties(millrace_widgets PROPERTIES AUTOMOC ON UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB artwork CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/themes/*.qss)
qt_add_resources(millrace_widgets artwork PREFIX / BASE ${resources} FILES ${artwork})
