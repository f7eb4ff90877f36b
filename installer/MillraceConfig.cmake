# find_package(Millrace) gives the static library Millrace::engine.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(GIF)
find_dependency(JPEG)
find_dependency(PNG)
find_dependency(Protobuf)
find_dependency(Threads)
find_dependency(ZLIB)

include(${CMAKE_CURRENT_LIST_DIR}/MillraceTargets.cmake)
