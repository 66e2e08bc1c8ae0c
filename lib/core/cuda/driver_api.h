/*
 * The part of the CUDA Driver API that we use, so that no toolkit is needed to build. Each symbol
 * is named with its version, because cuda.h renames calls by macro. test/cuda/driver_api_check.c
 * compares these declarations with cuda.h.
 */
#pragma once

#include <stddef.h>

#ifndef CUDA_VERSION
typedef unsigned CUresult;
typedef int CUdevice;
typedef unsigned CUdevice_attribute, CUfunction_attribute, CUjit_option, CUlibraryOption;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUlib_st *CUlibrary;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUgraphExec_st *CUgraphExec;
typedef unsigned CUkernelNodeAttrID;
typedef union node_attribute CUkernelNodeAttrValue;
typedef struct kernel_node CUDA_KERNEL_NODE_PARAMS_v1;
#endif

union node_attribute {
    char pad[64];
    void *alignment;
    struct {
        unsigned x, y, z;
    } clusterDim;
};

struct kernel_node {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
};

/* clang-format off */
#define DRIVER_CONSTANTS(X)                                                                        \
    X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                               \
    X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                               \
    X(FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                     \
    X(FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                         \
    X(FUNC_ATTRIBUTE_CONST_SIZE_BYTES, 2)                                                          \
    X(FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                                          \
    X(FUNC_ATTRIBUTE_NUM_REGS, 4)                                                                  \
    X(FUNC_ATTRIBUTE_PTX_VERSION, 5)                                                               \
    X(FUNC_ATTRIBUTE_BINARY_VERSION, 6)                                                            \
    X(FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                             \
    X(FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14)                                        \
    X(JIT_ERROR_LOG_BUFFER, 5)                                                                     \
    X(JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                                          \
    X(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)

/* In every driver that we support. All return CUresult. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuInit, unsigned)                                                                            \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, CUdevice *, int)                                                                \
    X(cuDeviceGetName, char *, int, CUdevice)                                                      \
    X(cuDeviceGetAttribute, int *, CUdevice_attribute, CUdevice)                                   \
    X(cuCtxCreate_v2, CUcontext *, unsigned, CUdevice)                                             \
    X(cuCtxDestroy_v2, CUcontext)                                                                  \
    X(cuCtxPushCurrent_v2, CUcontext)                                                              \
    X(cuCtxPopCurrent_v2, CUcontext *)                                                             \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuModuleLoadDataEx, CUmodule *, const void *, unsigned, CUjit_option *, void **)             \
    X(cuModuleUnload, CUmodule)                                                                    \
    X(cuModuleGetFunction, CUfunction *, CUmodule, const char *)                                   \
    X(cuFuncGetAttribute, int *, CUfunction_attribute, CUfunction)                                 \
    X(cuMemAlloc_v2, CUdeviceptr *, size_t)                                                        \
    X(cuMemFree_v2, CUdeviceptr)                                                                   \
    X(cuMemsetD8_v2, CUdeviceptr, unsigned char, size_t)                                           \
    X(cuMemcpyDtoH_v2, void *, CUdeviceptr, size_t)                                                \
    X(cuLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
      unsigned, CUstream, void **, void **)

/* These may be NULL: graphs came with CUDA 10 to 11.4, libraries with 12.0, the rest with 12.4. */
#define NEWER_DRIVER_CALLS(X)                                                                      \
    X(cuFuncSetAttribute, CUfunction, CUfunction_attribute, int)                                   \
    X(cuGraphCreate, CUgraph *, unsigned)                                                          \
    X(cuGraphDestroy, CUgraph)                                                                     \
    X(cuGraphAddKernelNode, CUgraphNode *, CUgraph, const CUgraphNode *, size_t,                   \
      const CUDA_KERNEL_NODE_PARAMS_v1 *)                                                          \
    X(cuGraphKernelNodeSetAttribute, CUgraphNode, CUkernelNodeAttrID,                              \
      const CUkernelNodeAttrValue *)                                                               \
    X(cuGraphInstantiateWithFlags, CUgraphExec *, CUgraph, unsigned long long)                     \
    X(cuGraphExecDestroy, CUgraphExec)                                                             \
    X(cuLibraryLoadData, CUlibrary *, const void *, CUjit_option *, void **, unsigned,             \
      CUlibraryOption *, void **, unsigned)                                                        \
    X(cuLibraryGetModule, CUmodule *, CUlibrary)                                                   \
    X(cuLibraryUnload, CUlibrary)                                                                  \
    X(cuFuncLoad, CUfunction)                                                                      \
    X(cuFuncGetName, const char **, CUfunction)                                                    \
    X(cuModuleGetFunctionCount, unsigned *, CUmodule)                                              \
    X(cuModuleEnumerateFunctions, CUfunction *, unsigned, CUmodule)
/* clang-format on */

#define DRIVER_CONSTANT(name, value) name = (value),
enum {
    DRIVER_CONSTANTS(DRIVER_CONSTANT)
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define DRIVER_POINTER(name, ...) CUresult (*name)(__VA_ARGS__);
struct driver_api {
    DRIVER_CALLS(DRIVER_POINTER)
    NEWER_DRIVER_CALLS(DRIVER_POINTER)
};
