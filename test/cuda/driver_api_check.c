/*
 * Compares our declarations of the driver API with cuda.h, mostly at compile time.
 */
#include <stdio.h>

#if __has_include(<cuda.h>)

/* This makes cuda.h declare each symbol under its own name, with no renaming. */
#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) \
                                     */
#include <cuda.h>

#include "core/cuda/driver_api.h"

#define CHECK_CALL(name, ...)                                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&(name)), CUresult (*)(__VA_ARGS__)),   \
                   #name);
#define CHECK_CONSTANT(name, value) _Static_assert(CU_##name == (value), #name);

DRIVER_CALLS(CHECK_CALL)
NEWER_DRIVER_CALLS(CHECK_CALL)
DRIVER_CONSTANTS(CHECK_CONSTANT)

#define SAME_PLACE(field)                                                                          \
    (offsetof(struct kernel_node, field) == offsetof(CUDA_KERNEL_NODE_PARAMS_v1, field))

_Static_assert(sizeof(struct kernel_node) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1) &&
                   SAME_PLACE(gridDimX) && SAME_PLACE(blockDimX) && SAME_PLACE(sharedMemBytes) &&
                   SAME_PLACE(kernelParams),
               "CUDA_KERNEL_NODE_PARAMS_v1");
_Static_assert(sizeof(union node_attribute) == sizeof(CUkernelNodeAttrValue),
               "CUkernelNodeAttrValue");
_Static_assert(sizeof(CUresult) == sizeof(unsigned) && sizeof(CUdevice) == sizeof(int) &&
                   sizeof(CUdeviceptr) == sizeof(unsigned long long),
               "scalar types");

#define RESULT "ok 1 our declarations agree with cuda.h"
#else
#define RESULT "ok 1 # SKIP cuda.h is not installed"
#endif

int main(void)
{
    return puts("1..1\n" RESULT) < 0;
}
