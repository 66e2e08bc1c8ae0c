#include "cuda/session.h"

#include "input/file.h"

#include <stdlib.h>

CUresult fatinspect_session_enter(const fatinspect_session *session)
{
    return session->api->cuCtxPushCurrent_v2(session->context);
}

void fatinspect_session_leave(const fatinspect_session *session)
{
    CUcontext ours;
    session->api->cuCtxPopCurrent_v2(&ours);
}

fatinspect_session *fatinspect_session_open(int number, fatinspect_error **error)
{
    CUdevice device;
    fatinspect_session *session = fatinspect_driver_device(number, &device, error)
                                      ? allocated(calloc(1, sizeof *session), error)
                                      : NULL;
    if (!session)
        return NULL;
    session->api = fatinspect_driver_api(error);
    for (size_t i = 0; i < COUNT_OF(session->parameters); i++)
        session->parameters[i] = session->zeros;
    if (!fatinspect_driver_check(session->api->cuCtxCreate_v2(&session->context, 0, device),
                                 "make a context on the GPU", error)) {
        free(session);
        return NULL;
    }
    fatinspect_session_leave(session);
    return session;
}

bool fatinspect_session_is_sound(fatinspect_session *session)
{
    if (fatinspect_session_enter(session) != CUDA_OK)
        return false;
    CUresult result = session->api->cuCtxSynchronize();
    fatinspect_session_leave(session);
    return result == CUDA_OK;
}

void fatinspect_session_close(fatinspect_session *session)
{
    if (session)
        session->api->cuCtxDestroy_v2(session->context);
    free(session);
}

/* The driver takes no length, so zeros follow the bytes: they also end PTX text. */
static void *read_stored(const fatinspect_fatbin *fatbin, fatinspect_error **error)
{
    enum {
        PADDING = 64
    };
    const fatinspect_file *file = fatbin->file;
    fatinspect_error *cause = NULL;
    void *stored = allocated(calloc(1, (size_t)fatbin->size + PADDING), &cause);
    if (stored &&
        fatinspect_source_read(&file->source, fatbin->offset, stored, (size_t)fatbin->size,
                               &cause) &&
        fatinspect_source_unchanged(&file->source, &cause))
        return stored;
    fatinspect_error_pass(error, fatinspect_error_wrap(cause, fatbin->offset, "%s", file->path));
    free(stored);
    return NULL;
}

static bool enumerate(fatinspect_module *module, fatinspect_error **error)
{
    const struct driver_api *api = module->session->api;
    unsigned count;
    if (!api->cuModuleGetFunctionCount || !api->cuModuleEnumerateFunctions || !api->cuFuncGetName ||
        api->cuModuleGetFunctionCount(&count, module->handle) != CUDA_OK)
        return true;
    CUfunction *functions =
        fatinspect_arena_alloc(&module->arena, count, sizeof(CUfunction), error);
    module->kernels = fatinspect_arena_alloc(&module->arena, count, sizeof(const char *), error);
    if (!functions || !module->kernels)
        return false;
    if (count && api->cuModuleEnumerateFunctions(functions, count, module->handle) != CUDA_OK)
        return true;
    for (unsigned i = 0; i < count; i++)
        if (api->cuFuncGetName(&module->kernels[i], functions[i]) != CUDA_OK)
            return true;
    module->kernel_count = count;
    return true;
}

static bool load(fatinspect_module *module, fatinspect_error **error)
{
    fatinspect_session *session = module->session;
    CUjit_option options[] = {JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers this way */
    void *values[] = {module->log, (void *)(uintptr_t)(sizeof module->log - 1)};
    if (!fatinspect_driver_check(fatinspect_session_enter(session), "use the GPU", error))
        return false;
    module->result = session->api->cuModuleLoadDataEx(&module->handle, module->stored,
                                                      COUNT_OF(options), options, values);
    bool ok = module->result != CUDA_OK || enumerate(module, error);
    fatinspect_session_leave(session);
    return ok;
}

fatinspect_module *fatinspect_module_load(fatinspect_session *session,
                                          const fatinspect_fatbin *fatbin, fatinspect_error **error)
{
    fatinspect_module *module =
        given(session && fatbin, error) ? allocated(calloc(1, sizeof *module), error) : NULL;
    if (!module)
        return NULL;
    module->session = session;
    module->result = CUDA_UNKNOWN_ERROR;
    module->kernel_count = -1;
    module->stored = read_stored(fatbin, error);
    if (module->stored && load(module, error))
        return module;
    fatinspect_module_free(module);
    return NULL;
}

void fatinspect_module_free(fatinspect_module *module)
{
    if (!module)
        return;
    if (module->result == CUDA_OK && fatinspect_session_enter(module->session) == CUDA_OK) {
        module->session->api->cuModuleUnload(module->handle);
        fatinspect_session_leave(module->session);
    }
    fatinspect_arena_release(&module->arena);
    free(module->stored);
    free(module);
}

const char *fatinspect_module_kernel(const fatinspect_module *module, size_t index)
{
    return module->kernel_count > 0 && index < (uint64_t)module->kernel_count
               ? module->kernels[index]
               : NULL;
}

int fatinspect_module_cuda_error(const fatinspect_module *module)
{
    return (int)module->result;
}

const char *fatinspect_module_log(const fatinspect_module *module)
{
    return module->log;
}

int64_t fatinspect_module_kernel_count(const fatinspect_module *module)
{
    return module->kernel_count;
}
