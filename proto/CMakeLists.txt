find_package(Protobuf REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB declarations CONFIGURE_DEPENDS *.proto)
foreach(declaration ${declarations})
  cmake_path(GET declaration STEM stem)
  list(APPEND sources ${generated}/proto/${stem}.pb.cc ${generated}/proto/${stem}.pb.h)
endforeach()
add_custom_command(
  OUTPUT ${sources}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${declarations}
  DEPENDS ${declarations})

add_library(millrace_proto STATIC ${sources})
set_target_properties(millrace_proto PROPERTIES UNITY_BUILD OFF)
target_include_directories(millrace_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(millrace_proto PUBLIC protobuf::libprotobuf)
