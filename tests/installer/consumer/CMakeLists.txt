cmake_minimum_required(VERSION 3.25)
project(CountElements LANGUAGES CXX)

find_package(Millrace 0.1 REQUIRED)
add_executable(count_elements count_elements.cpp)
target_link_libraries(count_elements PRIVATE Millrace::engine)
