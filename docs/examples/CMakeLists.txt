cmake_minimum_required(VERSION 3.13)
project(examples C CXX)

find_package(fatinspect 1.2 REQUIRED)

add_executable(can_run can_run.c)
target_link_libraries(can_run PRIVATE fatinspect::fatinspect)

add_executable(explain explain.cpp)
target_compile_features(explain PRIVATE cxx_std_17)
target_link_libraries(explain PRIVATE fatinspect::fatinspect)

# A plug-in that needs no libfatinspect.so where it is installed.
add_library(plugin MODULE warn.c)
target_link_libraries(plugin PRIVATE fatinspect::static)
