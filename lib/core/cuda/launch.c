/* Launches a kernel on the GPU, after checking the arguments that the caller gave. */
#include "core/base/options.h"
#include "core/cuda/session.h"
#include "core/image/code.h"

#include <inttypes.h>
#include <stdlib.h>

#define REFUSE(error, ...) FAIL(error, FATINSPECT_INVALID_ARGUMENT, __VA_ARGS__)

static bool check_arguments(const fatinspect_launch *launch, const fatinspect_kernel *kernel,
                            fatinspect_error **error)
{
    if (launch->argument_count != kernel->parameter_count) {
        char buffer[512];
        struct text sizes = text_in(buffer, sizeof buffer);
        for (size_t i = 0; i < kernel->parameter_count; i++)
            fatinspect_text_join(&sizes, ", ", "%" PRIu32, kernel->parameters[i].size);
        return REFUSE(error, "%s takes %s%s%s%s, not %zu", kernel->family,
                      fatinspect_count_text(kernel->parameter_count, "argument").s,
                      sizes.length ? " (of " : "", buffer, sizes.length ? " bytes)" : "",
                      launch->argument_count);
    }
    for (size_t i = 0; i < launch->argument_count; i++) {
        const fatinspect_argument *argument = &launch->arguments[i];
        size_t size = argument->value ? argument->size : sizeof(CUdeviceptr);
        if (size != kernel->parameters[i].size)
            return REFUSE(error,
                          "argument %zu of %s takes %" PRIu32 " bytes, but the %s given has %zu",
                          i + 1, kernel->family, kernel->parameters[i].size,
                          argument->value ? "value" : "pointer", size);
        if (!argument->size || (argument->result && argument->result_size > argument->size))
            return REFUSE(error, "the buffer for argument %zu is too small", i + 1);
    }
    return true;
}

static bool check_shape(const fatinspect_launch *launch, const fatinspect_kernel *kernel,
                        fatinspect_error **error)
{
    const int64_t *block = &kernel->properties[FATINSPECT_KERNEL_BLOCK_X];
    int64_t most = kernel->properties[FATINSPECT_KERNEL_MAX_THREADS];
    for (unsigned axis = 0; axis < 3; axis++) {
        if (block[axis] > 0 && block[axis] != launch->block[axis])
            return REFUSE(error, "%s requires a block of %" PRId64 ",%" PRId64 ",%" PRId64,
                          kernel->family, block[0], block[1], block[2]);
        unsigned side = required_side(kernel, FATINSPECT_KERNEL_CLUSTER_X, axis);
        if (launch->grid[axis] % side)
            return REFUSE(error, "%s runs in clusters, so its grid's %c must be a multiple of %u",
                          kernel->family, "xyz"[axis], side);
    }
    if (most > 0 && fatinspect_shape_volume(launch->block) > most)
        return REFUSE(error, "%s allows at most %" PRId64 " threads in a block", kernel->family,
                      most);
    return launch->shared_size <= INT32_MAX || REFUSE(error, "no GPU has that much shared memory");
}

static bool resolve(fatinspect_launch *launch, const fatinspect_launch *theirs,
                    const fatinspect_kernel *kernel, fatinspect_error **error)
{
    if (!given(theirs && kernel, error) ||
        !fatinspect_sized_copy(launch, sizeof *launch, theirs, "fatinspect_launch", error))
        return false;
    for (size_t axis = 0; axis < 3; axis++) {
        launch->grid[axis] = MAX(launch->grid[axis], 1U);
        launch->block[axis] = MAX(launch->block[axis], 1U);
    }
    return given(launch->arguments || !launch->argument_count, error) &&
           check_arguments(launch, kernel, error) && check_shape(launch, kernel, error);
}

bool fatinspect_launch_check(const fatinspect_launch *launch, const fatinspect_kernel *kernel,
                             fatinspect_error **error)
{
    fatinspect_launch resolved;
    return resolve(&resolved, launch, kernel, error);
}

/* `buffers` and `pointers` have a zeroed place for each argument. */
static CUresult run(const struct driver_api *api, CUfunction function,
                    const fatinspect_launch *launch, CUdeviceptr *buffers, void **pointers)
{
    CUresult result = CUDA_OK;
    for (size_t i = 0; result == CUDA_OK && i < launch->argument_count; i++) {
        const fatinspect_argument *argument = &launch->arguments[i];
        pointers[i] = argument->value ? (void *)argument->value : &buffers[i];
        if (!argument->value &&
            (result = api->cuMemAlloc_v2(&buffers[i], argument->size)) == CUDA_OK)
            result = api->cuMemsetD8_v2(buffers[i], 0, argument->size);
    }
    if (result == CUDA_OK && launch->shared_size && api->cuFuncSetAttribute)
        result = api->cuFuncSetAttribute(function, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         (int)launch->shared_size);
    if (result == CUDA_OK)
        result = api->cuLaunchKernel(function, launch->grid[0], launch->grid[1], launch->grid[2],
                                     launch->block[0], launch->block[1], launch->block[2],
                                     (unsigned)launch->shared_size, NULL, pointers, NULL);
    if (result == CUDA_OK)
        result = api->cuCtxSynchronize();
    for (size_t i = 0; i < launch->argument_count; i++) {
        const fatinspect_argument *argument = &launch->arguments[i];
        if (buffers[i] && result == CUDA_OK && argument->result)
            result = api->cuMemcpyDtoH_v2(argument->result, buffers[i], argument->result_size);
        if (buffers[i])
            api->cuMemFree_v2(buffers[i]);
    }
    return result;
}

fatinspect_trial *fatinspect_module_launch(fatinspect_module *module,
                                           const fatinspect_kernel *kernel,
                                           const fatinspect_launch *launch,
                                           fatinspect_error **error)
{
    fatinspect_launch resolved;
    if (!resolve(&resolved, launch, kernel, error))
        return NULL;
    CUdeviceptr *buffers = calloc(resolved.argument_count + 1, sizeof *buffers);
    void **pointers = calloc(resolved.argument_count + 1, sizeof(void *));
    fatinspect_trial *trial = allocated(buffers, error) && allocated(pointers, error)
                                  ? fatinspect_module_rehearse(module, kernel->name, kernel, error)
                                  : NULL;
    if (trial && trial->result == CUDA_OK &&
        (trial->result = fatinspect_session_enter(module->session)) == CUDA_OK) {
        trial->result = run(module->session->api, trial->function, &resolved, buffers, pointers);
        trial->stage = trial->result == CUDA_OK ? FATINSPECT_STAGE_LAUNCHED : trial->stage;
        fatinspect_session_leave(module->session);
    }
    free(pointers);
    free(buffers);
    return trial;
}
