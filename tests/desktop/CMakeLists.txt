find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(millrace-desktop-tests ${sources})
set_target_properties(millrace-desktop-tests PROPERTIES AUTOMOC ON)
target_link_libraries(millrace-desktop-tests PRIVATE millrace_desktop Qt6::Test)

foreach(suite CanvasTest DataTest DocumentEditsTest FilesTest InspectorTest ProfileTest)
  add_test(NAME desktop.${suite} COMMAND millrace-desktop-tests ${suite})
  set_tests_properties(desktop.${suite} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen LABELS desktop TIMEOUT 300)
endforeach()
