/* A session is a CUDA context that fatinspect creates to load modules and to try their kernels. */
#pragma once

#include "core/base/arena.h"
#include "core/cuda/driver.h"
#include "core/target/cuda_error.h"

enum {
    MOST_PARAMETER_BYTES = 32 * 1024,
    ATTRIBUTE_COUNT = FATINSPECT_ATTRIBUTE_ARCH + 1
};

struct fatinspect_session {
    const struct driver_api *api;
    CUcontext context;
    /* Arguments for rehearsals, enough for any kernel: each pointer is to the zeros. */
    void *parameters[MOST_PARAMETER_BYTES];
    uint64_t zeros[MOST_PARAMETER_BYTES / sizeof(uint64_t)];
};

struct fatinspect_module {
    fatinspect_session *session;
    CUlibrary library; /* NULL if it was loaded as a plain module */
    CUmodule handle;
    CUresult result;
    /* Under lazy loading the driver may read these again. */
    struct registration {
        uint32_t magic, version;
        const void *fatbin;
        const void **inputs; /* of its device link, ended by NULL; or NULL */
    } record;
    int64_t kernel_count;
    const char **kernels;
    struct arena arena;
    char log[8192];
};

struct fatinspect_trial {
    fatinspect_stage stage;
    CUresult result;
    CUfunction function;
    int attributes[ATTRIBUTE_COUNT];
};

/* Makes the session's context current, until fatinspect_session_leave(). */
CUresult fatinspect_session_enter(const fatinspect_session *session);
void fatinspect_session_leave(const fatinspect_session *session);

/* A side of a shape that a kernel requires, or 1. `kernel` may be NULL. */
static inline unsigned required_side(const fatinspect_kernel *kernel, fatinspect_property first,
                                     unsigned axis)
{
    int64_t side = kernel ? fatinspect_kernel_property(kernel, first + axis) : -1;
    return side > 0 ? (unsigned)side : 1;
}
