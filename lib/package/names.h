/* Recognises kinds of files and packages by their names. */
#pragma once

#include "core/target/cuda_tag.h"

/* Such as "libfoo.so" or "libfoo.so.1.2". */
bool fatinspect_is_library_name(const char *name);
/* Such as "gemm.cubin" or "gemm.fatbin". */
bool fatinspect_is_gpu_code_name(const char *name);
/* Such as "foo.dll", "FOO.EXE" or "foo.pyd". */
bool fatinspect_is_windows_name(const char *name);
/* Whether a file name is that of a part of the driver. */
bool fatinspect_is_driver_library(const char *name);

/* Whether a path in a package may be that of a library, a program or GPU code. */
bool fatinspect_may_be_binary(const char *path);
/* The CUDA version in a name such as "libcudart.so.11.0", or 0. */
unsigned fatinspect_runtime_version(const char *name);
