# What `cmake --install` gives. The packages hold the component "runtime", and leave out "development".
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(${PROJECT_SOURCE_DIR}/cmake/IncludedHeaders.cmake)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
set(programs millrace-cli)
if(MILLRACE_DESKTOP)
  list(APPEND programs millrace)
  install(FILES millrace.desktop DESTINATION share/applications)
  install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/millrace.svg DESTINATION share/icons/hicolor/scalable/apps)
  install(FILES mime-types.xml DESTINATION share/mime/packages RENAME millrace.xml)
  install(FILES metainfo.xml DESTINATION share/metainfo RENAME invalid.millrace.Millrace.metainfo.xml)
endif()

# These folders are fixed, since the window looks for its examples at ../share/millrace/examples.
install(TARGETS ${programs} DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/examples DESTINATION share/millrace
  PATTERN *.py EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/python/millrace_capture.py DESTINATION share/millrace/python)
install(FILES copyright DESTINATION share/doc/millrace)
foreach(package libcli11-dev libfast-float-dev librandom123-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/millrace/notices RENAME ${package} OPTIONAL)
endforeach()

foreach(program ${programs})
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1.gz)
  add_custom_command(
    OUTPUT ${page}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/man_page.py $<TARGET_FILE:${program}> ${page}
    DEPENDS ${program} man_page.py
    VERBATIM)
  list(APPEND man_pages ${page})
endforeach()
install(FILES ${man_pages} DESTINATION share/man/man1)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/manual)
add_custom_target(documentation ALL
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/copy_manual.py ${PROJECT_SOURCE_DIR} ${manual}
  DEPENDS ${man_pages}
  VERBATIM)
install(DIRECTORY ${manual}/ DESTINATION share/doc/millrace)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/millrace)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/Millrace)
set_target_properties(millrace_engine PROPERTIES EXPORT_NAME engine)
set_target_properties(millrace_proto PROPERTIES EXPORT_NAME proto)
target_compile_features(millrace_engine INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
install(TARGETS millrace_engine millrace_proto EXPORT MillraceTargets INCLUDES DESTINATION ${headers})
install(EXPORT MillraceTargets NAMESPACE Millrace:: DESTINATION ${config})
millrace_included_headers(api_headers
  engine/pipeline/iterators.h engine/checks/workers.h engine/formats/record_writer.h engine/options/config_files.h)
foreach(header ${api_headers})
  cmake_path(GET header PARENT_PATH folder)
  if(folder STREQUAL proto)
    install(FILES ${PROJECT_BINARY_DIR}/generated/${header} DESTINATION ${headers}/${folder})
  else()
    install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION ${headers}/${folder})
  endif()
endforeach()
write_basic_package_version_file(MillraceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES MillraceConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/MillraceConfigVersion.cmake DESTINATION ${config})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} runtime /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME millrace)
set(CPACK_PACKAGE_VENDOR Millrace)
set(CPACK_PACKAGE_CONTACT "Millrace <millrace@millrace.invalid>")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME millrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "designer and profiler for tf.data input pipelines")
set(CPACK_PACKAGE_DESCRIPTION [[
Millrace runs a tf.data pipeline on its own multithreaded engine, shows which
stage holds it back, and exports Python, Options and RunOptions for the
training job. It needs no TensorFlow to run.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3)
if(MILLRACE_DESKTOP)
  # What the window loads while it runs, which dpkg-shlibdeps cannot see.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "fonts-inter, fonts-jetbrains-mono, qt6-qpa-plugins")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "hicolor-icon-theme, qt6-wayland, shared-mime-info")
endif()
include(CPack)
