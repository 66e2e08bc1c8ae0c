cmake_minimum_required(VERSION 3.13)
project(examples C CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(fatinspect REQUIRED IMPORTED_TARGET fatinspect>=1.0)

add_executable(can_run can_run.c)
target_link_libraries(can_run PRIVATE PkgConfig::fatinspect)

add_executable(explain explain.cpp)
target_compile_features(explain PRIVATE cxx_std_17)
target_link_libraries(explain PRIVATE PkgConfig::fatinspect)
