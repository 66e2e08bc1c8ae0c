/* Loads a fatbin into the driver, in the same way as the CUDA runtime does. */
#include "core/cuda/session.h"
#include "core/host/records.h"
#include "core/index/device_link.h"
#include "core/index/fatbin_kernels.h"

#include <stdlib.h>

enum {
    PADDING = 64
};

/* A bare image may be stored in a zstd frame, which the driver does not accept. */
static void *read_bare(fatinspect_module *module, const fatinspect_image *image,
                       fatinspect_error **error)
{
    size_t size;
    void *expanded = fatinspect_image_read(image, &size, error);
    void *copy = expanded ? fatinspect_arena_alloc(&module->arena, size + PADDING, 1, error) : NULL;
    if (copy)
        memcpy(copy, expanded, size);
    free(expanded);
    return copy;
}

/* The driver takes no length, so zeros follow the bytes: they also end PTX text. */
static void *read_stored(fatinspect_module *module, const fatinspect_fatbin *fatbin,
                         fatinspect_error **error)
{
    if (fatbin->bare)
        return read_bare(module, fatbin->images, error);
    const fatinspect_file *file = fatbin->file;
    fatinspect_error *cause = NULL;
    void *stored =
        fatinspect_arena_alloc(&module->arena, (size_t)fatbin->size + PADDING, 1, &cause);
    if (stored &&
        fatinspect_source_read(&file->source, fatbin->offset, stored, (size_t)fatbin->size,
                               &cause) &&
        fatinspect_source_unchanged(&file->source, &cause))
        return stored;
    fatinspect_error_pass(error, fatinspect_error_wrap(cause, fatbin->offset, "%s", file->path));
    return NULL;
}

/*
 * An input that may belong to another link is given too, unless it would bring kernels of its own.
 */
static bool read_inputs(fatinspect_module *module, const struct device_link *link,
                        fatinspect_error **error)
{
    const void **next = module->record.inputs =
        fatinspect_arena_alloc(&module->arena, link->inputs.count + 1, sizeof(void *), error);
    struct decoder decoder = {0};
    bool ok = next != NULL;
    FOR_EACH (input, link->inputs) {
        bool is_foreign = false;
        if (ok && !link_is_known(*input))
            ok = fatinspect_fatbin_has_kernels((*input)->fatbin, &decoder, &is_foreign, error);
        if (ok && !is_foreign)
            ok = (*next++ = read_stored(module, (*input)->fatbin, error)) != NULL;
    }
    fatinspect_decoder_release(&decoder);
    return ok;
}

static bool read_record(fatinspect_module *module, const fatinspect_fatbin *fatbin,
                        fatinspect_error **error)
{
    const struct device_links *links = fatinspect_file_links(fatbin->file, error);
    if (!links)
        return false;
    const struct device_link *link = fatinspect_link_of(links, fatbin);
    bool has_inputs = link && link->inputs.count && fatinspect_session_can_link(module->session);
    module->record =
        (struct registration){RECORD_MAGIC, has_inputs ? DEVICE_LINK_RECORD : PLAIN_RECORD,
                              read_stored(module, link ? link->linked : fatbin, error)};
    return module->record.fatbin && (!has_inputs || read_inputs(module, link, error));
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

static bool load(fatinspect_module *module, bool as_library, fatinspect_error **error)
{
    fatinspect_session *session = module->session;
    CUjit_option options[] = {JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers this way */
    void *values[] = {module->log, (void *)(uintptr_t)(sizeof module->log - 1)};
    if (!fatinspect_driver_check(fatinspect_session_enter(session), "use the GPU", error))
        return false;
    const struct driver_api *api = session->api;
    if (!as_library) {
        module->result = api->cuModuleLoadDataEx(&module->handle, module->record.fatbin,
                                                 COUNT_OF(options), options, values);
    } else if ((module->result =
                    api->cuLibraryLoadData(&module->library, &module->record, options, values,
                                           COUNT_OF(options), NULL, NULL, 0)) == CUDA_OK) {
        module->result = api->cuLibraryGetModule(&module->handle, module->library);
    } else {
        module->library = NULL;
    }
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
    /* The runtime registers the fatbins in a host file's own sections. Programs load the rest. */
    bool as_library = fatinspect_session_can_link(session) && fatbin->file->machine &&
                      fatbin->role != FATINSPECT_ROLE_EMBEDDED;
    if (read_record(module, fatbin, error) && load(module, as_library, error))
        return module;
    fatinspect_module_free(module);
    return NULL;
}

void fatinspect_module_free(fatinspect_module *module)
{
    if (!module)
        return;
    if ((module->library || module->result == CUDA_OK) &&
        fatinspect_session_enter(module->session) == CUDA_OK) {
        if (module->library)
            module->session->api->cuLibraryUnload(module->library);
        else
            module->session->api->cuModuleUnload(module->handle);
        fatinspect_session_leave(module->session);
    }
    fatinspect_arena_release(&module->arena);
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
