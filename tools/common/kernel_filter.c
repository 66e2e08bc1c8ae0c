#include "common/kernel_filter.h"

bool matches_any(const fatinspect_kernel *kernel, const char *const *patterns)
{
    bool matches = !*patterns;
    for (; *patterns && !matches; patterns++)
        matches = fatinspect_kernel_matches(kernel, *patterns);
    return matches;
}

size_t roomiest_gpu(const fatinspect_kernel *kernel, size_t gpu, size_t gpu_count)
{
    int64_t most = gpu_count > 1 ? fatinspect_kernel_max_threads(kernel, gpu) : -1;
    for (size_t i = 0; most >= 0 && i < gpu_count; i++) {
        int64_t threads = fatinspect_kernel_max_threads(kernel, i);
        gpu = threads > most ? i : gpu;
        most = threads > most ? threads : most;
    }
    return gpu;
}

bool kernel_is_wanted(const struct kernel_filter *filter, const fatinspect_kernel *kernel,
                      size_t gpu)
{
    if (filter->only_stubs && !fatinspect_kernel_is_stub(kernel))
        return false;
    if (filter->only_failing && fatinspect_answer_runs(fatinspect_kernel_answer(kernel, gpu)))
        return false;
    if (filter->compared_gpus && roomiest_gpu(kernel, gpu, filter->compared_gpus) == gpu)
        return false;
    return matches_any(kernel, filter->patterns);
}
