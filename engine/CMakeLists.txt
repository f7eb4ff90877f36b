find_package(fmt REQUIRED)
find_package(GIF REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(engine_packages REQUIRED IMPORTED_TARGET libhwy libisal re2 libutf8proc kissfft-float)
find_library(FARMHASH farmhash REQUIRED)

add_library(millrace_engine STATIC)
target_include_directories(millrace_engine PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(millrace_engine
  PUBLIC fmt::fmt millrace_proto Threads::Threads
  PRIVATE GIF::GIF JPEG::JPEG $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PNG::PNG ZLIB::ZLIB
    $<BUILD_INTERFACE:PkgConfig::engine_packages> "$<INSTALL_INTERFACE:${engine_packages_LIBRARIES}>" ${FARMHASH})

# Each layer may use only those before it, which tests/layout/ checks.
set(layers core io formats options function kernels runtime stages script listings rewrites document pipeline user_code
  checks audit profile records import export tensorflow capture tuning patching feeding recipes)
foreach(layer ${layers})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_library(millrace_${layer} OBJECT ${sources})
  target_include_directories(millrace_${layer} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(millrace_${layer} PRIVATE fmt::fmt millrace_proto PkgConfig::engine_packages)
  target_sources(millrace_engine PRIVATE $<TARGET_OBJECTS:millrace_${layer}>)
endforeach()

millrace_embed_text(millrace_tensorflow ${PROJECT_SOURCE_DIR}/resources/python/element_server.py elementServerProgram)
millrace_embed_text(millrace_tensorflow ${PROJECT_SOURCE_DIR}/resources/python/export_profiler.py exportProfilerProgram)
millrace_embed_text(millrace_tensorflow ${PROJECT_SOURCE_DIR}/python/millrace_capture.py captureModule)

# Not every package of libjpeg-turbo has this private header, and that of another installation will not do.
target_link_libraries(millrace_formats PRIVATE JPEG::JPEG)
if(EXISTS ${JPEG_INCLUDE_DIR}/jpegint.h)
  target_compile_definitions(millrace_formats PRIVATE MILLRACE_HAS_JPEGINT)
endif()

set_source_files_properties(core/vector_loops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -ffp-contract=off)

# Integers wrap as they do in TensorFlow, and loops over tensors vectorize whatever their length.
foreach(layer core formats kernels)
  target_compile_options(millrace_${layer} PRIVATE -fwrapv -fno-math-errno -fno-trapping-math
    $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
endforeach()
