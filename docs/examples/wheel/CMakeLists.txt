cmake_minimum_required(VERSION 3.24)
project(kernels LANGUAGES CUDA)

add_library(hopper OBJECT src/wgmma.cu)
set_target_properties(hopper PROPERTIES CUDA_ARCHITECTURES 90a-real POSITION_INDEPENDENT_CODE ON)
add_library(kernels SHARED src/scale.cu $<TARGET_OBJECTS:hopper>)
set_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES "80-real;90")
install(TARGETS kernels DESTINATION kernels)

# Store the name of each source file in its fatbin, where stripping does not remove it.
foreach(name scale.cu wgmma.cu)
  set_property(SOURCE src/${name} APPEND PROPERTY COMPILE_OPTIONS -Xfatbin=-ident=${name})
endforeach()
