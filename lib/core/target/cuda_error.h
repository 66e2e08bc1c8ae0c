/* The CUDA error codes that verdicts predict and that `smoke` can get, with their texts. */
#pragma once

#include "fatinspect.h"

enum cuda_error {
    CUDA_NOT_KNOWN = -1,
    CUDA_OK = 0,
    CUDA_INVALID_VALUE = 1,
    CUDA_NOT_INITIALIZED = 3,
    CUDA_STUB_LIBRARY = 34,
    CUDA_INSUFFICIENT_DRIVER = 35,
    CUDA_INVALID_DEVICE_FUNCTION = 98,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_IMAGE = 200,
    CUDA_NO_BINARY_FOR_GPU = 209,
    CUDA_INVALID_PTX = 218,
    CUDA_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_JIT_DISABLED = 223,
    CUDA_CONTAINED = 226,
    CUDA_INVALID_SOURCE = 300,
    CUDA_NOT_FOUND = 500,
    CUDA_OUT_OF_RESOURCES = 701,
    CUDA_NOT_SUPPORTED = 801,
    CUDA_DRIVER_MISMATCH = 803,
    CUDA_COMPAT_NOT_SUPPORTED = 804,
    CUDA_INVALID_CLUSTER_SIZE = 912,
    CUDA_UNKNOWN_ERROR = 999
};

struct cuda_error_facts {
    int code;
    const char *text;                       /* as the runtime prints it */
    const char *driver_name, *runtime_name; /* after CUDA_ERROR_ and cudaError; or NULL */
};

/* NULL past the end. */
const struct cuda_error_facts *fatinspect_cuda_error_at(size_t index);
