find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(millrace-desktop-tests ${sources})
set_target_properties(millrace-desktop-tests PROPERTIES AUTOMOC ON)
target_link_libraries(millrace-desktop-tests PRIVATE millrace_desktop Qt6::Test)

foreach(source ${sources})
  if(source MATCHES "/([a-z_]+)_test.cpp$")
    set(name desktop.${CMAKE_MATCH_1})
    add_test(NAME ${name} COMMAND millrace-desktop-tests ${CMAKE_MATCH_1} -silent)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen LABELS desktop TIMEOUT 300)
  endif()
endforeach()
