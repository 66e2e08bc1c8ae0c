cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "The GPUs to build for")
project(kernels LANGUAGES CUDA)

# The host code calls this only on Hopper.
add_library(hopper OBJECT src/wgmma.cu)
set_target_properties(hopper PROPERTIES CUDA_ARCHITECTURES 90a-real POSITION_INDEPENDENT_CODE ON)

add_library(kernels SHARED src/reduce.cu src/stencil.cu $<TARGET_OBJECTS:hopper>)
