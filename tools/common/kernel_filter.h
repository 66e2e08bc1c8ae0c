/* Selects kernels by options such as --match, --failing and --stubs. */
#pragma once

#include <fatinspect.h>

struct kernel_filter {
    const char **patterns; /* of --match, ended by NULL */
    bool only_failing, only_stubs;
    size_t compared_gpus; /* if not 0: only kernels whose block is larger on another of so many */
};

/* Whether a kernel matches one of the patterns, or there are none. */
bool matches_any(const fatinspect_kernel *kernel, const char *const *patterns);
/* Whether a kernel passes the filter on the GPU with this index. */
bool kernel_is_wanted(const struct kernel_filter *filter, const fatinspect_kernel *kernel,
                      size_t gpu);
/* The GPU on which a kernel takes the largest block; `gpu` if none allows a larger one. */
size_t roomiest_gpu(const fatinspect_kernel *kernel, size_t gpu, size_t gpu_count);
